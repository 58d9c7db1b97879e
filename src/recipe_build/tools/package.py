"""`package FOLDER`: build a package in its own folder, and list all that this has read.

The outer Ninja runs it again when any of that changes, and the inner one then decides what to do.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.state import layout, ledger, recovery
from recipe_build.state.ninja_runner import FLAGS_VARIABLE, Ninja
from recipe_build.tools.depfile import write_depfile


class Order(NamedTuple):
    build_dir: str  # Where it was generated.
    ninja: str
    goals: Sequence[str]
    digest: str  # So that this file changes with the commands.


def build(folder: str) -> bool:
    order = Order(**json.loads(Path(folder, layout.PACKAGE_ORDER).read_bytes()))
    if os.path.realpath(folder) != os.path.realpath(order.build_dir):
        raise RecipeError("this build folder was moved or copied; run `recipe build` once")
    if os.path.exists(f"{folder}/{layout.RUNNING}"):
        recovery.after_killed_build(order.build_dir)
    flags = os.environ.get(FLAGS_VARIABLE, "").split()
    ninja = Ninja(order.ninja, order.build_dir, os.environ)
    if order.goals and not ninja.run(order.goals, flags, to_stderr=False):
        return False
    stamp = f"{folder}/{layout.PACKAGE_STAMP}"
    write_depfile(f"{stamp}.d", sorted(set(_read_by(order.build_dir))))
    Path(stamp).touch()
    return True


def _read_by(build_dir: str) -> Iterator[str]:
    """The files in its ledger, and the folders where a new one would be found instead."""
    known, outer = ledger.load(build_dir), os.getcwd()
    for name in known.stamps:
        path = os.path.normpath(os.path.join(build_dir, name))
        while name not in known.contents and not os.path.exists(path):
            path = os.path.dirname(path)
        if os.path.exists(path) and not is_within(path, outer):
            yield path


if __name__ == "__main__":
    try:
        sys.exit(0 if build(sys.argv[1]) else 1)
    except RecipeError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
