"""Find the project, and make sure that a folder may serve as its build folder."""

from __future__ import annotations

import contextlib
import os
import re

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within

PRIVATE = ".recipe"  # Marks a build folder, and holds its state.
CHOICES = f"{PRIVATE}/choices.json"
# All else that recipe puts at the top of a build folder.
OWN_FOLDERS = ("obj", "gen", "testing", "coverage")
OWN_FILES = (
    *("build.ninja", "tests.json", "compile_commands.json", "install_manifest.txt"),
    *(".ninja_log", ".ninja_deps"),
)
GITIGNORE = "*\n"


def find_project(start: str | None = None) -> str:
    """The nearest folder, from `start` upwards, whose build.recipe declares a project."""
    if start is not None and os.path.basename(start) == "build.recipe":
        start = os.path.dirname(start) or "."
    if start is not None and not os.path.isdir(start):
        raise RecipeError(f"there is no folder {start}")
    first = folder = os.path.realpath(start or ".")
    outermost = None
    while True:
        if os.path.isfile(file := os.path.join(folder, "build.recipe")):
            if _declares_project(file):
                return folder
            outermost = folder
        if folder == (folder := os.path.dirname(folder)):
            break
    if outermost:
        return outermost  # Evaluation says what is wrong with it.
    advice = "start one with `recipe init`, or name the project with -C"
    if os.path.exists(f"{first}/CMakeLists.txt"):
        advice = "`recipe import BUILD_DIR` writes one for a configured CMake project"
    raise RecipeError(f"no build.recipe in {first} or above it", help=advice)


def _declares_project(file: str) -> bool:
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        text = stream.read(100_000).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        return bool(re.search(rb"""(?m)^[ \t]*project(?:[ \t]+[^\s=+#]|["'])""", text))
    return True


def enclosing_build_folder() -> str | None:
    """The build folder that holds the working folder, if one does."""
    folder = os.path.realpath(".")
    while not os.path.isfile(os.path.join(folder, "build.recipe")):
        if os.path.isfile(os.path.join(folder, CHOICES)):
            return folder
        if folder == (folder := os.path.dirname(folder)):
            break
    return None


def is_marked(folder: str) -> bool:
    """A link doesn't count: recipe made none, and what it leads to is somebody else's."""
    mark = f"{folder}/{PRIVATE}"
    return os.path.isdir(mark) and not os.path.islink(mark)


def adopt(build_dir: str, source_dir: str) -> None:
    """Make a build folder, unless that could overwrite what somebody else made."""
    shown, advice = shown_path(build_dir), "name another build folder with -B"
    if is_within(source_dir, build_dir):
        raise RecipeError(f"{shown} holds the sources, and can't be the build folder", help=advice)
    if is_marked(build_dir):
        return
    if re.search(r"[\n\r\t]", build_dir):
        raise RecipeError(f"Ninja can't take a path with a line break or a tab: {build_dir!r}")
    entries = os.listdir(build_dir) if os.path.isdir(build_dir) else []
    if is_marked(build_dir):  # Another command has just made it.
        return
    for name in ("CMakeCache.txt", "build.recipe", PRIVATE, *OWN_FILES, *OWN_FOLDERS, "bin", "lib"):
        if name in entries and not _is_hollow(f"{build_dir}/{name}"):
            raise RecipeError(f"{shown} is not recipe's: it already holds {name}", help=advice)
    try:
        os.makedirs(f"{build_dir}/{PRIVATE}", exist_ok=True)
        if not entries:
            with open(f"{build_dir}/.gitignore", "w") as file:
                file.write(GITIGNORE)
    except OSError as error:
        message = f"cannot make the build folder {shown}: {error.strerror}"
        raise RecipeError(message, help=advice) from None


def _is_hollow(path: str) -> bool:
    """Only empty folders, as an outer Ninja makes for the outputs of a command that runs recipe."""
    if os.path.islink(path) or not os.path.isdir(path):
        return False
    return all(_is_hollow(f"{path}/{name}") for name in os.listdir(path))
