"""The compilers that CMake found, and what each brings without being told."""

import re
from typing import NamedTuple

from recipe_build.adopt.cmake_folder import CMakeFolder, is_true
from recipe_build.adopt.comparison.model import real_folder
from recipe_build.base.files import text_or_empty

LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda", "HIP": "hip", "Fortran": "fortran"}


class Compiler(NamedTuple):
    path: str
    standard: str  # Its default, as it follows `-std=`.
    include_folders: list[str]
    library_folders: list[str]
    libraries: list[str]


def compilers_of(folder: CMakeFolder) -> dict[str, Compiler]:
    """By a recipe's name for the language."""
    parts = ("MAJOR", "MINOR", "PATCH")
    version = ".".join(folder.cache.get(f"CMAKE_CACHE_{part}_VERSION", "") for part in parts)
    compilers = {}
    for name, language in LANGUAGES.items():
        text = text_or_empty(f"{folder.top}/CMakeFiles/{version}/CMake{name}Compiler.cmake")
        if given := dict(re.findall(rf'(?m)^set\(CMAKE_{name}_(\w+) "(.*)"\)$', text)):
            compilers[language] = _compiler(language, given)
    return compilers


def _compiler(language: str, given: dict[str, str]) -> Compiler:
    def items(key: str) -> list[str]:
        return list(filter(None, given.get(f"IMPLICIT_{key}", "").split(";")))

    dialect = "gnu" if is_true(given.get("EXTENSIONS_COMPUTED_DEFAULT", "ON")) else "c"
    year = given.get("STANDARD_COMPUTED_DEFAULT")
    return Compiler(
        given.get("COMPILER", ""),
        f"{dialect}{'' if language == 'c' else '++'}{year}" if year else "",
        [real_folder("/", path) for path in items("INCLUDE_DIRECTORIES")],
        items("LINK_DIRECTORIES"),
        items("LINK_LIBRARIES"),
    )
