"""A build, whichever tool runs it. Paths are absolute, and their folders are the real ones."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from recipe_build.base.files import is_within

Kind = Literal["executable", "static library", "shared library", "object library"]


class Command(NamedTuple):
    folder: str
    words: tuple[str, ...]

    @classmethod
    def of_flags(cls, flags: Iterable[str]) -> "Command":
        """For those that are in no command, such as a package's."""
        return cls("/", ("", *flags))


class Step(NamedTuple):
    """A rule of Ninja's or Make's."""

    outputs: Sequence[str]
    inputs: Sequence[str]
    commands: Sequence[Command] = ()
    target: str = ""  # CMake's name for what it compiles or links.
    language: str = ""  # CMake's name for that of a compile.


class Compile(NamedTuple):
    source: str
    language: str
    command: Command  # From the compiler on, without the source and the object.


@dataclass(eq=False)
class Binary:
    """A program or a library. The objects of object libraries count as its own."""

    name: str
    kind: Kind
    file: str
    compiles: list[Compile]
    link: Command | None = None  # For what isn't an archive.
    symlinks: list[str] = field(default_factory=list)
    by_default: bool = True
    also_runs: list[Command] = field(default_factory=list)  # Before or after its link.
    # For each package that it uses, all the words that this adds to its commands.
    packages: list[Sequence[str]] = field(default_factory=list)


@dataclass(eq=False)
class Generator:
    commands: Sequence[Command]  # None for a recipe's `configure`.
    outputs: Sequence[str]
    by_default: bool = False
    needs_compiler: bool = False
    after_link: bool = False  # CMake joins all such commands of a target, with their outputs.


class Installed(NamedTuple):
    source: str | None  # None for a file that describes a package.
    is_program: bool = False
    is_unknown_folder: bool = False  # Only a build fills it.


@dataclass(eq=False)
class Build:
    source_dir: str
    build_dir: str
    spellings: Sequence[str] = ()  # Of those two folders, in its commands.
    binaries: list[Binary] = field(default_factory=list)
    generators: dict[str, Generator] = field(default_factory=dict)  # By each output.
    copies: dict[str, str] = field(default_factory=dict)  # The original of what a step copies.
    installed: dict[str, Installed] = field(default_factory=dict)  # By the path in the prefix.

    @functools.cached_property
    def binary_at(self) -> Mapping[str, Binary]:
        return {path: each for each in self.binaries for path in (each.file, *each.symlinks)}

    def is_built(self, path: str) -> bool:
        """Whether it is in the build folder, and not among sources that lie there too."""
        holds_sources = is_within(self.source_dir, self.build_dir)
        return is_within(path, self.build_dir) and not (
            holds_sources and is_within(path, self.source_dir)
        )

    def is_source(self, path: str) -> bool:
        return is_within(path, self.source_dir) and not self.is_built(path)

    def holds(self, path: str) -> bool:
        return is_within(path, self.source_dir) or is_within(path, self.build_dir)

    def original(self, path: str) -> str:
        """What a file will be a copy of, or else the file itself."""
        seen = set()
        while self.copies and path not in seen:
            seen.add(folder := path)
            while folder not in self.copies and folder != "/":
                folder = os.path.dirname(folder)
            if folder in self.copies and len(seen) <= len(self.copies):
                path = self.copies[folder] + path.removeprefix(folder)
        return path

    def has(self, path: str) -> bool:
        """Whether a file is there once all is built."""
        if path in self.generators or path in self.binary_at or os.path.isfile(path):
            return True
        original = self.original(path)
        return original != path and (
            original in self.generators or original in self.binary_at or os.path.isfile(original)
        )


@functools.cache
def real_folder(folder: str, path: str = "") -> str:
    return os.path.realpath(os.path.join(folder, path))


def real_file(folder: str, path: str) -> str:
    """A file that is a link stays one: a compiler looks for its headers beside the link."""
    parent, name = os.path.split(os.path.join(folder, path))
    if name in ("", ".", ".."):
        return real_folder(parent, name)
    return os.path.join(real_folder(parent), name)
