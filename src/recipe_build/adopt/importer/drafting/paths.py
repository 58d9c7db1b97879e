"""Rewrite text that holds paths of CMake's source and build folders."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.quoting import escaped, literal
from recipe_build.base.files import is_within

Finder = Callable[[str], str | None]  # Gives what stands for a file that is built or made.

_END_OF_PATH = re.compile(r"""[\s"'`;:,|&<>()\\$*]|$""")
_MOST_GAPS = 8  # In one path.


class File(NamedTuple):
    """One of the sources, as a quoted path; or else an expression for a built file."""

    written: str
    is_text: bool = False  # Unlike a `path()`, that need not be there.

    @property
    def argument(self) -> str:
        if self.is_text:
            return f'"{self.in_quotes}"'
        return f"path({self.written})" if self.written.startswith('"') else self.written

    @property
    def in_quotes(self) -> str:
        if self.written.startswith('"'):
            return f"{{here}}/{self.written[1:-1]}".removesuffix("/.")
        inner = self.written if self.written.startswith("path(") else f"path({self.written})"
        return "{" + inner.replace('"', "'") + "}"


class Local(NamedTuple):
    """A path from the folder that a command or test runs in."""

    name: str

    @property
    def in_quotes(self) -> str:
        return escaped(self.name if self.name.split("/")[0] in (".", "..") else f"./{self.name}")


Part = str | File | Local


class Speller:
    """For one declaration. What it runs in stands for CMake's `folder`, and for the top of that."""

    def __init__(self, recipe: RecipeDraft, find: Finder, folder: str) -> None:
        self._recipe = recipe
        self._find = find
        self.folder = folder if recipe.is_built(folder) else recipe.build_dir
        self.moved: dict[str, str] = {}  # Files and folders that have a place there, by that name.
        self.relocated: dict[str, str] = {}  # The same for build paths that nothing else explains.
        self.needs_files = False  # Whether each `path()` becomes an input of the build.
        self.named: list[str] = []  # The files that it has written in any other way.
        roots = sorted({recipe.source_dir, recipe.build_dir}, key=len, reverse=True)
        self._root = re.compile(rf"(?:{'|'.join(map(re.escape, roots))})(?![\w.+@-])")

    def argument(self, text: str) -> str:
        """For an attribute that takes arguments."""
        parts = self.parts(text)
        return parts[0].argument if len(parts) == 1 and type(parts[0]) is File else spelt(parts)

    def text(self, text: str) -> str:
        return spelt(self.parts(text))

    def parts(self, text: str) -> list[Part]:
        parts: list[Part] = []
        done = 0
        while root := self._root.search(text, done):
            written = self._longest_path(text, root)
            parts += [text[done : root.start()], self.part(os.path.normpath(written))]
            done = root.start() + len(written)
        return [part for part in [*parts, text[done:]] if part != ""]

    def part(self, path: str) -> File | Local:
        recipe = self._recipe
        for folder in sorted(self.moved, key=len, reverse=True):
            if is_within(path, folder):
                return Local(os.path.normpath(self.moved[folder] + path.removeprefix(folder)))
        found = self._find(path)
        if found and not re.search(r"['\\{}]", found):
            self.named.append(path)
            return File(found)
        if not recipe.is_built(path):
            self.named.append(path)
            return File(recipe.file(path), is_text=self.needs_files and not os.path.isfile(path))
        start = self.folder if is_within(path, self.folder) else recipe.build_dir
        return Local(self.relocated.setdefault(path, os.path.relpath(path, start)))

    def _longest_path(self, text: str, root: re.Match[str]) -> str:
        """A path may hold spaces and the like, if it is that of a file."""
        candidates = [text[root.start() : end].rstrip("/") for end in _ends(text, root.end())]
        for candidate in candidates[:0:-1]:
            path = os.path.normpath(candidate)
            if path in self.moved or os.path.lexists(path) or self._find(path):
                return candidate
        return candidates[0]


def spelt(parts: list[Part]) -> str:
    """As one string."""
    if all(isinstance(part, str) for part in parts):
        return literal("".join(map(str, parts)))
    return f'"{in_quotes(parts)}"'


def in_quotes(parts: list[Part]) -> str:
    return "".join(escaped(part) if isinstance(part, str) else part.in_quotes for part in parts)


def _ends(text: str, start: int) -> Iterator[int]:
    for _, end in zip(range(_MOST_GAPS), _END_OF_PATH.finditer(text, start), strict=False):
        yield end.start()
        if end[0] in "\n":
            return
