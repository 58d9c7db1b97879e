"""A build folder that CMake configured: its cache, and the programs that made it."""

import os
import re
import shutil
from collections.abc import Sequence

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import text_or_empty
from recipe_build.base.programs import run_program

_ENTRY = re.compile(r'^(?!//|#)"?([^:"\n]+)"?:[A-Z]+=(.*)$', re.MULTILINE)
_PROFILES = {"": "debug", "debug": "debug", "relwithdebinfo": "relwithdebinfo"}


class CMakeFolder:
    """`path` may also be a subfolder of the build folder, as for `ctest --test-dir`."""

    def __init__(self, given: str, marker: str, config: str | None = None) -> None:
        self.path = self.top = os.path.abspath(given)
        if not os.path.isfile(f"{self.path}/{marker}"):
            raise _not_a_build_folder(given, marker)
        while not os.path.isfile(f"{self.top}/CMakeCache.txt") and self.top != "/":
            self.top = os.path.dirname(self.top)
        self.cache = dict(_ENTRY.findall(text_or_empty(f"{self.top}/CMakeCache.txt")))
        if not self.cache:  # CTestTestfile.cmake can be written by hand.
            self.top = self.path
        several = self.cache.get("CMAKE_CONFIGURATION_TYPES", "").split(";")
        usual = self.cache.get("CMAKE_DEFAULT_BUILD_TYPE") or several[0]
        single = "Multi-Config" not in self.cache.get("CMAKE_GENERATOR", "")
        self.config = config or (self.cache.get("CMAKE_BUILD_TYPE", "") if single else usual)
        self.source_dir = self.cache.get("CMAKE_HOME_DIRECTORY", self.path)
        self.project = self.cache.get("CMAKE_PROJECT_NAME") or os.path.basename(self.path)
        self.install_prefix = self.cache.get("CMAKE_INSTALL_PREFIX", "/usr/local")
        # The one like its build type, unless that is the default.
        self.profile = _PROFILES.get(self.config.lower())

    def as_configured(self) -> str:
        """How CMake spells the top folder. A copy is refused, since its paths lead to the old."""
        made_in: str = self.cache.get("CMAKE_CACHEFILE_DIR", self.top)
        if os.path.realpath(made_in) != os.path.realpath(self.top):
            raise RecipeError(
                f"{shown_path(self.top)} was configured as {made_in}, and then moved or copied",
                help="configure the project again, into a new folder",
            )
        return made_in

    def run(self, program: str, arguments: Sequence[str], cwd: str) -> str:
        """Run `cmake` or `ctest`, of the version that made this folder if that is still there."""
        variable = "CMAKE_COMMAND" if program == "cmake" else "CMAKE_CTEST_COMMAND"
        path = shutil.which(self.cache.get(variable, program)) or shutil.which(program)
        if path is None:
            raise RecipeError(f"`{program}` was not found", help="install CMake 3.18 or later")
        done = run_program([path, *arguments], cwd=cwd)
        if not done.ok:
            said = (done.stderr or done.stdout).strip().splitlines()
            raise RecipeError(
                "\n  ".join([f"{program} failed on {shown_path(self.path)}:", *said[-20:]])
            )
        return done.stdout


def is_true(value: str) -> bool:
    """As `if()` reads a constant."""
    false = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
    return value.upper() not in false and not value.endswith("-NOTFOUND")


def _not_a_build_folder(given: str, marker: str) -> RecipeError:
    if not os.path.isdir(given):
        return RecipeError(f"`{given}` is not a folder", help="name a CMake build folder")
    advice = "name the folder that was given to `cmake -B`"
    if os.path.isfile(f"{given}/CMakeCache.txt"):
        advice = "the project needs enable_testing() at its top, and maybe an option for its tests"
    elif os.path.isfile(f"{given}/CMakeLists.txt"):
        advice = f"this is a source folder; configure it first: `cmake -S {given} -B cmake-build`"
    return RecipeError(f"`{given}` has no {marker}", help=advice)
