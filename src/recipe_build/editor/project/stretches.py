"""Reuse the folders of many `include`s in a row as one, without running those statements."""

from __future__ import annotations

import os

from recipe_build.editor.file.index import literal_text
from recipe_build.editor.file.store import Part, RecipeFile
from recipe_build.editor.project.effects import Effect
from recipe_build.editor.project.givens import Given, given_to
from recipe_build.editor.project.reuse import Folder
from recipe_build.language.declarations import Trace, trace_nodes
from recipe_build.language.frames import Frame
from recipe_build.language.schema import FILE_NAME
from recipe_build.model.values import anchored


class Stretch:
    """The `include`s of one part of a folder's recipe, and what they did the last time."""

    def __init__(self, part: Part, folder: str) -> None:
        self.calls = part.includes
        texts = (literal_text(call.arguments[0].value) or "" for call in self.calls)
        self.places = [anchored(text, folder).absolute for text in texts]
        self.paths = [f"{place}/{FILE_NAME}" for place in self.places]
        self.folders: list[Folder] = []
        self._names: set[str] = set()
        self._given: Given | None = None
        self._trace: Trace = None
        self._effect: Effect | None = None
        self._given_to_each: list[Given | None] = []

    def replay(self, folders: list[Folder], frame: Frame) -> bool:
        """Have the effect of the statements. If False, run them, and `keep` what they did."""
        if folders != self.folders:
            self.folders, self._effect = folders, None
            self._names = {"include"}.union(*(folder.names for folder in folders))
        before, given, effect = self._given, given_to(self._names, frame), self._effect
        if (
            not (before and given and effect)
            or before.likeness != given.likeness
            or _identities(frame.trace) != _identities(self._trace)
            or self._given_to_each != [folder.given for folder in folders]  # None has run since.
            or effect.is_outdated()
            or not effect.fits(frame.session)
        ):
            self._given, self._trace, self._effect = given, frame.trace, None
            return False
        if before.declarations != given.declarations:
            successors = dict(zip(before.declarations, given.declarations, strict=True))
            effect.redirect(successors)
            for each in filter(None, self._given_to_each):
                each.declarations = [successors.get(old, old) for old in each.declarations]
        self._given = given
        effect.apply(frame.session)
        return True

    def keep(self, steps: int) -> None:
        """After a run in which each of the folders was replayed."""
        self._effect = Effect.joined([each.effect for each in self.folders if each.effect], steps)
        self._given_to_each = [folder.given for folder in self.folders]


def _identities(trace: Trace) -> list[int]:
    return [*map(id, trace_nodes(trace))]


class Memory:
    """Where the analyses of one project leave results that may still hold for the next."""

    def __init__(self) -> None:
        self._folders: dict[str, Folder] = {}
        self._stretches: dict[str, tuple[RecipeFile, dict[Part, Stretch]]] = {}

    def copy(self) -> Memory:
        """For trying an edit, which must not displace the results of the real texts."""
        other = Memory()
        other._folders, other._stretches = dict(self._folders), dict(self._stretches)
        return other

    def folder(self, file: RecipeFile) -> Folder:
        folder = self._folders.get(file.path)
        if folder is None or folder.file is not file:
            folder = self._folders[file.path] = Folder(file)
        return folder

    def stretches(self, file: RecipeFile) -> dict[Part, Stretch]:
        """None for a file that has just changed: the next key would throw them away."""
        earlier, kept = self._stretches.get(file.path, (file, {}))
        if earlier is not file:
            kept = {}
        elif not kept:
            folder = os.path.dirname(file.path)
            kept = {part: Stretch(part, folder) for part in file.parts if part.includes}
        self._stretches[file.path] = file, kept
        return kept
