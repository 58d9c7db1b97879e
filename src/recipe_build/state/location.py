"""Find the project, and make sure that a folder may serve as its build folder."""

from __future__ import annotations

import contextlib
import os
import re

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.state import choices, layout

GITIGNORE_TEXT = "*\n"


def locate(project: str | None, build_dir: str | None, working_dir: str) -> tuple[str, str]:
    """The project and its build folder. A build folder that is named or entered knows its own."""
    if build_dir is None and project is None:
        build_dir = _enclosing_build_folder(working_dir)
    build_dir = build_dir and os.path.realpath(os.path.join(working_dir, build_dir))
    try:
        source_dir = find_project(project, working_dir)
    except RecipeError:
        remembered = build_dir and choices.load(f"{build_dir}/{layout.CHOICES}")
        if project or not remembered or not remembered.source_dir:
            raise
        source_dir = find_project(remembered.source_dir, working_dir)
    return source_dir, build_dir or default_build_folder(source_dir)


def default_build_folder(source_dir: str) -> str:
    return os.path.realpath(f"{source_dir}/{layout.DEFAULT_FOLDER}")


def find_project(start: str | None, working_dir: str) -> str:
    """The nearest folder, from `start` upwards, whose build.recipe declares a project."""
    if start is not None and os.path.basename(start) == "build.recipe":
        start = os.path.dirname(start) or "."
    if start is not None and not (start and os.path.isdir(os.path.join(working_dir, start))):
        raise RecipeError(f"there is no folder {start}")
    first = folder = os.path.realpath(os.path.join(working_dir, start or "."))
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


def _enclosing_build_folder(working_dir: str) -> str | None:
    """The build folder that holds the working folder, if one does."""
    folder = os.path.realpath(working_dir)
    while not os.path.isfile(os.path.join(folder, "build.recipe")):
        if os.path.isfile(os.path.join(folder, layout.CHOICES)):
            return folder
        if folder == (folder := os.path.dirname(folder)):
            break
    return None


def is_marked(folder: str) -> bool:
    """A link doesn't count: recipe made none, and what it leads to is somebody else's."""
    mark = f"{folder}/{layout.PRIVATE}"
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
    written = (layout.PRIVATE, *layout.OWN_FILES, *layout.OWN_FOLDERS, *layout.SHARED_FOLDERS)
    for name in ("CMakeCache.txt", "build.recipe", *written):
        if name in entries and not _is_hollow(f"{build_dir}/{name}"):
            raise RecipeError(f"{shown} is not recipe's: it already holds {name}", help=advice)
    try:
        os.makedirs(f"{build_dir}/{layout.PRIVATE}", exist_ok=True)
        if not entries:
            with open(f"{build_dir}/{layout.GITIGNORE}", "w") as file:
                file.write(GITIGNORE_TEXT)
    except OSError as error:
        message = f"cannot make the build folder {shown}: {error.strerror}"
        raise RecipeError(message, help=advice) from None


def _is_hollow(path: str) -> bool:
    """Only empty folders, as an outer Ninja makes for the outputs of a command that runs recipe."""
    if os.path.islink(path) or not os.path.isdir(path):
        return False
    return all(_is_hollow(f"{path}/{name}") for name in os.listdir(path))
