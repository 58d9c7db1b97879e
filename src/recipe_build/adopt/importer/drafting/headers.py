"""Which generators give a group of sources the headers that CMake makes for it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import RecipeDraft, file_of
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.lists import unique
from recipe_build.adopt.quoting import quoted
from recipe_build.base.files import is_within
from recipe_build.base.walks import reachable
from recipe_build.plan.compiling.sources import LANGUAGE_OF


class Header(NamedTuple):
    generator: str
    folder: str  # Stands for a folder of the generator's in `includes`. Empty if `uses` will do.


def generator_of(item: str) -> str:
    """From a `Header`'s generator or folder."""
    return item.partition("\0")[0]


class Headers:
    def __init__(self, recipe: RecipeDraft, generated: Generated) -> None:
        self._recipe = recipe
        self._generated = generated
        self._by_folder: dict[str, list[str]] = {}
        self._by_includer: dict[str, list[tuple[str, str]]] = {}
        for path, names in generated.include_names.items():
            for name in names:
                self._by_folder.setdefault(path.removesuffix(f"/{name}"), []).append(name)
        files = set(generated.files)
        for includer in generated.includes.beside:
            for name, path in generated.includes.neighbours(includer):
                if path in files:
                    self._by_includer.setdefault(includer, []).append((name, path))

    def original_folder(self, folder: str) -> str:
        """The folder of the sources that an include folder is a mere copy of, or else itself."""
        made = self._generated.made
        original = made.original(folder)
        if original == folder or not self._recipe.is_source(original):
            return folder
        has_more = any(is_within(path, folder) and path != folder for path in made)
        return folder if has_more else original

    def in_folder(self, folder: str, later: Sequence[str]) -> list[Header]:
        """Those of an include folder. Each must be found before one in a `later` folder."""
        found = []
        for name in self._by_folder.get(folder, ()):
            others = filter(self._recipe.is_source, [folder, *later])
            hides = any(os.path.exists(f"{other}/{name}") for other in others)
            found.append(self._header(f"{folder}/{name}", name, hides))
        return [header for header in dict.fromkeys(found) if header]

    def beside(self, sources: Sequence[str], folders: Sequence[str]) -> list[Header]:
        """Those that the sources, or headers in their reach, find in their own folders."""
        reach = unique([*folders, *map(os.path.dirname, sources)])
        neighbours = self._generated.includes.neighbours
        read = set(reachable(sources, lambda file: [path for _, path in neighbours(file)]))
        found = []
        for includer, wanted in self._by_includer.items():
            is_header = LANGUAGE_OF.get(os.path.splitext(includer)[1]) == "header"
            if includer in read or (is_header and any(is_within(includer, f) for f in reach)):
                for name, path in wanted:
                    if ".." in name:
                        self._recipe.lose(f"the made file that is included as {name}")
                    else:
                        found.append(self._header(path, os.path.normpath(name), False))
        return [header for header in dict.fromkeys(found) if header]

    def former_folders(self, paths: Sequence[str]) -> list[str]:
        """A file that is no longer made among the sources must still find its neighbours."""
        generated, folders = self._generated, []
        for path in paths:
            if self._recipe.is_source(path) and path in generated.made:
                near = [file for _, file in generated.includes.neighbours(path)]
                has_some = any(os.path.isfile(f) and f not in generated.made for f in near)
                if has_some or generated.made.original(path) in generated.made.outputs:
                    folders.append(os.path.dirname(path))
        return unique(folders)

    def made_in(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in self._by_folder.get(folder, ())]

    def _header(self, path: str, name: str, in_order: bool) -> Header | None:
        generated = self._generated
        if (output := generated.output(path, name)) is None:
            return None
        inside = output.name.removesuffix(name).rstrip("/")
        # `uses` would also compile the generator's sources.
        if not (inside or in_order or output.generator in generated.compiled):
            return Header(output.generator, "")
        folder = f"{output.generator}\0{inside}"
        self._recipe.files[folder] = f"path({file_of(output.generator)}, {quoted(inside or '.')})"
        return Header(output.generator, folder)
