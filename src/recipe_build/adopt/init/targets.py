"""Group a folder's sources into libraries, programs and tests."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from recipe_build.adopt.init.names import Names
from recipe_build.adopt.init.required_sources import required_sources
from recipe_build.adopt.init.scan import File, with_headers

GPU_KINDS = ("cuda", "hip", "sycl", "opencl")
_TEST_NAME = re.compile(
    r"(?i:(^|[^a-z])(unit_?|g)?(tests?|testing|testsuite|checks?)([^a-z]|$))"
    r"|^[tT]est[A-Z]|[a-z0-9]Tests?$"
)
_BESIDE_THE_LIBRARY = re.compile(
    r"(?i)(example|sample|demo|app|tool|bench(mark)?|tutorial|fuzz(ing|er)?)s?"
)
_RUNNER = re.compile("RUN_ALL_TESTS|Catch::Session|CONFIG_(IMPLEMENT_WITH_)?MAIN")


@dataclass(eq=False)
class Target:
    sources: list[File]
    name: str = ""
    libraries: list[Target] = field(default_factory=list)
    is_test: bool = False

    def files(self) -> list[File]:
        return with_headers(self.sources)

    def needs(self) -> set[str]:
        needs = {need for file in self.files() for need in file.needs}
        needs |= {file.language for file in self.sources if file.language in GPU_KINDS}
        if any(file.language == "cxx" and file.has_kernels() for file in self.sources):
            needs.add("cuda")
        # A `.cu` file that includes HIP's header is HIP.
        return needs - {"cuda"} if "hip" in needs else needs

    def words(self) -> set[str]:
        return set[str]().union(*(file.words for file in self.sources))

    def functions(self) -> set[str]:
        return set[str]().union(*(file.functions for file in self.sources))


def _in_examples(folder: str) -> bool:
    return any(map(_BESIDE_THE_LIBRARY.fullmatch, folder.split("/")))


def _in_tests(folder: str) -> bool:
    return any(map(_TEST_NAME.search, folder.split("/")))


def _is_user(file: File) -> bool:
    return _in_tests(file.folder) or file.has_main() or file.has_cases()


def group(files: Sequence[File], project: str, names: Names) -> tuple[list[Target], list[Target]]:
    """The libraries and the programs."""
    compiled = _compiled(files)
    sources = [file for file in compiled if not file.bundle]
    mains = [file for file in sources if file.has_main()]
    cases = [file for file in sources if file.has_cases() and file not in mains]
    rest = [file for file in sources if file not in mains and file not in cases]
    programs = _programs(mains, cases)
    shared = [file for file in rest if not _given_to_programs(file, programs)]
    for program in programs:
        program.name = names.take(*_wishes(program.sources[0], project, program.is_test))
    libraries = _libraries(shared, project, names)
    if not libraries and not programs:
        libraries = [Target([], names.take(project))]
    for program in programs:
        program.libraries = _used(program, libraries)
    bundled = _bundled_libraries([f for f in compiled if f.bundle], [*libraries, *programs], names)
    return [*bundled, *libraries], programs


def _compiled(files: Sequence[File]) -> list[File]:
    """The sources, without those that another includes."""
    included = {
        part
        for file in files
        for part in file.headers
        # A test may include a library's source to reach its internals. That stays a source.
        if part.language != "header" and not (part.own_headers() and _is_user(_outside(file)))
    }
    return [file for file in files if file.language != "header" and file not in included]


def _outside(file: File) -> File:
    """A file of a copy, as it would be if the copy were the project."""
    return replace(file, path=file.path.removeprefix(f"{file.bundle}/"))


def _bundled_libraries(
    sources: Sequence[File], own: Sequence[Target], names: Names
) -> list[Target]:
    """A library for each copy, of just those sources that the project's targets come to need."""
    usable = [
        file
        for file in sources
        if not _in_tests(folder := _outside(file).folder) and not _in_examples(folder)
    ]
    parts = [file for file in usable if not file.has_main()]
    runners = [f for f in usable if f.has_main() and _RUNNER.search(f.code) and not f.has_cases()]
    libraries: dict[str, Target] = {}
    for target in own:
        if target.is_test and not target.sources[0].has_main():
            seen = set(target.files())
            target.sources += [r for r in runners if r.headers and seen.issuperset(r.headers)][:1]
        for file in required_sources(target.sources, parts):
            library = libraries.setdefault(file.bundle, Target([]))
            library.sources += [file] if file not in library.sources else []
            if all(library not in each.libraries for each in (target, *target.libraries)):
                target.libraries.append(library)
    for folder, library in libraries.items():
        library.name = names.take(os.path.basename(folder), folder)
        library.sources.sort(key=sources.index)
    return list(libraries.values())


