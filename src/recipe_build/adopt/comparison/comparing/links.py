"""Compare what each program and shared library links, and with which flags."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from recipe_build.adopt.comparison.comparing.compile_lines import options_of
from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.comparing.mpi import mpi_words
from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import Binary, Build, Command, Compile, real_file
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.base.walks import reachable

_LIBRARY = re.compile(r"(?:.*/)?(?:lib)?([^/]+?)\.(a|so)(\.\d[^/]*)?")
# Of a compiler's flags, those that change a link. CMake passes it all the others too.
_FOR_THE_LINK = re.compile(
    r"-(static|fuse-ld=|flto|fsanitize|fopenmp|qopenmp|fopenacc|-coverage|fprofile-|pg$|m32|rdynamic"
    r"|nostd|nodefault|nostart|no-pie|stdlib=|s$|ffast-math|Ofast|[uTz] ).*"
)
# For the linker itself: where things are sought, and how its inputs are grouped.
_IMMATERIAL = re.compile(
    r"--?(rpath|rpath-link|dependency-file|L|out-implib)\b.*|--(start|end)-group|--(push|pop)-state"
    r"|--(en|dis)able-new-dtags|--as-needed|-B(static|dynamic)|-[()]"
)
_LINKER_TAKES_A_VALUE = re.compile(r"--?(rpath|rpath-link|soname|version-script|wrap|z|u|T|L|Map)")
_SYNONYMS = {"--export-dynamic": "-rdynamic", "-export-dynamic": "-rdynamic", "-E": "-rdynamic"}
# The C library holds these itself, and the others come with a device's compiler.
_EVERYWHERE = ("c", "pthread", "dl", "rt", "util", "gcc", "gcc_s", "cudart_static", "cudadevrt")
_OF_OPENMP = ("gomp", "omp", "iomp5")


class LinkLine(NamedTuple):
    own: list[Binary]  # The project's libraries.
    whole: list[Binary]  # The archives among those, of which it takes all.
    outside: dict[str, str | None]  # Each other library's file, if it is found, by its name.
    flags: list[str]
    soname: str | None


class Links:
    def __init__(self, cmake: CMakeBuild, files: Files, differences: Differences) -> None:
        self._compilers = cmake.compilers
        self._files = files
        self._differences = differences
        self._folders = [f for each in cmake.compilers.values() for f in each.library_folders]
        self._of_mpi = self._read(files.theirs, Command.of_flags(mpi_words(cmake.folder.cache)))
        self._lines = {
            binary: self._read(build, binary.link)
            for build in (files.theirs, files.ours)
            for binary in build.binaries
            if binary.link
        }

    def compiles_of(self, binary: Binary) -> list[Compile]:
        """With those of the archives that it takes whole, which a recipe may link as objects."""
        whole = self._lines[binary].whole if binary.link else []
        return [each for one in (binary, *whole) for each in one.compiles]

    def libraries_of(self, binary: Binary) -> list[Binary]:
        return reachable([binary], lambda each: self._lines[each].own if each.link else ())

    def compare(self, theirs: Binary, ours: Binary) -> None:
        if not theirs.link or not ours.link:
            return
        line, own = self._lines[theirs], self._lines[ours]
        packages = [self._read(self._files.ours, Command.of_flags(w)) for w in ours.packages]
        found = [*self._own_libraries(theirs, ours), *self._outside(theirs, ours, packages)]
        found += self._flags(line, own, [flag for each in packages for flag in each.flags])
        if line.soname != own.soname and line.soname and own.soname:
            found.append(contrast("the soname", line.soname, own.soname))
        for what in found:
            self._differences.add("link", theirs.name, what)

    def _own_libraries(self, theirs: Binary, ours: Binary) -> Iterator[str]:
        partners, line, own = self._files.partners, self._lines[theirs], self._lines[ours]
        for library in line.own:
            partner = partners.get(library)
            is_linked = partner in own.own if partner else _name(library.file) in own.outside
            if not is_linked and library not in line.whole:
                yield f"only CMake links {library.name}"
        # What a shared library brings is loaded in any case.
        reached = {partners.get(library) for library in self.libraries_of(theirs)}
        yield from (f"only the recipe links {each.name}" for each in own.own if each not in reached)

    def _outside(self, theirs: Binary, ours: Binary, packages: Sequence[LinkLine]) -> Iterator[str]:
        line, own = self._lines[theirs], self._lines[ours]
        provided = {*own.outside, *self._implied(ours), *self._loaded_by(own)}
        for name, file in line.outside.items():
            own_file = own.outside.get(name)
            if file and own_file and file != own_file and not self._files.ours.is_built(own_file):
                if not self._files.same(file, own_file):
                    yield contrast(f"the library {name}", file, own_file)
            elif name not in provided:
                has_mpi = not self._of_mpi.outside.keys().isdisjoint(own.outside)
                if not (has_mpi and name in self._of_mpi.outside):
                    yield f"only CMake links the library {name}"
        # A package may bring more libraries than CMake takes of it.
        loaded = [self._lines[each] for each in self.libraries_of(theirs) if each.link]
        had = {*self._implied(theirs), *(name for each in loaded for name in each.outside)}
        had |= {_name(library.file) for each in loaded for library in each.own}
        taken = [each for each in packages if had & (each.outside.keys() - _EVERYWHERE)]
        had |= {name for each in taken for name in each.outside}
        yield from (f"only the recipe links the library {n}" for n in own.outside if n not in had)

    def _loaded_by(self, line: LinkLine) -> set[str]:
        """Find modules often list what a shared library brings in any case. That of MPI doesn't."""
        files = (file for name, file in line.outside.items() if name not in self._of_mpi.outside)
        return {_name(each) for file in files if file for each in _needed(file)}

    def _implied(self, binary: Binary) -> set[str]:
        """What its linker adds, and what the compilers of its objects need."""
        line = self._lines[binary]
        languages = {each.language for one in (binary, *line.own) for each in one.compiles}
        languages |= {"cxx"} if languages & {"cuda", "hip"} else set()
        compilers = [self._compilers[each] for each in languages if each in self._compilers]
        linker = binary.link.words[:1] if binary.link else ()
        compilers += [each for each in self._compilers.values() if each.path in linker]
        names = {_name(library) for compiler in compilers for library in compiler.libraries}
        if languages & {"cuda", "hip"}:
            names.add("cudart" if "cuda" in languages else "amdhip64")
        return {*names, *_EVERYWHERE, *(_OF_OPENMP if _has_openmp(line) else ())}

    def _flags(self, theirs: LinkLine, ours: LinkLine, of_packages: Sequence[str]) -> Iterator[str]:
        def matters(flag: str) -> bool:
            return "openmp" not in flag or _has_openmp(theirs) != _has_openmp(ours)

        same, shown = self._files.same_text, self._files.shown
        for flag in filter(matters, theirs.flags):
            if flag not in self._of_mpi.flags and not any(same(flag, own) for own in ours.flags):
                yield f"only CMake has {shown(flag)}"
        expected = (*of_packages, "--no-as-needed")
        for own in filter(matters, ours.flags):
            if own not in expected and not any(same(flag, own) for flag in theirs.flags):
                yield f"only the recipe has {shown(own)}"

    def _read(self, build: Build, command: Command) -> LinkLine:
        options = list(_linker_options(command.words[1:]))
        folders = [value for flag, value in options if flag == "-L" and value] + self._folders
        line, is_whole, soname = LinkLine([], [], {}, [], None), False, None
        for flag, value in options:
            text = flag if value is None else f"{flag} {value}"
            if flag.endswith("whole-archive"):
                is_whole = "no-whole" not in flag
            elif flag == "--pop-state":
                is_whole = False
            elif flag.lstrip("-") == "soname":
                soname = value
            elif flag == "-l" or (value is None and flag[:1] != "-" and _LIBRARY.fullmatch(flag)):
                file = _library_file(build, command.folder, folders, flag, value)
                if binary := build.binary_at.get(file or ""):
                    line.own.append(binary)
                    line.whole.extend([binary] if is_whole and not binary.link else ())
                else:
                    line.outside[_name(value or flag)] = file and os.path.realpath(file)
                    line.flags.extend([f"--whole-archive {_name(value or flag)}"] * is_whole)
            elif flag.startswith("-") and not _IMMATERIAL.fullmatch(text):
                line.flags.append(_SYNONYMS.get(text, text))
        return line._replace(own=[*dict.fromkeys(line.own)], soname=soname)


