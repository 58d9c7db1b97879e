"""A digest of all that a test's result depends on, for `--changed`."""

from __future__ import annotations

import hashlib
import operator
import os
from collections.abc import Sequence

from recipe_build.base import inputs
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test

_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")
_settings_of = operator.attrgetter(
    *("command", "env", "ranks", "ppn", "mpi_args", "threads", "gpus", "exit_code", "pass_regex"),
    *("fail_regex", "expected_output", "tolerance", "framework", "data", "cwd", "timeout"),
)


class Fingerprints:
    """Files count by content. `digests` (path -> stamp, digest) saves reading them again."""

    def __init__(
        self, manifest: Manifest, digests: dict[str, tuple[str, str]], context: Sequence[object]
    ) -> None:
        self._manifest = manifest
        self._digests = digests
        self._context = [*context, *map(os.environ.get, _LOADER_VARIABLES)]
        self._seen: dict[str, str] = {}
        self._inputs = inputs.Inputs({})

    def of(self, test: Test) -> str:
        paths = [*test.command[:1], *test.builds, *test.inputs, *test.data.values()]
        if test.expected_output:
            paths.append(test.expected_output)
        facts = [
            self._context,
            self._manifest.mpis.get(test.mpi or ""),
            _settings_of(test),
            [self._content(path) for path in paths],
        ]
        return _digest(facts)

    def _content(self, path: str) -> str:
        if path not in self._seen:
            full = os.path.join(self._manifest.build_dir, path)
            self._seen[path] = self._folder(full) if os.path.isdir(full) else self._file(full)
        return self._seen[path]

    def _folder(self, path: str) -> str:
        entries = []
        for folder, subfolders, names in os.walk(path):
            # A test that is given the project's folder must not depend on its own logs.
            subfolders[:] = sorted(
                name
                for name in subfolders
                if name != ".git" and os.path.join(folder, name) != self._manifest.build_dir
            )
            if folder == self._manifest.build_dir:
                subfolders[:] = sorted(set(subfolders) - {layout.TESTING, layout.PRIVATE})
            entries += [(folder, n, self._file(os.path.join(folder, n))) for n in sorted(names)]
        return _digest(entries)

    def _file(self, path: str) -> str:
        known = self._digests.get(path)
        if known and known[0] == inputs.stamp(path):
            return known[1]
        if not os.path.isfile(path):
            return ""
        self._inputs.watch(path)
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        except OSError:
            return ""
        self._digests[path] = (self._inputs.stamps[path], digest)
        return digest


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
