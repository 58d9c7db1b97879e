"""The note in a preset's folder that says whose it is, for commands that are run inside it."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.base.files import write_if_changed
from recipe_build.state import layout

VERSION = 1


class PresetChoice(NamedTuple):
    patterns: Sequence[str] = ()  # Of `--preset`.
    across: Sequence[str] = ()  # Each NAME=V1,V2.
    folder: str = ""  # Relative paths among the values of `across` start here.

    @property
    def flags(self) -> list[str]:
        given = [("--preset", name) for name in self.patterns]
        given += [("--across", text) for text in self.across]
        words = []
        for flag, value in given:
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
        return words


def save(choice: PresetChoice, build_dir: str) -> None:
    """The folder is kept relative, so that it follows a project that moves."""
    folder = os.path.relpath(choice.folder or build_dir, build_dir)
    fields = {"version": VERSION, **choice._replace(folder=folder)._asdict()}
    write_if_changed(f"{build_dir}/{layout.PRESET_MARK}", json.dumps(fields))


def load(build_dir: str) -> PresetChoice | None:
    """None unless it is a preset's folder, and still among the presets of a build folder."""
    if os.path.basename(os.path.dirname(build_dir)) != layout.PRESETS:
        return None
    try:
        with open(f"{build_dir}/{layout.PRESET_MARK}", "rb") as file:
            fields = json.load(file)
        folder = os.path.normpath(os.path.join(build_dir, fields["folder"]))
        return PresetChoice(fields["patterns"], fields["across"], folder)
    except (OSError, ValueError, TypeError, KeyError):
        return None
