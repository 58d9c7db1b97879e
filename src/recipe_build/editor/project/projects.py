"""The open files, the project that each belongs to, and its analysis while that is current."""

import contextlib
import os
from collections.abc import Iterator, Mapping

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs, first_change
from recipe_build.editor.file.store import Store
from recipe_build.editor.file.tokens import tokens
from recipe_build.editor.project.analysis import Analysis, Entry
from recipe_build.language.schema import FILE_NAME
from recipe_build.state import choices, layout
from recipe_build.syntax import tree


class Projects:
    def __init__(self) -> None:
        self.unsaved: dict[str, str] = {}
        self.preset: str | None = None  # Each project that has it is shown as it sees the recipe.
        self._store = Store(self.unsaved)
        self._analyses: dict[str, Analysis] = {}
        self._checked: set[str] = set()

    def set_text(self, path: str, text: str | None) -> None:
        """`None` gives the file back to the disk."""
        if text is None:
            self.unsaved.pop(path, None)
        else:
            self.unsaved[path] = text
        self._analyses.clear()

    def distrust(self) -> None:
        """Look at the disk again before the next answer: not every editor reports changes."""
        self._checked.clear()

    def analysis_of(self, path: str) -> Analysis:
        """Of the project that includes a file, or else of the file alone."""
        for root in self._candidates(path):
            if self._declares_project(root):
                entry = _with_remembered_options(root)._replace(preset=self.preset)
                analysis = self._analysis(entry)
                if root == path or path in analysis.files:
                    return analysis
        return self._analysis(Entry(path, fragment=not self._lacks_project(path)))

    def try_texts(self, analysis: Analysis, texts: Mapping[str, str]) -> Analysis:
        """What the analysis would be after an edit."""
        return Analysis(analysis.entry, self._store.with_texts(texts))

    def _candidates(self, path: str) -> Iterator[str]:
        yield path
        yield from _roots_above(path)
        for other in self.unsaved:  # A project may include files from outside its folder.
            yield from _roots_above(other)

    def _declares_project(self, path: str) -> bool:
        try:
            file = self._store.get(path, Inputs({}))
        except RecipeError:
            return False
        if not file.damage:
            declared = (node for node in file.block.statements if type(node) is tree.Declare)
            return any(node.kind.text == "project" for node in declared)
        return any(t.text == "project" and t.starts_line for t in tokens(file.text))

    def _lacks_project(self, path: str) -> bool:
        """Whether a file can only be meant as the first of a project."""
        above = (root for root in _roots_above(path) if root != path)
        return os.path.basename(path) == FILE_NAME and not any(map(os.path.exists, above))

    def _analysis(self, entry: Entry) -> Analysis:
        kept = self._analyses.get(entry.path)
        if kept is None or kept.entry != entry or self._is_stale(kept):
            kept = self._analyses[entry.path] = Analysis(entry, self._store)
        self._checked.add(entry.path)
        return kept

    def _is_stale(self, kept: Analysis) -> bool:
        if kept.entry.path in self._checked:
            return False
        return first_change(kept.inputs.record(), kept.inputs.environment) is not None


def _with_remembered_options(path: str) -> Entry:
    """Those of `build/`, so that the matrix shown is the one that `recipe test` will run."""
    root, name = os.path.split(path)
    build_dir = f"{root}/{layout.DEFAULT_FOLDER}"
    stored = f"{build_dir}/{layout.CHOICES}"
    files = [file for file in (stored, layout.backup_of(stored)) if os.path.exists(file)]
    if name == FILE_NAME and all(map(os.path.isfile, files)):
        with contextlib.suppress(RecipeError, OSError, RecursionError):
            return Entry.of(root, build_dir, choices.load(stored))
    return Entry(path)


def _roots_above(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield os.path.join(path, FILE_NAME)
