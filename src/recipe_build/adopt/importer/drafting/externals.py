"""Recognise packages and devices in the include folders, flags and libraries that CMake found."""

import os
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json
from recipe_build.adopt.quoting import free_name, quoted


class _Known(NamedTuple):
    kind: str
    libraries: str  # Without `lib` and a suffix.
    imported: str  # CMake's names for it.
    header: str = ""
    flags: str = "(?!)"
    part_of: str = ""  # The package that it is a component of.


_KNOWN = {
    "mpi": _Known("package", r"mpi(_\w+|cxx|fort|f90|ch\w*)?", r"MPI::\w+", "mpi.h"),
    "threads": _Known("package", "pthread", "Threads::Threads", flags="-pthread"),
    "openmp": _Known("device", "gomp|omp|iomp5", r"OpenMP::\w+", flags=r"-[fq]i?openmp(=\w+)?"),
    "cuda": _Known("device", "cudart(_static)?|cudadevrt", r"CUDA::\w+", "cuda_runtime.h"),
    "hip": _Known("device", "amdhip64", r"hip::\w+", "hip/hip_runtime.h"),
    "opencl": _Known("device", "OpenCL", r"OpenCL::\w+", "CL/cl.h"),
    "gtest": _Known("package", "gtest", "GTest::(gtest|GTest)", "gtest/gtest.h"),
    "gtest_main": _Known("package", "gtest_main", "GTest::(gtest_main|Main)", part_of="gtest"),
    "gmock": _Known("package", "gmock", "GTest::gmock", part_of="gtest"),
    "gmock_main": _Known("package", "gmock_main", "GTest::gmock_main", part_of="gtest"),
    "catch2": _Known("package", "Catch2d?", "Catch2::Catch2", "catch2/catch_all.hpp"),
    "catch2_main": _Known("package", "Catch2Maind?", "Catch2::Catch2WithMain", part_of="catch2"),
    "python": _Known("package", "(?!)", r"Python3?::Module", "Python.h"),
    "blas": _Known("package", "blas|openblas|flexiblas|blis", "BLAS::BLAS"),
    "lapack": _Known("package", "lapack", "LAPACK::LAPACK"),
}
_BROUGHT = {"lapack": "blas", "openmp": "threads"}
_LIBRARY = re.compile(r"-l(.+)|(?:.*/)?lib([^/]+?)\.(?:a|so)(?:\.[\d.]+)?")
_SYSTEM = re.compile(r"(/usr(/local)?)?/lib(32|64)?(/.*)?|/usr(/local)?/include")
_FIND_KEYWORDS = ("REQUIRED", "COMPONENTS", "OPTIONAL_COMPONENTS", "CONFIG", "MODULE", "QUIET")
_FIND_KEYWORDS_WITH_VALUES = ("HINTS", "PATHS", "NAMES", "PATH_SUFFIXES", "CONFIGS")


def library_name(item: str) -> str | None:
    """`z` for `-lz` and for `/usr/lib/libz.so`."""
    found = _LIBRARY.fullmatch(item)
    return found and (found[1] or found[2])


def is_cuda_toolkit(library_folder: str) -> bool:
    return os.path.exists(f"{library_folder}/libcudart_static.a")


