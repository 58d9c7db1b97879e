"""Write a target's lists of settings, without paths of CMake's folders."""

import os

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, named
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.includes import is_code
from recipe_build.adopt.importer.drafting.links import Links
from recipe_build.adopt.importer.reading.compile_groups import PAIR
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import unique

Lists = dict[str, list[str]]


class SettingsWriter:
    def __init__(
        self,
        model: CMakeModel,
        recipe: RecipeDraft,
        generated: Generated,
        links: Links,
        target: Draft,
    ) -> None:
        self._model = model
        self._recipe = recipe
        self._generated = generated
        self._links = links
        self._target = target
        paths = model.targets.get(target.name, {}).get("paths", {})
        folder = model.in_build(paths.get("build", "."))
        self._for_flags = generated.speller(target.name, folder)
        self._for_defines = generated.speller(target.name, folder, built_files=False)

    def add(self, draft: Draft, block: str, lists: Lists, needs: Lists) -> None:
        recipe = self._recipe
        for folder in lists["includes"]:
            if folder not in recipe.files and os.path.isabs(recipe.relative(folder)):
                recipe.lose(f"the include folder {folder} is not known as a package", draft.name)
        draft.set(f"{block}includes", [recipe.file(folder) for folder in lists["includes"]])
        # A define can't hold a built file, but a flag can.
        programs = {define: self._built_files_in(define) for define in lists["defines"]}
        plain = [
            d for d, named_there in programs.items() if not (named_there or self._names_code(d))
        ]
        draft.set(f"{block}defines", [*map(self._for_defines.text, plain)])
        flags = {key: items for key, items in (lists | needs).items() if key.endswith("flags")}
        key = "fortran_flags" if "fortran" in self._target.languages else "flags"
        flags[key] = [*flags.get(key, ()), *(f"-D{d}" for d in programs if d not in plain)]
        for key, items in flags.items():
            words = [word for flag in items for word in flag.split(PAIR)]
            draft.set(block + key, [*map(self._for_flags.argument, words)])
        run = [n for each in programs.values() for n in each if not self._links.is_library(n)]
        used = [*lists.get("generators", ()), *(run if draft is self._target else ())]
        draft.set(f"{block}uses", unique([*needs.get("uses", []), *map(named, used)]))
        draft.set(f"{block}libs", needs.get("libs"))

    def _names_code(self, define: str) -> bool:
        """Whether it holds the path of a generated header, for an `#include` of the macro."""
        path = define.partition("=")[2].strip('"<>')
        return is_code(path) and os.path.normpath(path) in self._generated.made

    def _built_files_in(self, define: str) -> list[str]:
        """The targets whose files it names, unless one of them needs this target to be built."""
        if self._recipe.build_dir not in define:
            return []
        own = self._target.name
        names = [name for path, name in self._model.artifacts().items() if f'{path}"' in define]
        return [] if any(own in [name, *self._links.reached(name)] for name in names) else names
