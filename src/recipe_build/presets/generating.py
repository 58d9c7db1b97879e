"""Bring several presets' folders up to date. One that fails doesn't stop the others."""

import sys
from collections.abc import Sequence

import attrs

from recipe_build.base.diagnostics import Cause, Note, RecipeError
from recipe_build.presets.folder import PresetFolder
from recipe_build.presets.preset import Preset
from recipe_build.workspace import Workspace


@attrs.frozen
class Absent:
    """A preset that has no build files."""

    preset: Preset
    error: RecipeError

    @property
    def is_skipped(self) -> bool:
        """Whether this machine just lacks its compiler, MPI or module."""
        return all(found.cause is Cause.NOT_INSTALLED for found in self.error.diagnostics)

    @property
    def reason(self) -> str:
        first = self.error.diagnostics[0].message.partition("\n")[0]
        return first if self.is_skipped else f"not generated: {first}"


def generated(
    plain: Workspace, presets: Sequence[Preset]
) -> tuple[list[PresetFolder], list[Absent]]:
    """Prints each mistake once. If that leaves no preset, they are raised instead."""
    folders, absent = [], []
    for preset in presets:
        try:
            folder = PresetFolder(plain, preset)
            folder.messages = plain.messages
            folder.update()
            folders.append(folder)
        except RecipeError as error:
            absent.append(Absent(preset, error))
    by_text: dict[str, list[Absent]] = {}
    for each in absent:
        if not each.is_skipped:
            by_text.setdefault(str(each.error), []).append(each)
    errors = [alike[0].error.at(None, [_naming(alike)]) for alike in by_text.values()]
    if errors and not folders:
        raise RecipeError.of([found for error in errors for found in error.diagnostics])
    for mistake in errors:
        print(mistake, file=sys.stderr)
    return folders, absent


def _naming(alike: Sequence[Absent]) -> Note:
    others = f" and {len(alike) - 1} more" if alike[1:] else ""
    return Note(f"in the preset {alike[0].preset.name}{others}")
