"""What a block gives to an export's users, with the project's files where they are installed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import is_within
from recipe_build.host.model import Usage
from recipe_build.language import schema
from recipe_build.language.declarations import TARGET_KINDS, Declaration
from recipe_build.model.values import Path
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.plan.context import Context, generated_folder
from recipe_build.plan.install.model import PREFIX, Entry, Plan
from recipe_build.plan.linking.contents import library_word
from recipe_build.plan.model import Target
from recipe_build.plan.requirements import GENERATORS

_LIBRARY_FILE = re.compile(r"\.(a|o|so[.\d]*)$")


class InstalledUsage:
    def __init__(self, context: Context, plan: Plan, export: Declaration) -> None:
        self._context = context
        self._plan = plan
        self._export = export
        self.header_folders: list[str] = []
        self.also_installed: list[Target] = []  # Libraries that flags and `libs` name.

    def of(self, block: Declaration) -> Usage:
        def words(key: str) -> tuple[str, ...]:
            items = block.attributes.get(key, ())
            return tuple(
                w for item in items for w in self._context.absolute_words(item, block, key)
            )

        graph = self._context.graph
        generators = [
            used for used in self._context.requirements.uses(block) if used.kind in GENERATORS
        ]
        generated = [graph.absolute(generated_folder(generator)) for generator in generators]
        includes = [*words("includes"), *generated]
        own = [folder for folder in includes if self._is_ours(folder)]
        self.header_folders += own
        for maker in self._context.mentioned(block):
            if maker.kind in TARGET_KINDS:
                self._plan.builds += self._context.target(maker).goals

        def moved(key: str) -> tuple[str, ...]:
            return tuple(self._installed(word, own, block, key) for word in words(key))

        flags = {language: moved(f"{language}_flags") for language in schema.LANGUAGES}
        get = block.attributes.get
        return Usage(
            includes=tuple(dict.fromkeys(f"{PREFIX}/include" if f in own else f for f in includes)),
            defines=moved("defines"),
            flags=moved("flags"),
            language_flags={language: each for language, each in flags.items() if each},
            link=(*moved("link_flags"), *self.libs(block)),
            c_std=get("c_std"),
            cxx_std=get("cxx_std"),
            extensions=get("extensions"),
        )

    def _installed(self, word: str, includes: Sequence[str], block: Declaration, key: str) -> str:
        """A flag with its libraries and headers where they will be installed."""

        def replace(found: re.Match[str]) -> str:
            path = found[0]
            if _LIBRARY_FILE.search(path):
                return self.shipped(path)
            is_header = LANGUAGE_OF.get(os.path.splitext(path)[1]) == "header"
            for folder in sorted(includes, key=len, reverse=True):
                if path == folder or (is_header and is_within(path, folder)):
                    return f"{PREFIX}/include{path[len(folder) :]}"
            message = (
                f"the export `{self._export}` would name {shown_path(path)}, which isn't installed"
            )
            advice = "only libraries, and headers in this block's `includes`, move with an export"
            self._context.project.warn(block.error(message, key, help=advice))
            return path

        graph = self._context.graph
        ours = "|".join(map(re.escape, (graph.build_dir, graph.project.root)))
        return re.sub(rf"""(?:{ours})(?![^/,:;"'])[^,:;"']*""", replace, word)

    def libs(self, block: Declaration) -> list[str]:
        words = []
        for item in block.attributes.get("libs", ()):
            if type(item) is str:
                words.append(library_word(item))
                continue
            if type(item) is not Path:
                self._plan.builds += self._context.prerequisites_of(item, block, "libs")
            words += map(self.shipped, self._context.absolute_words(item, block, "libs"))
        return words

    def shipped(self, library: str) -> str:
        """A library file in the project won't be there later, so it is installed too."""
        if not self._is_ours(library):
            return library
        graph = self._context.graph
        maker = graph.maker_of(file := graph.located(library))
        if maker and maker.kind == "library":
            self.also_installed.append(self._context.target(maker))
            return f"{PREFIX}/{self._plan.in_libdir(file)}"
        destination = f"{self._plan.layout.libdir}/{os.path.basename(library)}"
        self._plan.add(destination, Entry(library))
        return f"{PREFIX}/{destination}"

    def _is_ours(self, path: str) -> bool:
        graph = self._context.graph
        return is_within(path, graph.project.root) or is_within(path, graph.build_dir)
