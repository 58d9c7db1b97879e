"""Compare which sources go into each binary, and how each is compiled."""

import functools
import os
import re
import shutil
from collections.abc import Iterator, Sequence

from recipe_build.adopt.comparison.comparing.compile_lines import CompileLine, compile_line
from recipe_build.adopt.comparison.comparing.files import Files, shared_length
from recipe_build.adopt.comparison.comparing.headers import Headers
from recipe_build.adopt.comparison.comparing.mpi import mpi_words
from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import Binary, Build, Command, Compile
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.adopt.lists import group_by
from recipe_build.plan.compiling.sources import LANGUAGE_OF

# The compiler's own, or CMake's for a shared library. They matter only where code asks for them.
_AUTOMATIC = re.compile(r"\w+_EXPORTS|CMAKE_INTDIR|__HIP_ROCclr__|__HIP_PLATFORM_\w+")
_DIRECTIVE = re.compile(r"(?m)^#")

Pairs = Sequence[tuple[Compile, Compile]]


class Compiles:
    def __init__(self, cmake: CMakeBuild, files: Files, differences: Differences) -> None:
        self._compilers = cmake.compilers
        self._files = files
        self._headers = Headers(files)
        self._differences = differences
        self._line = functools.cache(compile_line)
        self._holds_headers = functools.cache(_holds_headers)
        words = mpi_words(cmake.folder.cache)
        self._of_mpi = compile_line(Command.of_flags(words))
        self._mpi_folders = {os.path.realpath(word) for word in words if word.startswith("/")}
        self.read: dict[Binary, set[str]] = {}  # The sources and headers of each of CMake's.

    def compare(
        self, theirs: Binary, ours: Binary, compiles: list[Compile], own_compiles: list[Compile]
    ) -> None:
        """The compiles include those of the archives that each binary takes whole."""
        paired = self._paired(theirs.name, compiles, own_compiles)
        groups = group_by(paired, lambda pair: tuple((c.language, c.command) for c in pair))
        of_packages = compile_line(Command.of_flags(w for each in ours.packages for w in each))
        found: dict[str, list[str]] = {}
        for pairs in groups.values():
            read: set[str] = set()
            for what in self._compare_group(pairs, of_packages, read):
                found.setdefault(what, []).extend(one.source for one, _ in pairs)
            self.read.setdefault(theirs, set()).update(read)
        for what, sources in found.items():
            whole = len(sources) == len(compiles) or sources[1:]
            subject = theirs.name if whole else f"{theirs.name} ({self._files.shown(sources[0])})"
            self._differences.add("compile", subject, what)

    def _paired(
        self, name: str, theirs: Sequence[Compile], ours: Sequence[Compile]
    ) -> Iterator[tuple[Compile, Compile]]:
        files = self._files
        left = {each.source: each for each in ours}
        wanted = {each.source: each for each in theirs}
        for source in [source for source in wanted if source in left]:
            files.same(source, source)  # It may be one that CMake writes.
            yield wanted.pop(source), left.pop(source)
        by_name = group_by(left, os.path.basename)
        for source, compile in wanted.items():
            namesakes = by_name.get(os.path.basename(source))
            others = namesakes or (own for own in left if own in files.ours.generators)
            ranked = sorted(
                (own for own in others if own in left), key=lambda own: -_shared_end(source, own)
            )
            if own := next((own for own in ranked[:20] if files.same(source, own)), None):
                yield compile, left.pop(own)
            else:
                self._differences.add("compile", name, f"only CMake has {files.shown(source)}")
        for source in left:
            self._differences.add("compile", name, f"only the recipe has {files.shown(source)}")

    def _compare_group(
        self, pairs: Pairs, of_packages: CompileLine, read: set[str]
    ) -> Iterator[str]:
        one, own = pairs[0]
        if one.language != own.language:
            yield contrast("the language", one.language, own.language)
            return
        theirs, ours = self._line(one.command), self._line(own.command)
        compiler = self._compilers.get(one.language)
        if _program(theirs.compiler) != _program(ours.compiler):
            yield contrast("the compiler", theirs.compiler, ours.compiler)
        yield from self._includes(pairs, theirs, ours, read)
        standards = [
            line.standard or (compiler.standard if compiler else "") for line in (theirs, ours)
        ]
        if one.language == "cuda":  # nvcc has no GNU dialect of its own.
            standards = [each.replace("gnu", "c") for each in standards]
        if standards[0] != standards[1] and one.language != "fortran":
            yield contrast("the standard", *standards)
        if theirs.architectures and theirs.architectures != ours.architectures:
            lists = (" ".join(sorted(line.architectures)) or "unset" for line in (theirs, ours))
            yield contrast("the architecture", *lists)
        yield from self._defines(one.language, theirs, ours, of_packages, read)
        yield from self._flags(pairs, theirs, ours, of_packages)

    def _includes(
        self, pairs: Pairs, theirs: CompileLine, ours: CompileLine, read: set[str]
    ) -> Iterator[str]:
        files, (one, own) = self._files, pairs[0]
        compiler = self._compilers.get(one.language)
        usual = compiler.include_folders if compiler else []
        beside = {os.path.dirname(each.source) for each, _ in pairs}
        for folder in theirs.includes:
            known = folder in (*ours.includes, *usual, *beside) or folder in self._mpi_folders
            if not known and not files.theirs.is_built(folder) and self._holds_headers(folder):
                yield f"only CMake has the include folder {files.shown(folder)}"
        # A compiler passes over a folder of its own, where a flag names it.
        folders, own_folders = (
            (*(f for f in line.includes if f not in usual), *usual) for line in (theirs, ours)
        )
        sources = [(each.source, other.source) for each, other in pairs]
        forced = self._forced(files.theirs, one.command, folders)
        own_forced = self._forced(files.ours, own.command, own_folders)
        if len(forced) == len(own_forced) and all(map(files.same, forced, own_forced)):
            sources += zip(forced, own_forced, strict=True)
        else:
            shown = (files.shown(" ".join(each)) or "absent" for each in (forced, own_forced))
            yield contrast("-include", *shown)
        yield from self._headers.compare(sources, folders, own_folders, read)

    def _forced(self, build: Build, command: Command, folders: Sequence[str]) -> list[str]:
        """The files that `-include` names."""
        names = self._line(command).forced
        return [self._headers.find(build, n, (command.folder, *folders)) or n for n in names]

    def _defines(
        self,
        language: str,
        theirs: CompileLine,
        ours: CompileLine,
        of_packages: CompileLine,
        read: set[str],
    ) -> Iterator[str]:
        for name in {**theirs.defines, **ours.defines}:
            value, own = theirs.defines.get(name), ours.defines.get(name)
            if value is None or own is None:
                if name in (self._of_mpi if own is None else of_packages).defines:
                    continue
            elif self._files.same_text(value, own):
                continue
            # Fortran has no system headers that could ask for a macro.
            needs_mention = language == "fortran" or _AUTOMATIC.fullmatch(name)
            if needs_mention and not self._headers.mention(name, read):
                continue
            flags = [
                None if v is None else f"-D{name}={v}".removesuffix("=1") for v in (value, own)
            ]
            yield self._either(*flags)

    def _flags(
        self, pairs: Pairs, theirs: CompileLine, ours: CompileLine, of_packages: CompileLine
    ) -> Iterator[str]:
        left = {key: flag for key, flag in ours.flags.items() if key not in theirs.flags}
        for key, flag in theirs.flags.items():
            own = ours.flags.get(key)
            if own is None:
                twin = next((k for k, f in left.items() if self._files.same_text(flag, f)), None)
                if left.pop(twin or "", None) or key in self._of_mpi.flags:
                    continue
            if own != flag and self._matters(flag, pairs):
                yield self._either(flag, own)
        for key, flag in left.items():
            if key not in of_packages.flags and self._matters(flag, pairs):
                yield self._either(None, flag)

    def _matters(self, flag: str, pairs: Pairs) -> bool:
        if flag not in ("-cpp", "-fpp"):
            return True
        # For Ninja, CMake preprocesses all Fortran. A suffix in capitals asks for it anyway.
        sources = [one.source for one, _ in pairs if os.path.splitext(one.source)[1].islower()]
        return any(_DIRECTIVE.search(self._headers.text(path)) for path in sources)

    def _either(self, theirs: str | None, ours: str | None) -> str:
        shown = self._files.shown
        if theirs and ours:
            return f"CMake has {shown(theirs)}, and the recipe {shown(ours)}"
        return f"only {'CMake' if theirs else 'the recipe'} has {shown(theirs or ours or '')}"


def _program(word: str) -> str:
    return os.path.realpath(shutil.which(word) or word)


def _shared_end(one: str, other: str) -> int:
    return shared_length(one[::-1], other[::-1])


def _holds_headers(top: str) -> bool:
    suffixes = (os.path.splitext(name)[1] for _, _, names in os.walk(top) for name in names)
    return any(LANGUAGE_OF.get(suffix) == "header" for suffix in suffixes)
