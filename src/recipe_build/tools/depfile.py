"""Spell the paths in a depfile so that Ninja watches the right files.

Ninja drops `link/..` from a path as text, which then names another file, or none.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

SUFFIX = ".recipe.d"  # Of a command's depfile as Ninja reads it, after the first output's name.


def resolved(path: str) -> str:
    """The same file, by a path with no `..` but at its start. Other links stay, to be watched."""
    above, parent, below = path.rpartition("/../")
    return os.path.normpath(
        os.path.join(_folder(above + parent), below.lstrip("/")) if parent else path
    )


@functools.cache
def _folder(path: str) -> str:
    real = os.path.realpath(path)
    if real == os.path.realpath(os.path.normpath(path)):
        return path
    return real if os.path.isabs(path) else os.path.relpath(real)


def prerequisites(depfile: str) -> list[str]:
    found = []
    for rule in re.sub(r"\\\r?\n", " ", os.fsdecode(Path(depfile).read_bytes())).splitlines():
        *_, after_colon = re.split(r":(?:\s|$)", rule, maxsplit=1)
        for word in re.findall(r"(?:\\[ #]|\S)+", after_colon):
            found.append(resolved(re.sub(r"\\([ #:])", r"\1", word).replace("$$", "$")))
    return found


def translate(written: str, build_dir: str, result: str) -> None:
    """From a command's folder to the build folder, by whose paths Ninja knows generated files."""
    inside = "|".join(re.escape(f"{each}/") for each in (build_dir, os.path.realpath(build_dir)))
    own = f"{os.getcwd()}/"  # Its own outputs would make a cycle.
    paths = [os.path.abspath(path) for path in prerequisites(written)]
    write_depfile(
        result, [p if p.startswith(own) else re.sub(f"^({inside})", "", p) for p in paths]
    )


def write_depfile(depfile: str, paths: Iterable[str]) -> None:
    Path(depfile).write_bytes(os.fsencode(depfile_text("output", paths)))


def depfile_text(target: str, paths: Iterable[str]) -> str:
    # A word that ends in a colon would be read as a target.
    paths = [f"{path}/." if path.endswith(":") else path for path in paths]
    escaped = (re.sub(r"([ #])", r"\\\1", path).replace("$", "$$") for path in paths)
    return " \\\n  ".join([f"{target}:", *escaped]) + "\n"
