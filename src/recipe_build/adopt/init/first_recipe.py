"""Write a first recipe for the sources that a folder already has."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from recipe_build.adopt.init.names import Names, project_name
from recipe_build.adopt.init.scan import File, with_headers
from recipe_build.adopt.init.targets import Target, group
from recipe_build.adopt.quoting import comment, quoted
from recipe_build.base.diagnostics import counted
from recipe_build.language.schema import DEVICE_KINDS

_FRAMEWORKS = ("gtest", "catch2")
_LONGEST_LIST = 3  # More files than this become a glob.


class FirstRecipe(NamedTuple):
    text: str  # Not yet formatted.
    summary: str
    remarks: Sequence[str]
    has_tests: bool


def first_recipe(
    root: str, files: Sequence[File], name: str, mpi: bool, devices: Sequence[str]
) -> FirstRecipe:
    names = Names(["mpi", *(need for file in files for need in file.needs)])
    libraries, programs = group(files, name, names)
    targets = [*libraries, *programs]
    writer = _Writer(root, files, names, {"mpi"} if mpi else set())
    needs = set[str]().union(*map(writer.needs, targets))
    packages = [need for need in _declared(needs) if need not in DEVICE_KINDS]
    kinds = [kind for kind in DEVICE_KINDS if kind in needs or kind in devices]

    in_use = [file for target in targets for file in writer.files_of(target)]
    unset = {need: macro for file in in_use for need, macro in file.unset.items()}
    hidden = [need for need in _declared(unset) if need not in needs]
    defines = [quoted(f"{unset['mpi']}=1")] if mpi and "mpi" in unset else []
    remarks = [
        f"Some code for {need} depends on {unset[need]}, which is not defined." for need in hidden
    ]
    remarks += [f"No source needs `{k}` yet; put it in `uses`." for k in devices if k not in needs]
    if copies := sorted({file.bundle for file in files} - {""}):
        listed = ", ".join(copies[:5]) + (f" and {len(copies) - 5} more" if copies[5:] else "")
        remarks.append(f"Taken for other projects, and built only as far as used: {listed}.")
    has_cxx = any(f.language in ("cxx", "cuda", "hip") for t in targets for f in t.sources)
    defaults = [f"cxx_std = {20 if 'c++20' in needs else 17}"] if has_cxx else []
    defaults += _list("defines", defines)
    sections = [
        f"project {project_name(name)}",
        "".join(map(comment, remarks)).rstrip(),
        "\n".join(_package(package, needs, programs) for package in packages),
        "\n".join(f"device {kind}" for kind in kinds),
        f"defaults target {{ {', '.join(defaults)} }}" if defaults else "",
        *map(writer.library, libraries),
        *map(writer.program, programs),
    ]
    tests = sum(program.is_test for program in programs)
    counts = {"library": len(libraries), "program": len(programs) - tests, "test": tests}
    summary = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    summary += f"; it uses {', '.join(packages + kinds)}" if packages or kinds else ""
    return FirstRecipe("\n\n".join(filter(None, sections)) + "\n", summary, remarks, bool(tests))


def _declared(needs: Iterable[str]) -> list[str]:
    """Those that are packages and devices."""
    return sorted(need for need in needs if need.isidentifier() and need != "gmock")


def _package(name: str, needs: Collection[str], programs: Sequence[Target]) -> str:
    components = ["gmock"] if name == "gtest" and "gmock" in needs else []
    lacking_main = (program for program in programs if not program.sources[0].has_main())
    if name in _FRAMEWORKS and any(name in program.needs() for program in lacking_main):
        components.append("main")
    settings = _list("components", map(quoted, components))
    return f"package {name} {{ {settings[0]} }}" if settings else f"package {name}"


def _list(key: str, items: Iterable[str]) -> list[str]:
    """The line that sets a list, unless that is empty."""
    text = ", ".join(items)
    return [f"{key} = [{text}]"] if text else []


def _block(header: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{header} {{", *lines, "}"])


class _Writer:
    def __init__(self, root: str, files: Sequence[File], names: Names, forced: set[str]) -> None:
        self.root, self.files, self.names, self.forced = root, files, names, forced

    def files_of(self, target: Target) -> Sequence[File]:
        """One with no sources is header-only, and stands for all the project's headers."""
        return with_headers(target.sources or [file for file in self.files if not file.bundle])

    def needs(self, target: Target) -> set[str]:
        return (
            self.forced | (target if target.sources else Target([*self.files_of(target)])).needs()
        )

    def _folders(self, target: Target) -> set[str]:
        folders = {folder for file in self.files_of(target) for folder in file.folders}
        if not target.sources:
            folders.add("include" if os.path.isdir(f"{self.root}/include") else ".")
        return folders

    def library(self, library: Target) -> str:
        needs = self.needs(library)
        uses = [*(self.names.written(other.name) for other in library.libraries), *_declared(needs)]
        public = [
            *_list("includes", map(quoted, sorted(self._folders(library)))),
            *_list("uses", uses),
        ]
        lines = [*self._sources(library), *_libs(needs)]
        lines += [_block("public", public)] if public else []
        return _block(f"library {self.names.written(library.name)}", lines)

    def program(self, program: Target) -> str:
        needs = self.needs(program)
        given = set[str]().union(*(self.needs(library) for library in program.libraries))
        folders = self._folders(program).difference(*map(self._folders, program.libraries))
        uses = [self.names.written(library.name) for library in program.libraries]
        name = self.names.written(program.name)
        lines = [
            *self._sources(program),
            *_list("includes", map(quoted, sorted(folders))),
            *_list("uses", [*uses, *_declared(needs - given)]),
            *_libs(needs),
        ]
        if program.is_test:
            files = [file for target in (program, *program.libraries) for file in target.files()]
            parallel = any(re.search(r"(?i)\bmpi_init", file.code) for file in files)
            settings = ["procs = 2"] if parallel and "mpi" in needs | given else []
            # Only a `main` that passes its arguments on can be asked for a report.
            main = program.sources[0]
            reports = not main.has_main() or re.search(
                r"(InitGoogle\w+\(\s*&|run\(\s*)argc", main.code
            )
            settings += [f'framework = "{f}"' for f in _FRAMEWORKS if f in needs and reports][:1]
            own = (file for file in program.sources if not file.bundle)
            data = {name: os.path.join(file.folder, name) for file in own for name in file.data}
            settings += _list("data", map(quoted, data.values()))
            lines += ["", f"test {name} {{ {', '.join(settings)} }}"]
        return _block(f"executable {name}", lines)

    def _sources(self, target: Target) -> list[str]:
        by_pattern: dict[str, list[str]] = {}
        for file in target.sources:
            pattern = os.path.join(file.folder, f"*{os.path.splitext(file.path)[1]}")
            by_pattern.setdefault(pattern, []).append(file.path)
        listed: list[str] = []
        globs = []
        for pattern, paths in by_pattern.items():
            if found := self._glob(pattern, paths):
                globs.append(found)
            else:
                listed += paths
        terms = [*globs, f"[{', '.join(map(quoted, listed))}]"] if listed else globs
        lines = [f"sources = {' + '.join(terms)}"] if terms else []
        language = quoted("hip" if "hip" in target.needs() else "cuda")
        for file in target.sources:
            if file.language == "cxx" and file.has_kernels():
                lines.append(f"source {quoted(file.path)} {{ language = {language} }}")
        return lines

    def _glob(self, pattern: str, paths: Sequence[str]) -> str | None:
        """An expression for just these files, if that is shorter than their list."""
        folder, suffix = os.path.dirname(pattern), os.path.splitext(paths[0])[1]
        there = {n for n in os.listdir(os.path.join(self.root, folder)) if n.endswith(suffix)}
        others = sorted(there.difference(map(os.path.basename, paths)))
        short = len(paths) <= _LONGEST_LIST * (1 + len(others))
        if short or re.search(r"[][*?\\]", folder) or not "".join(others).isprintable():
            return None
        glob, left_out = f"glob({quoted(pattern)})", ", ".join(map(quoted, others))
        return f"[file for file in {glob} if file.name not in [{left_out}]]" if others else glob


def _libs(needs: Iterable[str]) -> list[str]:
    return _list("libs", sorted(quoted(need[2:]) for need in needs if need.startswith("-l")))
