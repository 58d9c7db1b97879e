"""Whether a file of CMake's build and one of the recipe's stand for each other.

Here and beside it, `theirs` is of CMake's build, and `ours` of the recipe's.
"""

import filecmp
import functools
import itertools
import os
import re
import shutil
from collections.abc import Callable, Mapping

from recipe_build.adopt.comparison.comparing.custom_commands import gist, gists, is_stretch
from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import Binary, Build, Generator, real_file
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.adopt.comparison.reading.recipe_plan import RecipeBuild
from recipe_build.base.files import is_within_any, text_or_empty
from recipe_build.plan.compiling.sources import LANGUAGE_OF

Locate = Callable[[str], str]  # From a path as a command has it, to the file.

_REST_OF_PATH = r"""[^\s"'`:;,|<>()=\\]*"""
_OPTION = re.compile(r"-[\w-]+=")
_MOMENT = re.compile(r"\b20\d\d-?[01]\d-?[0-3]\d[T _]?[0-2]\d:?[0-5]\d:?[0-6]\d")
_C_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|//.*|/\*(?s:.*?)\*/""")
_LONGEST_SHOWN = 100


class Files:
    def __init__(
        self,
        cmake: CMakeBuild,
        recipe: RecipeBuild,
        partners: Mapping[Binary, Binary],
        differences: Differences,
    ) -> None:
        self.theirs, self.ours = cmake.build, recipe.build
        self.partners = partners
        self._cmake, self._recipe, self._differences = cmake, recipe, differences
        self._their_path = re.compile(f"({_any_root(self.theirs)}{_REST_OF_PATH})")
        self._our_path = re.compile(f"(?:{_any_root(self.ours)})?{_REST_OF_PATH}")
        self._known: dict[tuple[str, str], bool] = {}
        self._steps_of = functools.cache(self._steps)  # Each of a generator's outputs asks.
        self.compared: set[str] = set()  # CMake's files.
        self._sources: dict[str, list[str]] = {}  # By their names.
        written = set()
        for top in {self.theirs.source_dir, self.theirs.build_dir}:
            for folder, subfolders, names in os.walk(top):
                subfolders[:] = [n for n in subfolders if n not in (".git", "CMakeFiles")]
                written.update(names)
                for name in names if self.theirs.is_source(folder) else ():
                    self._sources.setdefault(name, []).append(f"{folder}/{name}")
        written -= {os.path.basename(path) for path in self.theirs.generators}
        recipe.make(path for path in self.ours.generators if os.path.basename(path) in written)
        marks = ("Testing/Temporary/CTestCostData.txt", "recipe-ctest")
        self._tests_ran = any(os.path.exists(f"{self.theirs.build_dir}/{mark}") for mark in marks)

    def shown(self, text: str) -> str:
        """With paths from the top of their folder."""
        builds = {self.theirs.build_dir: self.theirs, self.ours.build_dir: self.ours}
        roots = {root for build in builds.values() for root in build.spellings}
        for root in sorted(roots, key=len, reverse=True):
            text = re.sub(rf"{re.escape(root)}(/|(?![\w.-]))", lambda m: "" if m[1] else ".", text)
        return text

    def is_input(self, theirs: str) -> bool:
        """Whether CMake provides this file; one that an earlier test left there doesn't count."""
        if not (self._tests_ran and self.theirs.is_built(theirs) and os.path.isfile(theirs)):
            return self.theirs.has(theirs)
        name = os.path.basename(theirs)
        return (
            theirs in self.theirs.generators
            or theirs in self.theirs.binary_at
            or self.theirs.original(theirs) != theirs
            or f"{name}.in" in self._sources
            or any(_same_bytes(theirs, path) for path in self._sources.get(name, ()))
        )

    def is_made_among_sources(self, path: str) -> bool:
        """Whether CMake put it there, so that a fresh checkout lacks it."""
        return path in self.theirs.generators or self._cmake.wrote_among_sources(path)

    def same(self, theirs: str, ours: str) -> bool:
        """A generated file stands for one of its name, and is reported here if it differs."""
        if (theirs, ours) not in self._known:
            self._known[theirs, ours] = True  # A file may name itself.
            self.compared.add(theirs)
            originals = self.theirs.original(theirs), self.ours.original(ours)
            self._known[theirs, ours] = self._same(*originals) or (
                originals != (theirs, ours) and self._same(theirs, ours)
            )
        return self._known[theirs, ours]

    def same_text(self, theirs: str, ours: str, locate: Locate | None = None) -> bool:
        """Equal, but for how each spells its files."""
        locate = locate or functools.partial(real_file, self.ours.build_dir)
        pieces = self._their_path.split(theirs)
        if pieces[1:] and os.path.lexists(rest := "".join(pieces[1:])):  # It may hold spaces.
            pieces = [pieces[0], rest, ""]
        position = 0
        for text, path in itertools.zip_longest(pieces[::2], pieces[1::2]):
            if not ours.startswith(text, position):
                return False
            position += len(text)
            if path:
                found = self._our_path.match(ours, position)
                own = found[0] if found and pieces[2:] != [""] else ours[position:]
                position += len(own)
                if not own or not self.same(real_file("/", path), locate(own)):
                    return False
        return position == len(ours)

    def same_argument(self, theirs: str, ours: str, their_folder: str, locate: Locate) -> bool:
        """One of a command's words, which may be a path from where it runs."""
        if (option := _OPTION.match(theirs)) and ours.startswith(option[0]):
            theirs, ours = theirs[option.end() :], ours[option.end() :]
        path = real_file(their_folder, theirs) if theirs and "\0" not in theirs else ""
        words, own_words = (re.split(r"""([\s"']+)""", text) for text in (theirs, ours))
        if words[1:] and words[1::2] == own_words[1::2] and not os.path.lexists(path):
            pairs = zip(words[::2], own_words[::2], strict=True)  # Of a shell's line.
            if all(self.same_argument(*pair, their_folder, locate) for pair in pairs):
                return True
        if not path or self._their_path.search(theirs):
            return self.same_text(theirs, ours, locate)
        if theirs.startswith("/") and ours == os.path.basename(theirs) and shutil.which(ours):
            return True
        if "/" not in theirs and (path in self.theirs.binary_at or os.path.isdir(path)):
            return theirs == ours or self.same(path, locate(ours))
        if self.is_input(path) or ("/" in theirs and os.path.isdir(path)):
            return bool(ours) and self.same(path, locate(ours))
        return theirs == ours

    def _same(self, theirs: str, ours: str) -> bool:
        name = os.path.basename(theirs)
        if binary := self.theirs.binary_at.get(theirs):
            own = self.ours.binary_at.get(ours)
            return own is not None and self.partners.get(binary) is own
        if theirs == ours:
            if self.is_made_among_sources(theirs) or self.theirs.is_built(theirs):
                what = "the recipe takes CMake's, which a fresh checkout lacks"
                self._differences.add("generated", self.shown(theirs), what)
            return True
        if os.path.isdir(theirs) or not self.theirs.has(theirs):
            # Each build has its own folders, and its own place for what a program writes.
            if not self.theirs.is_built(theirs):
                return os.path.realpath(theirs) == os.path.realpath(ours)
            return os.path.isdir(theirs) or not os.path.splitext(name)[1] or ours.endswith(name)
        if not self.ours.has(ours):
            if is_within_any(ours, self.ours.generators):  # A folder that a command fills.
                self._differences.leave_out(
                    "what a command leaves in its folder", self.shown(theirs)
                )
                return True
            return not self.is_input(theirs) and os.path.basename(ours) == name
        if self._is_outside(theirs) and self._is_outside(ours) and os.access(ours, os.X_OK):
            return _without_version(name) == _without_version(os.path.basename(ours)) or (
                os.path.samefile(theirs, ours)
            )
        found = self._difference(theirs, ours)
        is_generated = ours in self.ours.generators or not self.theirs.is_source(theirs)
        if found and is_generated and not self._is_outside(theirs) and ours.endswith(f"/{name}"):
            self._differences.add("generated", self.shown(theirs), found)
            return True
        return not found

    def _is_outside(self, path: str) -> bool:
        return not (self.theirs.holds(path) or self.ours.holds(path))

    def _difference(self, theirs: str, ours: str) -> str | None:
        their_maker, our_maker = self.theirs.generators.get(theirs), self.ours.generators.get(ours)
        what = None
        if their_maker:
            steps = self._steps_of(their_maker)
            wanted = [*itertools.chain.from_iterable(steps)]
            own = gist(self.ours, our_maker.commands, our_maker.outputs) if our_maker else []
            if wanted == own and (wanted or our_maker):
                return None
            if their_maker.after_link and is_stretch(own, steps):
                return None
            what = contrast("its command", *(f"`{_cut(' '.join(g))}`" for g in (wanted, own)))
        if our_maker and os.path.isfile(theirs):
            self._recipe.make([ours])
            if not our_maker.needs_compiler and not os.path.exists(ours):
                return "the recipe's command for it fails"
        if os.path.isfile(theirs) and os.path.isfile(ours):
            return None if _same_bytes(theirs, ours) else self._different_line(theirs, ours)
        if not what:
            self._differences.leave_out(
                "what the recipe makes with a compiled tool", self.shown(theirs)
            )
        return what

    def _steps(self, maker: Generator) -> list[list[str]]:
        return list(gists(self.theirs, maker.commands, maker.outputs, self.partners))

    def _different_line(self, theirs: str, ours: str) -> str | None:
        for line, own in itertools.zip_longest(_lines(theirs), _lines(ours), fillvalue=""):
            if not self.same_text(line, own):
                start = max(0, shared_length(line, own) - _LONGEST_SHOWN // 2)
                shown = (f"`{_cut(self.shown(t[start:]))}`" if t else "absent" for t in (line, own))
                return contrast("a line", *shown)
        return None


def shared_length(one: str, other: str) -> int:
    """Of the start that they have in common."""
    return len(list(itertools.takewhile(bool, map(str.__eq__, one, other))))


def _any_root(build: Build) -> str:
    roots = sorted(set(build.spellings), key=len, reverse=True)
    return rf"(?:{'|'.join(map(re.escape, roots))})(?![\w.-])"


def _same_bytes(one: str, other: str) -> bool:
    return os.path.isfile(one) and os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)


def _lines(path: str) -> list[str]:
    """Those that say something. The time at which a file was written is no difference."""
    text = _MOMENT.sub("TIME", text_or_empty(path))
    if LANGUAGE_OF.get(os.path.splitext(path)[1]) not in (None, "fortran", "link"):
        text = _C_COMMENT.sub(lambda found: found[1] or " ", text)
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _without_version(program: str) -> str:
    return re.sub(r"(?<=\d)\.\d+$", "", program)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
