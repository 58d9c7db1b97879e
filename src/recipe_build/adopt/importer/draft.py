"""A recipe in the making: plain declarations, whose values are pieces of recipe text.

A target is mentioned as `target("name")`, or as `@"name"` where a string would name it too.
Which of them can be a bare name is known only once the declarations are in order.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from recipe_build.adopt.quoting import free_name, quoted
from recipe_build.base.files import is_within

Setting = str | list[str] | dict[str, str]


@dataclass(eq=False)
class Draft:
    kind: str
    name: str
    settings: dict[str, Setting] = field(default_factory=dict)  # `public.uses` is in `public { }`.
    blocks: list[Draft] = field(default_factory=list)  # Its `source` blocks and tests.
    languages: Collection[str] = ()
    family_hint: str = ""  # Those that have the same are likely to fit in one loop.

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


def as_program(item: str) -> str:
    """First in `run`, a string names a target too."""
    return re.sub(r"^target\((.*)\)$", r"@\1", item)


class RecipeDraft:
    """All that goes into the recipe, and how paths are written in it."""

    def __init__(self, source_dir: str, build_dir: str, recipe_dir: str) -> None:
        self.source_dir = source_dir
        self.build_dir = build_dir
        self._recipe_dir = recipe_dir
        self.source_dirs = [source_dir]  # With those in the build folder that are used from there.
        self.originals: dict[str, str] = {}  # Of those that are copies of a folder.
        self.reserved: set[str] = set()  # The names of CMake's targets that are built.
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
        generators = (n for n, d in self.targets.items() if d.kind in ("command", "configure"))
        name = free_name(wish, {*self.externals, *generators})
        plain = real in (quoted(name), [quoted(name)])
        self.externals[name] = Draft(kind, name, settings if plain else {key: real} | settings)
        return name

    def add_generator(self, kind: str, wish: str) -> Draft:
        name = free_name(wish, {*self.reserved, *self.targets, *self.externals})
        return self.targets.setdefault(name, Draft(kind, name))

    def is_built(self, path: str) -> bool:
        """Whether it is in CMake's build folder, and not among sources that lie there."""
        return is_within(path, self.build_dir) and not any(
            is_within(folder, self.build_dir) and is_within(path, folder)
            for folder in self.source_dirs
        )

    def is_source(self, path: str) -> bool:
        return any(is_within(path, top) for top in self.source_dirs) and not self.is_built(path)

    def holds(self, path: str) -> bool:
        return self.is_source(path) or self.is_built(path)

    def is_cmakes(self, folder: str) -> bool:
        """Whether it is a folder of CMake's build, and not just one that lies in it."""
        return is_within(folder, self.build_dir) and os.path.isdir(f"{folder}/CMakeFiles")

    def relative(self, path: str) -> str:
        """From the recipe's folder, for all that is in the project or beside it."""
        for copy, original in self.originals.items():
            path = original + path.removeprefix(copy) if is_within(path, copy) else path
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
