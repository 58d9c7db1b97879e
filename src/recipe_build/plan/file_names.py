"""Refuse a name from the recipe that can't be that of a file in the build folder."""

from __future__ import annotations

import os

from recipe_build.base import limits
from recipe_build.base.diagnostics import character_name
from recipe_build.model.origin import Place
from recipe_build.model.values import first_invisible

_LONGEST_PART = 240


def checked_name(name: str, place: Place, item: object = None) -> str:
    """A relative path that stays below the folder that it is put in."""
    parts = name.split("/")
    problem = None
    if name.startswith("/") or ".." in parts:
        problem = "would lead out of its folder"
    elif not name.isprintable() and (character := first_invisible(name)):
        problem = f"can't be the name of a file: it holds {character_name(character)}"
    elif "" in parts or "." in parts:
        problem = "can't be the name of a file"
    elif len(name) > limits.NAME_LENGTH or max(map(len, map(os.fsencode, parts))) > _LONGEST_PART:
        problem = "is too long for the name of a file"
    if problem:
        raise place.error(f"{name[:80]!r} {problem}", item)
    return name