class Externals:
    """Each method gives the name of what it recognises, and declares that."""

    def __init__(self, model: CMakeModel, recipe: RecipeDraft) -> None:
        self._recipe = recipe
        self._cache = model.folder.cache
        self._calls = [call for call in model.calls if call.in_project]
        # A recipe's search wouldn't run the project's own Find modules, so their results are used.
        self._found_by_project = {c.words[0] for c in self._calls if c.command == "add_library"}
        self._mpi_parts = {
            word
            for key, value in self._cache.items()
            if re.fullmatch(r"MPI_[\w+-]+_(LIBRARY|DIRS?|OPTIONS|LINK_FLAGS)", key)
            for word in [*value.split(";"), *value.replace("SHELL:", "").split()]
        }
        self._spaces: dict[str, str] = {}  # The CMake package behind each of the other packages.
        self._by_hand: dict[str, str] = {}  # The prefix of each package known only by its library.
        self._bases: dict[str, str] = {}
        self._rows = dict(_KNOWN)
        # The device would give it to all of a target's sources, so then the flags stay as they are.
        if any(map(_has_openmp_in_part, model.targets.values())):
            del self._rows["openmp"]

    def known(self, name: str) -> str:
        row = _KNOWN[name]
        if not row.part_of:
            return self._recipe.need(row.kind, name)
        components = [quoted(name.removeprefix(f"{row.part_of}_"))]
        own = self._recipe.need(
            "package", name, package_name=quoted(row.part_of), components=components
        )
        self._bases[own] = row.part_of
        return own

    def brought_by(self, names: Collection[str]) -> set[str]:
        """The packages that come with these."""
        brought = {self._bases[name] for name in names if name in self._bases}
        return brought | {_BROUGHT[name] for name in names if name in _BROUGHT}

    def of_compiler(self, language: str) -> str | None:
        variable = {"fortran": "Fortran"}.get(language, language.upper())
        compiler = os.path.basename(self._cache.get(f"CMAKE_{variable}_COMPILER", ""))
        return self.known("mpi") if compiler.startswith("mpi") else None

    def of_flag(self, flag: str) -> str | None:
        if flag in self._mpi_parts and flag == "-pthread":
            return None
        return next(
            (self.known(n) for n, row in self._rows.items() if re.fullmatch(row.flags, flag)), None
        )

    def comes_with_mpi(self, item: str) -> bool:
        return item in self._mpi_parts

    def of_include(self, folder: str, used: Collection[str]) -> str | None:
        if other := self._other(folder, used):
            return other
        headers = {name: row.header for name, row in _KNOWN.items() if row.header}
        holders = [name for name, file in headers.items() if os.path.exists(f"{folder}/{file}")]
        if folder in self._mpi_parts or os.path.exists(f"{folder}/mpi.mod"):
            holders.append("mpi")
        if folder.endswith("/cccl"):
            holders.append("cuda")
        owners = [name for name in used if f"{self._by_hand.get(name)}/include" == folder]
        if owners and os.path.isdir(folder):
            self._add_header(owners[0], folder)
            return owners[0]
        # A prefix can hold many packages, and the CUDA toolkit has OpenCL's headers.
        have = {*used, *self.brought_by(used)}
        chosen = [name for name in holders if name in have] or holders
        is_expected = have.intersection(chosen) or "mpi" in chosen
        if not chosen or (_SYSTEM.fullmatch(folder) and not is_expected):
            return None
        self._remember_prefix(folder, chosen[0])
        return self.known(chosen[0])

    def of_library(self, item: str, used: Collection[str]) -> str | None:
        stem = library_name(item) or ""
        for name, row in self._rows.items():
            if re.fullmatch(row.libraries, stem):
                self._remember_prefix(os.path.dirname(item), name)
                return self.known(name)
        if other := self._other(item, used):
            return other
        folder = os.path.dirname(item)
        if not stem or not folder or _SYSTEM.fullmatch(folder):
            return None
        if is_cuda_toolkit(folder) or self.comes_with_mpi(item):
            return None
        self._remember_prefix(folder, stem)
        name = free_name(stem, ())
        if name not in self._by_hand:
            name = self._recipe.need("package", name, libs=[quoted(stem)])
        self._by_hand[name] = _prefix_of(folder) or folder
        return name

    def of_imported(self, target: str) -> str | None:
        """For a name such as `ZLIB::ZLIB`."""
        for name, row in _KNOWN.items():
            if re.fullmatch(row.imported, target):
                return self.known(name) if name in self._rows else None
        if target in self._found_by_project:
            return None
        space, _, part = target.partition("::")
        for call in self._calls:
            first, *words = call.words
            if call.command == "find_package" and first.lower() == space.lower() != "pkgconfig":
                settings: dict[str, list[str]] = {}
                if part.lower() not in (space.lower(), space.lower().rstrip("0123456789")):
                    asked = call.sections((*_FIND_KEYWORDS, *_FIND_KEYWORDS_WITH_VALUES))
                    is_asked = any(part in words for key, words in asked if key in _FIND_KEYWORDS)
                    settings["components"] = [
                        *map(quoted, [part, target] if is_asked else [target])
                    ]
                wish = f"{space}_{part}" if settings else space
                name = self._recipe.need(
                    "package", wish.lower(), package_name=quoted(first), **settings
                )
                self._spaces[name] = first
                return name
            modules = [word for word in words if not re.fullmatch(r"[A-Z_]+", word)]
            makes_it = call.command.startswith("pkg_") and target == f"PkgConfig::{first}"
            if makes_it and len(modules) == 1:
                module = re.split(r"[<>=]", modules[0])[0]
                name = self._recipe.need("package", module)
                self._spaces[name] = first
                return name
        return None

    def _add_header(self, package: str, folder: str) -> None:
        """Naming one of its headers makes a package bring the folder."""
        names = sorted(os.listdir(folder), key=lambda name: (package not in name.lower(), name))
        self._recipe.externals[package].set("headers", [*map(quoted, names[:1])])

    def _other(self, path: str, used: Collection[str]) -> str | None:
        """Which of the packages in use a file or folder belongs to, going by its name."""
        for name in filter(self._spaces.__contains__, used):
            space = self._spaces[name].lower()
            if space in path.lower() or path in _values_of(self._cache, space):
                self._remember_prefix(path, name)
                return name
        return None

    def _remember_prefix(self, path: str, name: str) -> None:
        prefix, known = _prefix_of(path), self._recipe.prefixes
        by_compiler = name in _KNOWN and (name == "mpi" or _KNOWN[name].kind == "device")
        if not by_compiler and prefix not in ("", "/usr", "/usr/local", *known):
            known.append(prefix)


def _has_openmp_in_part(target: Json) -> bool:
    groups = (group for group in target.get("compileGroups", ()) if group["language"] != "ASM")
    lines = (str(group.get("compileCommandFragments")) for group in groups)
    return len({bool(re.search(_KNOWN["openmp"].flags, line)) for line in lines}) > 1


def _prefix_of(path: str) -> str:
    found = re.fullmatch(r"(/.*)/(?:lib|lib64|include)(?:/.*)?", path)
    return found[1] if found else ""


def _values_of(cache: Mapping[str, str], package: str) -> set[str]:
    starts = (f"{package}_", f"pkgcfg_lib_{package}_")
    return {
        v for key, text in cache.items() if key.lower().startswith(starts) for v in text.split(";")
    }