def _programs(mains: list[File], cases: list[File]) -> list[Target]:
    programs = []
    for main in mains:
        is_test = _in_tests(main.folder) or bool(_TEST_NAME.search(main.stem)) or main.has_cases()
        programs.append(Target([main], is_test=is_test))
    runners = [program for program in programs if _RUNNER.search(program.sources[0].code)]
    runners.sort(key=lambda runner: runner.sources[0].has_cases())
    for file in cases:
        near = (
            r
            for r in runners
            if f"{file.folder}/".startswith(os.path.join(r.sources[0].folder, ""))
        )
        if runner := next(near, None):
            runner.sources.append(file)
            runner.is_test = True
        else:
            programs.append(Target([file], is_test=True))
    return programs


def _given_to_programs(file: File, programs: list[Target]) -> bool:
    """What lies among tests or examples serves the programs nearest to it, not the library."""
    if not _in_tests(file.folder) and not _in_examples(file.folder):
        return False
    folder = file.folder
    near: list[Target] = []
    while folder and not near:
        near = [p for p in programs if p.sources[0].path.startswith(f"{folder}/")]
        folder = os.path.dirname(folder)
    for program in programs if near else ():
        parts = program.files()
        wanted = program in near or not file.own_headers().isdisjoint(parts)
        if wanted and file not in parts and not _clash(file, program):
            program.sources.append(file)
    return bool(near)


def _clash(file: File, program: Target) -> bool:
    """Whether the program has its own of all that the file defines."""
    return bool(file.functions) and file.functions <= program.functions()


def _wishes(main: File, project: str, is_test: bool) -> list[str]:
    in_full = f"{main.folder}/{main.stem}"
    if main.stem.lower() != "main":
        return [main.stem, in_full]
    folder = os.path.basename(main.folder)
    if is_test:
        return [f"{project}_{folder or 'tests'}", in_full]
    return [project if folder in ("", "src", "source", "app") else folder, in_full]


def _libraries(sources: list[File], project: str, names: Names) -> list[Target]:
    """Device code that the rest doesn't call stands apart, so that the rest runs with no GPU."""
    core = Target([])
    parts = {kind: Target([]) for kind in GPU_KINDS}
    for file in sources:
        needs = Target([file]).needs()
        next((parts[kind] for kind in GPU_KINDS if kind in needs), core).sources.append(file)
    # Fortran may call anything by its C name, and in any case.
    opaque = any(file.language == "fortran" for file in core.sources)
    for kind, part in list(parts.items()):
        alone = len(part.sources) == len(sources)
        if not part.sources or alone or opaque or _calls(core, part):
            core.sources += parts.pop(kind).sources
    libraries = []
    if core.sources:
        core.name = names.take(project, f"{project}_lib")
        libraries.append(core)
    for kind, part in parts.items():
        part.name, part.libraries = names.take(f"{project}_{kind}"), [core] if core.sources else []
        libraries.append(part)
    return libraries


def _calls(user: Target, library: Target) -> bool:
    return bool((user.words() - user.functions()) & library.functions())


def _used(program: Target, libraries: list[Target]) -> list[Target]:
    plain = [library for library in libraries if not library.needs() & set(GPU_KINDS)]
    wanted = program.words() - program.functions().union(*(each.functions() for each in plain))
    used = list(plain)
    for library in libraries:
        functions = library.functions()
        # A library that also holds host code may be called in ways that can't be seen from here.
        mixed = any(not Target([file]).needs() & set(GPU_KINDS) for file in library.sources)
        if library not in plain and (wanted & functions or mixed or len(libraries) == 1):
            used.append(library)
            wanted -= functions
    return used
