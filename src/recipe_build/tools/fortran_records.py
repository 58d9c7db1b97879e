"""What generation and the steps of a Fortran build tell each other, in files.

Each source is scanned, each target's scans are collated, and then its sources are compiled.
A module is named by its file, as in `grid.mod`.
"""

from __future__ import annotations

import json
import os
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import write_if_changed
from recipe_build.state import layout

# After an object's name.
SCAN = ".scan"
NEEDS = ".needs"
PREPROCESSED = ".i"  # After a scan's name, for a compiler that doesn't print this.
# In a target's folder of modules.
DYNDEP = "order.dd"
INDEX = "index.json"


class TargetPlan(NamedTuple):
    """Generation numbers the targets that have Fortran, and writes this for each."""

    name: str
    number: int
    is_library: bool
    folder: str  # For its own modules.
    links: str | None  # The folder of links to its libraries' modules, if it has libraries.
    uses: Sequence[int]  # The nearest libraries that have Fortran.
    reached: str  # All those that it uses, packed.
    offered: str  # Those of them that no private use of another library leads to.
    rereads_modules: bool
    submodule_file: str  # With `{ancestor}` and `{name}`.
    own_folders: Sequence[str]  # Its include folders that are among the project's sources.
    declared: Sequence[str]  # Modules that the recipe names as files.
    objects: Sequence[str]


class Scan(NamedTuple):
    source: str
    provides: Sequence[str]
    requires: Sequence[str]
    includes: Sequence[str]
    folders: Sequence[str]  # Where its compile looks, besides the build's folders of modules.


class Index(NamedTuple):
    """What a target's users read of it."""

    modules: Mapping[str, Sequence[str]]  # Each with the files that a compiler rereads for it.
    below: str  # Changes with the index of any library that it reaches.


class Needs(NamedTuple):
    """What one compile should read."""

    modules: Mapping[str, str | None]  # The file of each; none for those of the compiler.
    earlier: Mapping[str, Sequence[str]]  # For each, the folders where another file would hide it.
    digests: Mapping[str, str]  # Of the files that this build doesn't make.


_Record = TypeVar("_Record", TargetPlan, Scan, Index, Needs)


def plan_path(number: int) -> str:
    return f"{layout.FORTRAN_PLANS}/{number}.json"


def pack(numbers: int) -> str:
    """A set of targets, given as bits. Compressed, it hardly grows along a chain."""
    return zlib.compress(numbers.to_bytes(numbers.bit_length() // 8 + 1)).hex()


def unpack(text: str) -> int:
    return int.from_bytes(zlib.decompress(bytes.fromhex(text)))


def store(path: str, record: _Record) -> None:
    write_if_changed(path, json.dumps(record._asdict()))


def load(kind: type[_Record], path: str) -> _Record:
    try:
        with open(path, "rb") as file:
            return kind(**json.load(file))
    except (ValueError, TypeError):
        os.unlink(path)
        raise RecipeError(f"{path} was damaged, and is now removed", help="build again") from None


def link_modules(folder: str, modules: Mapping[str, str]) -> None:
    """Make a folder hold links to exactly these, by their names."""
    os.makedirs(folder, exist_ok=True)
    for name in os.listdir(folder):
        os.unlink(f"{folder}/{name}")
    for name, path in modules.items():
        os.symlink(path, f"{folder}/{name}")


def run_step(step: Callable[..., None]) -> None:
    """Call it with the program's arguments."""
    try:
        step(*sys.argv[1:])
    except RecipeError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
