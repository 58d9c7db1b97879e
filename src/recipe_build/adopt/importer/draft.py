"""A recipe in the making: plain declarations, whose values are pieces of recipe text.

A target is mentioned as `target("name")`, or as `@"name"` where a string would name it too.
Which of them can be a bare name is known only once the declarations are in order.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from recipe_build.adopt.quoting import escaped, free_name, literal, quoted
from recipe_build.base.files import is_within

Setting = str | list[str] | dict[str, str]


@dataclass(eq=False)
class Draft:
    kind: str
    name: str
    settings: dict[str, Setting] = field(default_factory=dict)  # `public.uses` is in `public { }`.
    blocks: list[Draft] = field(default_factory=list)  # Its `source` blocks and tests.
    languages: Collection[str] = ()
    folder: str = ""  # Where CMake declared it.

    def set(self, key: str, value: Setting | None) -> None:
        if value:
            self.settings[key] = value

    def items(self, key: str) -> list[str]:
        value = self.settings.get(key)
        return value if isinstance(value, list) else []


def named(target: str) -> str:
    return f"@{quoted(target)}"


def file_of(target: str) -> str:
    return f"target({quoted(target)})"


class RecipeDraft:
    """All that goes into the recipe, and how paths are written in it."""

    def __init__(self, source_dir: str, build_dir: str, recipe_dir: str) -> None:
        self.source_dir = source_dir
        self.build_dir = build_dir
        self._recipe_dir = recipe_dir
        self.externals: dict[str, Draft] = {}  # Packages, programs and devices.
        self.targets: dict[str, Draft] = {}
        self.tests: list[Draft] = []  # Those that are not inside an executable.
        self.installs: list[Draft] = []
        self.files: dict[str, str] = {}  # What stands for a file in CMake's build folder.
        self.prefixes: list[str] = []  # Where CMake found packages, other than in the system.
        self.losses: dict[str, list[str]] = {}  # What isn't carried over, and whom that concerns.

    def lose(self, what: str, subject: str = "") -> None:
        subjects = self.losses.setdefault(what, [])
        subjects += [subject] if subject and subject not in subjects else []

    def need(self, kind: str, wish: str, **settings: Setting) -> str:
        """Declare a package, program or device once, and give its name."""
        key = {"package": "package_name", "program": "names", "device": "kind"}[kind]
        real = settings.pop(key, None) or ([quoted(wish)] if kind == "program" else quoted(wish))
        for other in self.externals.values():
            usual = [quoted(other.name)] if kind == "program" else quoted(other.name)
            if other.kind == kind and {key: usual} | other.settings == {key: real} | settings:
                return other.name
        name = free_name(wish, self.externals)
        plain = real in (quoted(name), [quoted(name)])
        self.externals[name] = Draft(kind, name, settings if plain else {key: real} | settings)
        return name

    def is_built(self, path: str) -> bool:
        """Whether it is in CMake's build folder, and that isn't also the source folder."""
        return is_within(path, self.build_dir) and not (
            is_within(self.source_dir, self.build_dir) and is_within(path, self.source_dir)
        )

    def is_source(self, path: str) -> bool:
        return is_within(path, self.source_dir) and not self.is_built(path)

    def relative(self, path: str) -> str:
        """From the recipe's folder, for all that is in the project or beside it."""
        parent = os.path.dirname(self.source_dir)
        near = self.is_source(path) or (parent.count("/") > 1 and is_within(path, parent))
        if not near:
            return path
        within = os.path.relpath(path, self.source_dir)
        real = os.path.normpath(os.path.join(os.path.realpath(self.source_dir), within))
        return os.path.relpath(real, os.path.realpath(self._recipe_dir))

    def file(self, path: str) -> str:
        """For an attribute that takes paths."""
        return self.files.get(path) or quoted(self.relative(path))

    def argument(self, text: str, subject: str, build_dir: str | None = None) -> str:
        """For an attribute that takes text. Paths below `build_dir` become relative to it."""
        path = os.path.normpath(text) if text.startswith("/") else ""
        if known := self.files.get(path):
            return f"path({known})" if known.startswith('"') else known
        if path and self.is_source(path) and not re.search(r"[:;]/|/$", text):
            return f"path({quoted(self.relative(path))})"
        return self.text(text, subject, build_dir)

    def text(self, text: str, subject: str, build_dir: str | None = None) -> str:
        written = self.in_quotes(text, subject, build_dir)
        return literal(text) if written == escaped(text) else f'"{written}"'

    def in_quotes(self, text: str, subject: str, build_dir: str | None = None) -> str:
        """What goes between double quotes, with no path of the source or build folder in it."""
        roots = sorted({self.source_dir, self.build_dir, build_dir or self.build_dir}, key=len)
        pieces = re.split(rf"({'|'.join(map(re.escape, roots[::-1]))})(?![\w.-])", text)
        written = escaped(pieces[0])
        for root, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            if root == self.source_dir:
                written += "{here}" + escaped(f"/{self.relative(root)}".removesuffix("/."))
            else:
                written += "."
                self.lose(
                    "a path in CMake's build folder is now relative to where it runs", subject
                )
            written += escaped(rest)
        return written
