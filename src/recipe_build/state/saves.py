"""Notice an input that is saved while Ninja runs, without waiting for the audit after it."""

import os

from recipe_build.state import layout, ninja_logs, reads


class SaveDetector:
    def __init__(self, build_dir: str) -> None:
        """Make it before Ninja starts."""
        os.utime(private := f"{build_dir}/{layout.PRIVATE}")
        self._build_dir = build_dir
        self._since = os.stat(private).st_mtime_ns  # By the file server's clock.
        self._declared = {
            path for rule in reads.load(build_dir) for each in rule.inputs.values() for path in each
        }

    def has_seen_one(self) -> bool:
        """Among the sources, and the headers that the commands have read so far."""
        inputs = self._declared.union(*ninja_logs.discovered_inputs(self._build_dir).values())
        own = f"{self._build_dir}/"
        outside = (p for p in inputs if p.startswith(("/", "../")) and not p.startswith(own))
        return any(self._changed_at(path) >= self._since for path in outside)

    def _changed_at(self, path: str) -> int:
        try:
            return os.stat(os.path.join(self._build_dir, path)).st_ctime_ns
        except OSError:
            return 0
