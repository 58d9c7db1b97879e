"""`fortran_compile OBJECT COMMAND...`: run a compile so that it reads the modules chosen for it.

A compiler looks in the working folder and beside the source before any `-I`, and no flag stops
it. A compile by hand leaves modules just there, at any time.
"""

from __future__ import annotations

import os
import re

from recipe_build.base.diagnostics import warn
from recipe_build.tools.fortran_records import NEEDS, Needs, link_modules, load, run_step

# A flag that may end in a path, or a word that may be one.
_WITH_PATH = re.compile(r"(-[IJB]|-f[\w-]+=|@|)([^-/].*)", re.DOTALL)


def compile_source(output: str, *command: str) -> None:
    needs = load(Needs, output + NEEDS)
    hidden = {}
    for name, chosen in needs.modules.items():
        files = filter(os.path.isfile, (f"{folder}/{name}" for folder in needs.earlier[name]))
        stray = next((os.path.abspath(f) for f in files if not _is_same(f, chosen)), None)
        if stray and chosen:
            warn(f"{stray} hides {os.path.abspath(chosen)}, and is passed over; delete it")
            hidden[name] = os.path.abspath(chosen)
        elif stray:
            warn(f"this reads {stray}, which this build doesn't make")
            _choose_again(output)
    if hidden:
        # What the working folder held must still be found.
        here = {n: os.path.abspath(n) for n, path in needs.modules.items() if path == n}
        command = tuple(_absolute(word, output) for word in command)
        link_modules(folder := f"{output}.modules", hidden | here)
        os.chdir(folder)
    os.execvp(command[0], command)


def _is_same(path: str, other: str | None) -> bool:
    return other is not None and os.path.realpath(path) == os.path.realpath(other)


def _choose_again(output: str) -> None:
    """The module came after the choice was made. The next build then takes it for an input."""
    if os.path.exists(output + NEEDS):
        os.unlink(output + NEEDS)


def _absolute(word: str, output: str) -> str:
    if found := _WITH_PATH.fullmatch(word):
        flag, path = found.groups()
        is_path = flag in ("-I", "-J") or "/" in path or path in (".", "..")
        if path == output or (is_path and os.path.exists(path)):
            return flag + os.path.join(os.getcwd(), path)
    return word


if __name__ == "__main__":
    run_step(compile_source)
