"""Delete files that Ninja made, going by its own log, and those that a killed command left."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from recipe_build.base.files import is_within
from recipe_build.state import layout, ninja_logs


def logged_outputs(build_dir: str) -> dict[str, int]:
    """Each output, with the file time at which its command last succeeded."""
    return {output: run.date for output, run in ninja_logs.last_runs(build_dir).items()}


def dead_outputs(build_dir: str, live: Iterable[str]) -> list[str]:
    """What an earlier recipe made and this one doesn't. A stale header could hide a mistake."""
    dead = set(logged_outputs(build_dir))
    if dead:
        dead.difference_update(live)
    # Fortran modules are outputs that only the build itself learns of.
    known_now = (path for path in dead if not path.endswith((".mod", ".smod")))
    return [path for path in known_now if os.path.lexists(f"{build_dir}/{path}")]


def remove_outputs(build_dir: str, outputs: Iterable[str]) -> None:
    for output in outputs:
        folder, name = os.path.split(f"{build_dir}/{output}")
        if name in ("", ".", "..") or not is_within(os.path.realpath(folder), build_dir):
            continue
        with contextlib.suppress(OSError):
            if os.path.isdir(path := f"{folder}/{name}") and not os.path.islink(path):
                import shutil  # An idle build gets by without it.

                shutil.rmtree(path)
            else:
                os.unlink(path)
            os.removedirs(folder)  # Those left empty. The build folder itself never is.


def remove_temporaries(build_dir: str, written: Iterable[str]) -> None:
    """What a killed generation left of the files that it writes. Hold the lock."""
    names = {*written, layout.CHOICES, layout.backup_of(layout.CHOICES)}
    names |= {layout.GENERATION, layout.LOOKUPS, layout.TREES, layout.READS, layout.LEDGER}
    for folder in {os.path.dirname(name) for name in names}:
        with contextlib.suppress(OSError):
            for entry in os.listdir(f"{build_dir}/{folder}"):
                if (
                    entry.endswith(".tmp")
                    and os.path.join(folder, entry.rsplit(".", 2)[0]) in names
                ):
                    os.unlink(f"{build_dir}/{folder}/{entry}")
