"""Which folders of a project may get a file of the recipe, without harm to what is there."""

import os

from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.writing.document import MARK, Written, write
from recipe_build.adopt.importer.writing.homes import Places
from recipe_build.base.files import text_or_empty
from recipe_build.language.schema import FILE_NAME
from recipe_build.state.layout import is_build_folder


class Destination:
    """What a folder can't hold goes in the file of the folder above it."""

    def __init__(self, root: str, one_file: bool, force: bool = False) -> None:
        self.root = os.path.realpath(root)
        self._one_file = one_file
        self._force = force
        self._keeps_all = False
        self.kept: set[str] = set()  # The files that were in the way.

    def file(self, folder: str) -> str:
        return os.path.join(self.root, folder, FILE_NAME)

    def written(self, recipe: RecipeDraft, project: Draft, places: Places) -> Written:
        """The texts. Without `force`, one that differs from an earlier import's may be an edit."""
        written = write(recipe, self.root, project, places, self._may_hold)
        texts = {self.file(folder): text for folder, text in written.texts.items() if folder}
        differs = any(os.path.lexists(f) and text_or_empty(f) != text for f, text in texts.items())
        if self._force or not differs:
            return written
        self._keeps_all = True
        return write(recipe, self.root, project, places, self._may_hold)

    def _may_hold(self, folder: str) -> bool:
        path = os.path.join(self.root, folder)
        if self._one_file or os.path.realpath(path) != path or not os.access(path, os.W_OK):
            return False
        # What is written in a submodule or a build folder would be missing from a fresh checkout.
        above = path
        while above != self.root:
            if os.path.lexists(f"{above}/.git") or is_build_folder(above):
                return False
            above = os.path.dirname(above)
        if not os.path.isfile(f"{path}/CMakeLists.txt"):
            return False
        file = self.file(folder)
        if os.path.lexists(file) and (self._keeps_all or not _is_imported(file)):
            self.kept.add(file)
        return file not in self.kept


def _is_imported(file: str) -> bool:
    return not os.path.islink(file) and text_or_empty(file).removeprefix("\ufeff").startswith(MARK)
