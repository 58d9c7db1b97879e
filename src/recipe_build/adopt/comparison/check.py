"""Read both builds, and compare them."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.comparison.comparing.compiles import Compiles
from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.comparing.installs import compare_installs
from recipe_build.adopt.comparison.comparing.links import Links
from recipe_build.adopt.comparison.comparing.pairing import packaged_folders, pair_binaries
from recipe_build.adopt.comparison.comparing.steps import compare_steps
from recipe_build.adopt.comparison.comparing.test_folders import TestFolders
from recipe_build.adopt.comparison.comparing.tests import compare_tests
from recipe_build.adopt.comparison.differences import Differences
from recipe_build.adopt.comparison.model import Binary
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.adopt.comparison.reading.recipe_plan import RecipeBuild
from recipe_build.adopt.ctest.listing import list_tests
from recipe_build.base.files import is_within_any
from recipe_build.host.libraries import prefix_of
from recipe_build.state.choices import Invocation
from recipe_build.workspace import Workspace

_COMPILERS = {"c": "CC", "cxx": "CXX", "fortran": "FC", "cuda": "CUDACXX", "hip": "HIPCXX"}
_FOUND = re.compile(r"\w+_(DIR|DIRS|LIBRARY|LIBRARY_RELEASE)|pkgcfg_lib_\w+")


class Compared(NamedTuple):
    differences: Differences
    binaries: int
    tests: int
    installed: int


def compare(folder: CMakeFolder, project: str, invocation: Invocation) -> Compared:
    """The recipe is generated in a scratch folder, with the tools and the build type of CMake's."""
    cmake = CMakeBuild(folder)
    invocation = invocation._replace(
        environment=_tools(cmake) | dict(invocation.environment),
        profile=invocation.profile or cmake.folder.profile,
    )
    with tempfile.TemporaryDirectory(prefix="recipe-") as scratch:
        workspace = Workspace(project, os.path.realpath(scratch), invocation)
        workspace.messages = io.StringIO()
        return _compare(cmake, RecipeBuild(workspace))


def _compare(cmake: CMakeBuild, recipe: RecipeBuild) -> Compared:
    differences = Differences()
    packaged = packaged_folders(cmake, recipe)
    partners = pair_binaries(cmake, recipe, packaged, differences)
    files = Files(cmake, recipe, partners, differences)
    compiles = Compiles(cmake, files, differences)
    links = Links(cmake, files, differences)
    for theirs, ours in partners.items():
        compiles.compare(theirs, ours, links.compiles_of(theirs), links.compiles_of(ours))
        links.compare(theirs, ours)

    def sources_of(program: Binary) -> Iterator[str]:
        for binary in links.libraries_of(program):
            yield from compiles.read.get(binary, ())

    has_tests = os.path.isfile(f"{cmake.folder.top}/CTestTestfile.cmake")
    listed = list_tests(cmake.folder) if has_tests else []
    listed = [test for test in listed if not is_within_any(test.folder, packaged)]
    compare_tests(listed, recipe.tests, files, TestFolders(files, sources_of), differences)
    compare_installs(files, packaged, differences)
    for place in cmake.install.with_code:
        differences.leave_out("the code that CMake runs to install", files.shown(place))
    compare_steps(cmake, recipe, files, differences)
    return Compared(differences, len(partners), len(listed), len(cmake.build.installed))


def _tools(cmake: CMakeBuild) -> dict[str, str]:
    """The variables that make a recipe find what CMake found."""
    cache = cmake.folder.cache
    variables = {_COMPILERS[language]: each.path for language, each in cmake.compilers.items()}
    for variable, language in (("MPIFC", "Fortran"), ("MPICXX", "CXX"), ("MPICC", "C")):
        if shutil.which(wrapper := cache.get(f"MPI_{language}_COMPILER", "")):
            variables[variable] = wrapper
    found = (v for key, v in cache.items() if _FOUND.fullmatch(key) and not key.startswith("MPI_"))
    inside = (path for path in found if re.search(r"^/.*/(lib|lib64|share|include)/", f"{path}/"))
    prefixes = [
        *cache.get("CMAKE_PREFIX_PATH", "").split(";"),
        *(prefix_of(f"{p}/") for p in inside),
    ]
    if outside := [p for p in prefixes if p not in ("", "/", "/usr") and not cmake.build.holds(p)]:
        variables["CMAKE_PREFIX_PATH"] = ":".join(dict.fromkeys(outside))
    return variables
