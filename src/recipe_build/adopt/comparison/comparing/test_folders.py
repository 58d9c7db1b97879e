"""Compare where a test runs, and the files that it finds there."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from recipe_build.adopt.comparison.comparing.files import Files, Locate
from recipe_build.adopt.comparison.comparing.test_wrappers import Wrapped
from recipe_build.adopt.comparison.differences import contrast
from recipe_build.adopt.comparison.model import Binary, real_file, real_folder
from recipe_build.adopt.ctest.command import Command
from recipe_build.adopt.ctest.listing import Fixtures, ListedTest
from recipe_build.base.files import first_bytes, is_within
from recipe_build.state import layout
from recipe_build.state.manifest import Test

_CMAKE_OWN = re.compile(
    r"CMakeFiles|Testing|_deps|recipe-ctest|Makefile|CMake\w+\.txt|.*\.(ninja|cmake|tcl|mod|pc)|\..*"
)
_STRING = re.compile(r""""([^"\n]*)"|'([^'\n]*)'""")
_NAME = re.compile(r"[\w.+-]+")
_LONGEST_SCRIPT = 1 << 20


def locator(wrapped: Wrapped, files: Files) -> Locate:
    """From a path in a test's command to the file, or to the original of what is copied there."""
    own = wrapped.test
    folder = own.cwd or f"{files.ours.build_dir}/{layout.TESTING}"

    def locate(word: str) -> str:
        name = os.path.normpath(os.path.join(wrapped.inside, word.replace("\0", "")))
        for copy, original in sorted(own.data.items(), reverse=True):  # Inner ones first.
            if f"{name}/".startswith(f"{copy}/"):
                return real_file("/", original + name.removeprefix(copy))
        return real_file(folder, name)

    return locate


def unshared(
    listed: Sequence[ListedTest], fixtures: Fixtures, ours: Mapping[str, Test]
) -> Iterator[str]:
    """A test that waits for another in the same folder may read what that wrote."""
    folders = {test.name: test.folder for test in listed}
    places = {name: test.cwd or test.scratch for name, test in ours.items() if not test.disabled}
    for test in (test for test in listed if test.name in places):
        for name in [*fixtures.setups(test), *fixtures.predecessors(test)]:
            is_shared = folders.get(name) == test.folder and name in places
            if is_shared and (places[name] is None or places[name] != places[test.name]):
                yield test.name


class TestFolders:
    def __init__(self, files: Files, sources_of: Callable[[Binary], Iterable[str]]) -> None:
        self._files = files
        self._sources_of = sources_of
        self._provided = functools.cache(self._list)
        self._names_in = functools.cache(_names_in)
        self._names_of = functools.cache(self._names_in_program)

    def differences(self, test: ListedTest, command: Command, wrapped: Wrapped) -> Iterator[str]:
        files, own, folder = self._files, wrapped.test, real_folder("/", test.folder)
        own_folder = own.cwd and real_folder("/", own.cwd)
        is_fresh = not own_folder or files.ours.is_built(own_folder)
        if files.theirs.is_built(folder) != is_fresh or (not is_fresh and folder != own_folder):
            shown = files.shown(own_folder) if own_folder else "a fresh one"
            theirs = "in the build folder" if files.theirs.is_built(folder) else files.shown(folder)
            # A test can't tell a folder from a copy of all that it reads there.
            if not (is_fresh and own.data) and not (own_folder and files.theirs.is_built(folder)):
                yield contrast("its folder", theirs, shown)
                return
        if folder == own_folder:
            return
        locate, named = locator(wrapped, files), self._named(folder, command)
        for name in self._provided(folder):
            path = real_file(folder, name)
            is_program = path in files.theirs.binary_at
            # Python's test runners, for one, find their files by a pattern.
            is_sought = name.endswith(".py") and not self._runs_binary(folder, command)
            wanted = f"./{name}" in named if is_program else name.partition("/")[0] in named
            if (wanted or is_sought) and not files.same(path, locate(name)):
                yield f"only CMake has {name} in its folder"

    def _runs_binary(self, folder: str, command: Command) -> bool:
        return any(real_file(folder, w) in self._files.theirs.binary_at for w in command.words[:1])

    def _list(self, folder: str) -> list[str]:
        """The files that CMake puts in a folder of its build, and in the plain folders below it."""
        build, names = self._files.theirs, set()
        tops = {folder: folder} | {
            copy: build.original(copy) for copy in build.copies if is_within(copy, folder)
        }
        for top, original in tops.items():
            for parent, subfolders, files in os.walk(original):
                links = [n for n in subfolders if os.path.islink(f"{parent}/{n}")]
                subfolders[:] = [
                    name
                    for name in subfolders
                    if not _CMAKE_OWN.fullmatch(name)
                    and not os.path.isdir(f"{parent}/{name}/CMakeFiles")
                ]
                inside = [f"{link}/{n}" for link in links for n in os.listdir(f"{parent}/{link}")]
                names |= {f"{top}{parent.removeprefix(original)}/{n}" for n in [*files, *inside]}
        made = [*build.generators, *build.copies, *build.binary_at]
        names |= {path for path in made if os.path.dirname(path) == folder}
        inputs = (path for path in names if self._files.is_input(real_file("/", path)))
        found = (os.path.relpath(path, folder) for path in inputs)
        return sorted(name for name in found if not _CMAKE_OWN.fullmatch(os.path.basename(name)))

    def _named(self, folder: str, command: Command) -> set[str]:
        """What may be a file's name, in the strings of its programs and in its scripts."""
        build, names = self._files.theirs, set()
        for word in command.words:
            path = build.original(real_file(folder, word.rpartition("=")[2].replace("\0", "")))
            if binary := build.binary_at.get(path):
                names |= self._names_of(binary)
            elif build.holds(path):
                names |= self._names_in(path, path.endswith(".py"))
            if (" " in word and not os.path.lexists(path)) or (
                os.path.isdir(path) and not word.startswith(("/", "."))
            ):
                names |= _names(word)
        return names

    def _names_in_program(self, binary: Binary) -> set[str]:
        return {name for path in self._sources_of(binary) for name in self._names_in(path, True)}


def _names_in(path: str, only_strings: bool) -> set[str]:
    text = (
        first_bytes(path, _LONGEST_SCRIPT).decode(errors="replace") if os.path.isfile(path) else ""
    )
    if not only_strings:
        return _names(text)
    text = re.sub(r"(?im)^\s*#?\s*include\b.*", "", text)
    strings = (first or second for first, second in _STRING.findall(text))
    return {name for string in strings if " " not in string for name in _names(string)}


def _names(text: str) -> set[str]:
    """A program counts only as `./NAME`, since its bare name is often just a word."""
    return {*_NAME.findall(text), *re.findall(r"(?<![\w.])\./[\w.+-]+", text)}
