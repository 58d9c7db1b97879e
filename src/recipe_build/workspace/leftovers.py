"""Delete files that Ninja made, going by its own log."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from recipe_build.files import is_within

if TYPE_CHECKING:
    from recipe_build.graph.model import Graph

_BUILT = ("bin/", "lib/", "obj/", "gen/", ".recipe/mpi_check")


def logged_outputs(build_dir: str) -> set[str]:
    try:
        with open(f"{build_dir}/.ninja_log", "rb") as file:
            rows = [os.fsdecode(line).split("\t") for line in file]
    except OSError:
        return set()
    return {row[3] for row in rows if len(row) == 5 and row[3].startswith(_BUILT)}


def dead_outputs(graph: Graph) -> list[str]:
    """What an earlier recipe made and this one doesn't. A stale header could hide a mistake."""
    dead = logged_outputs(graph.build_dir)
    if dead:
        for action in graph.actions:
            dead.difference_update(action.outputs, action.implicit_outputs)
    # Fortran modules are outputs that only the build itself learns of.
    known_now = (path for path in dead if not path.endswith((".mod", ".smod")))
    return [path for path in known_now if os.path.lexists(f"{graph.build_dir}/{path}")]


def remove_outputs(build_dir: str, outputs: Iterable[str]) -> None:
    for output in outputs:
        folder, name = os.path.split(f"{build_dir}/{output}")
        if not is_within(os.path.realpath(folder), build_dir):
            continue
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}/{name}")
            os.removedirs(folder)  # Those left empty. The build folder itself never is.