def _linker_options(words: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Its inputs, and the flags that count, with those behind `-Wl,` among them."""
    waiting = None
    for flag, value in options_of(words):
        parts = flag.split(",")[1:] if flag.startswith("-Wl,") else []
        if flag == "-Xlinker":
            parts = [value or ""]
        for part in parts:
            name, equals, attached = part.partition("=")
            if waiting:
                yield waiting, part
                waiting = None
            elif _LINKER_TAKES_A_VALUE.fullmatch(name) and not equals:
                waiting = name
            elif part.startswith(("-l", "-L")):
                yield part[:2], part[2:]
            else:
                yield name, attached if equals else None
        text = flag if value is None else f"{flag} {value}"
        if not parts and (flag in ("-l", "-L") or flag[:1] != "-" or _FOR_THE_LINK.fullmatch(text)):
            yield flag, value


def _library_file(
    build: Build, start: str, folders: Sequence[str], word: str, name: str | None
) -> str | None:
    if name is None:
        return real_file(start, word)
    files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
    paths = (real_file(start, f"{folder}/{file}") for folder in folders for file in files)
    return next(filter(build.has, paths), None)


@functools.cache
def _needed(library: str) -> list[str]:
    with contextlib.suppress(OSError, ELFError), open(library, "rb") as file:
        sections = (s for s in ELFFile(file).iter_sections() if isinstance(s, DynamicSection))
        tags = (tag for section in sections for tag in section.iter_tags("DT_NEEDED"))
        return [tag.needed for tag in tags]  # type: ignore[attr-defined]
    return []


def _name(library: str) -> str:
    found = _LIBRARY.fullmatch(library.removeprefix(":"))
    return found[1] if found else library


def _has_openmp(line: LinkLine) -> bool:
    has_library = not line.outside.keys().isdisjoint(_OF_OPENMP)
    return has_library or any("openmp" in flag for flag in line.flags)
