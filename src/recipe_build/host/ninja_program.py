"""Choose the Ninja that a build folder uses."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.programs import run_program
from recipe_build.base.versions import satisfies

try:
    import ninja

    BUNDLED_FOLDER: str = ninja.BIN_DIR
except ImportError:  # A distribution's package of recipe may rely on its own Ninja.
    BUNDLED_FOLDER = ""


def find_ninja(remembered: str | None, environment: Mapping[str, str]) -> str:
    """The one on the PATH comes before the bundled one, so that a plain `ninja` agrees with it."""
    chosen = environment.get("NINJA")
    if remembered and not chosen and os.access(remembered, os.X_OK):
        return remembered
    found = shutil.which(chosen or "ninja", path=environment.get("PATH", os.defpath))
    if found and (chosen or _is_native(found)) and is_at_least(found, "1.11"):
        return os.path.abspath(found)
    if chosen:
        raise RecipeError(f"NINJA={chosen} is not Ninja 1.11 or later", help="-U NINJA forgets it")
    if not BUNDLED_FOLDER:
        raise RecipeError("Ninja 1.11 or later was not found", help="pip install ninja")
    return os.path.join(BUNDLED_FOLDER, "ninja")


def is_at_least(program: str, version: str) -> bool:
    return satisfies(run_program([program, "--version"]).stdout, f">={version}")


def _is_native(program: str) -> bool:
    """A wrapper script would add its start to every build."""
    with open(program, "rb") as file:
        return file.read(2) != b"#!"
