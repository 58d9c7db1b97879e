"""Read the sources in a folder for what a first recipe must know. Nothing is compiled."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from recipe_build.adopt.init.bundled import bundles
from recipe_build.adopt.init.known_dependencies import needs_of_code, needs_of_header
from recipe_build.adopt.init.preprocessor import defined_macros, preprocessed, without_comments
from recipe_build.adopt.lists import group_by
from recipe_build.base.walks import reachable
from recipe_build.plan.compiling.sources import LANGUAGE_OF

_LARGEST_READ = 2_000_000
_NOT_SOURCES = (
    *("CMakeCache.txt", ".recipe", "build.recipe"),
    *("meson-info", "pyvenv.cfg", "conda-meta"),
)
_SKIPPED_FOLDERS = ("build", "CMakeFiles", "node_modules", "cmake")

_INCLUDE = re.compile(r"""^[ \t]*#?[ \t]*include[ \t]*(["'<])([^"'>\n]+)""", re.MULTILINE | re.I)
_PATH_START = re.compile(r"""["'](?:\./)?([\w-][\w.-]*(?=/)|[\w-]+\.[\w.]+(?=["']))""")
_MAIN = re.compile(
    r"(?:^|\b(?:int|void|auto)\s+(?:\w+\s+)?)main\s*\([^;{)]*\)\s*(?:\{|\w|->)"
    r"|#\s*define\s+(?:CATCH_CONFIG_MAIN|DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN)|\bBENCHMARK_MAIN\b",
    re.MULTILINE,
)
_PROGRAM = re.compile(r"^\s*program\s+\w", re.MULTILINE | re.IGNORECASE)
_CASES = re.compile(r"^\s*(?:TYPED_|TEMPLATE_)?(?:TEST|TEST_[FP]|TEST_CASE\w*|SCENARIO)\s*\(", re.M)
_FORTRAN_UNIT = re.compile(r"(?m)^(?![ \t]*end).*?\b(?:module|subroutine|function)[ \t]+(\w+)")
_INTERFACE = re.compile(r"(?ms)^[ \t]*interface\b.*?^[ \t]*end[ \t]*interface")
_FUNCTION = re.compile(r"\b([A-Za-z_]\w*)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)[\sa-z]*\{")


@dataclass(eq=False)
class File:
    path: str  # Relative to the project.
    language: str  # Or `header`.
    code: str = ""  # Without comments, strings, and what the preprocessor would drop.
    bundle: str = ""  # The folder of the copy of another project that it is part of.
    data: list[str] = field(default_factory=list)  # What lies beside it, and starts a path in it.
    headers: list[File] = field(default_factory=list)  # The project's files that it includes.
    folders: set[str] = field(default_factory=set)  # The include folders that find them.
    needs: set[str] = field(default_factory=set)
    unset: dict[str, str] = field(default_factory=dict)  # Needs behind a macro that nothing sets.

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    @property
    def stem(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    def own_headers(self) -> set[File]:
        """Those that share its name, and so declare what it defines."""
        return {h for h in self.headers if h.stem == self.stem and h.language == "header"}

    def has_main(self) -> bool:
        pattern = _PROGRAM if self.language == "fortran" else _MAIN
        return bool(pattern.search(self.code))

    def has_cases(self) -> bool:
        return bool(_CASES.search(self.code))

    def has_kernels(self) -> bool:
        return "__global__" in self.code or "<<<" in self.code

    @cached_property
    def functions(self) -> set[str]:
        """Those that it defines; in Fortran, also its modules, and all in lower case."""
        if self.language == "fortran":
            return set(_FORTRAN_UNIT.findall(_INTERFACE.sub("", self.code.lower()))) - {"procedure"}
        return set(_FUNCTION.findall(self.code)) - {"if", "for", "while", "switch", "catch", "main"}

    @cached_property
    def words(self) -> set[str]:
        code = self.code.lower() if self.language == "fortran" else self.code
        return set(re.findall(r"\w+", code))


def with_headers(files: Collection[File]) -> list[File]:
    return reachable(files, lambda file: file.headers)


def scan(root: str, project: str) -> list[File]:
    files = {file.path: file for file in _read_all(root)}
    for path, bundle in bundles(root, files, project).items():
        files[path].bundle = bundle
    defined = defined_macros([file.code for file in files.values()])
    by_name = group_by(files.values(), lambda file: os.path.basename(file.path))
    for file in files.values():
        file.code, dropped = preprocessed(file.code, defined)
        for mark, name in _INCLUDE.findall(file.code):
            beside = files.get(os.path.normpath(os.path.join(file.folder, name)))
            if beside and mark != "<":
                file.headers.append(beside)
            elif not _include(file, mark, name, by_name.get(os.path.basename(name), [])):
                file.needs.update(needs_of_header(name))
        file.needs.update(needs_of_code(file.code))
        for macro, line in dropped:
            for _, name in _INCLUDE.findall(line):
                file.unset |= dict.fromkeys(needs_of_header(name)[:1], macro)
    return list(files.values())


def _include(file: File, mark: str, name: str, namesakes: list[File]) -> bool:
    """Take the nearest of the project's files that an include could mean."""
    found = [other for other in namesakes if f"/{other.path}".endswith(f"/{name}")]
    standard = mark == "<" and "/" not in name and os.path.exists(f"/usr/include/{name}")
    if not found or (standard and not any("include" in f.folder for f in found)):
        return False
    if name in ("mpi.h", "mpif.h", "omp.h"):  # A project's own is a stub for serial builds.
        return False
    header = max(found, key=lambda other: len(os.path.commonpath([other.path, file.path])))
    file.headers.append(header)
    file.folders.add(header.path.removesuffix(name).rstrip("/") or ".")
    return True


def _read_all(root: str) -> Iterator[File]:
    for folder, below, names in os.walk(root):
        if folder != root and any(mark in names or mark in below for mark in _NOT_SOURCES):
            below.clear()
            continue
        below[:] = sorted(n for n in below if n[0] != "." and n not in _SKIPPED_FOLDERS)
        for name in sorted(names):
            suffix, path = os.path.splitext(name)[1], os.path.join(folder, name)
            language, relative = LANGUAGE_OF.get(suffix, "link"), os.path.relpath(path, root)
            usable = name[0] != "." and relative.isprintable() and os.path.isfile(path)
            if usable and language != "link" and suffix not in (".mod", ".def"):
                with open(path, encoding="utf-8-sig", errors="replace") as stream:
                    text = stream.read(_LARGEST_READ)
                code = without_comments(text, language, suffix)
                named = set(_PATH_START.findall(_INCLUDE.sub("", text)))
                others = (n for n in names if os.path.splitext(n)[1] not in LANGUAGE_OF)
                data = sorted(named.intersection([*others, *below]))
                yield File(relative, language, code, data=data)
