"""Choose the Ninja that a build folder uses."""

from __future__ import annotations

import os
import shutil

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.programs import run_program
from recipe_build.base.versions import satisfies
from recipe_build.host.machine import Machine

try:
    import ninja

    BUNDLED_FOLDER: str = ninja.BIN_DIR
except ImportError:  # A distribution's package of recipe may rely on its own Ninja.
    BUNDLED_FOLDER = ""

_OLDEST = "1.11"


def find_ninja(remembered: str | None, machine: Machine) -> str:
    """The one on the PATH, so that a plain `ninja` agrees, unless the bundled one is newer."""
    chosen = machine.getenv("NINJA")
    if remembered and not chosen and os.access(remembered, os.X_OK):
        return remembered
    found = machine.which(chosen or "ninja")
    if chosen:
        if found and is_at_least(found, _OLDEST):
            return found
        message = f"NINJA={chosen} is not Ninja {_OLDEST} or later"
        raise RecipeError(message, help="-U NINJA forgets it")
    bundled = BUNDLED_FOLDER and shutil.which("ninja", path=BUNDLED_FOLDER)
    if found and found != bundled and _is_native(found):
        least = ".".join(_version(bundled).split(".")[:3]) if bundled else _OLDEST
        if is_at_least(found, least):
            return found
    if not bundled:
        raise RecipeError(f"Ninja {_OLDEST} or later was not found", help="pip install ninja")
    return bundled


def is_at_least(program: str, version: str) -> bool:
    return satisfies(_version(program), f">={version}")


def _version(program: str) -> str:
    return run_program([program, "--version"]).stdout.strip()


def _is_native(program: str) -> bool:
    """A wrapper script would add its start to every build."""
    with open(program, "rb") as file:
        return file.read(2) != b"#!"
