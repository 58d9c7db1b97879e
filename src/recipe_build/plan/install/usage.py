"""What a block gives to an export's users, with the project's files where they are installed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import is_within
from recipe_build.configure.settings import library_word
from recipe_build.host.model import Usage
from recipe_build.model import specs
from recipe_build.model.install_settings import PREFIX_SETTING
from recipe_build.model.origin import Place
from recipe_build.model.values import Path
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.plan.install.model import PREFIX, Entry, InstallPlan
from recipe_build.plan.model import Target
from recipe_build.plan.planning import Planning
from recipe_build.state.layout import generated_folder

_LIBRARY_FILE = re.compile(r"\.(a|o|so[.\d]*)$")


class InstalledUsage:
    def __init__(self, planning: Planning, install: InstallPlan, export: specs.Export) -> None:
        self._planning = planning
        self._install = install
        self._export = export
        self.header_folders: list[str] = []
        self.also_installed: list[Target] = []  # Libraries that flags and `libs` name.

    def of(self, block: specs.Public | specs.Device) -> Usage:
        planning, stated = self._planning, block.compile

        def words(items: specs.Items[specs.Argument]) -> list[str]:
            return [word for item in items for word in planning.absolute_words(item, items.place)]

        used = map(planning.project.resolve, block.link.uses)
        generated = [generated_folder(u.name) for u in used if isinstance(u, specs.Generator)]
        includes = [*words(stated.includes), *map(planning.plan.absolute, generated)]
        own = [folder for folder in includes if self._is_ours(folder)]
        self.header_folders += own
        for maker in (planning.project.resolve(each.reference) for each in block.mentions):
            if isinstance(maker, specs.Target):
                self._install.builds += planning.target(maker).goals

        def moved(items: specs.Items[specs.Argument]) -> tuple[str, ...]:
            return tuple(self._installed(word, own, items.place) for word in words(items))

        flags = {language: moved(stated.flags_for(language)) for language in specs.LANGUAGES}
        return Usage(
            includes=tuple(dict.fromkeys(f"{PREFIX}/include" if f in own else f for f in includes)),
            defines=moved(stated.defines),
            flags=moved(stated.flags),
            language_flags={language: each for language, each in flags.items() if each},
            link=(*moved(block.link.link_flags), *self.libs(block.link.libs)),
            c_std=stated.c_std,
            cxx_std=stated.cxx_std,
            extensions=stated.extensions,
        )

    def _installed(self, word: str, includes: Sequence[str], place: Place) -> str:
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
            self._planning.project.log.warn(place.error(message, help=advice))
            return path

        plan = self._planning.plan
        ours = "|".join(map(re.escape, (plan.build_dir, plan.project.root)))
        return re.sub(rf"""(?:{ours})(?![^/,:;"'])[^,:;"']*""", replace, word)

    def variables(self) -> dict[str, bool | str | Sequence[str]]:
        """The export's. What the recipe made from `install_prefix` moves with the prefix."""
        prefix = self._install.layout.prefix
        moves = PREFIX_SETTING.name in self._planning.project.settings_read and prefix != "/"
        in_prefix = re.compile(rf"(^|[\s=,:;]|-[IL]){re.escape(prefix)}(?![^/\s,:;])")

        def moved(text: str) -> str:
            text = in_prefix.sub(lambda found: found[1] + PREFIX, text) if moves else text
            if os.path.isabs(text) and self._is_ours(text):
                message = f"the export `{self._export}` would name {text}, which isn't installed"
                advice = 'name its installed place, as in "{install_prefix}/share"'
                self._planning.project.log.warn(
                    self._export.error(message, "variables", help=advice)
                )
            return text

        def installed(value: bool | str | Sequence[str]) -> bool | str | Sequence[str]:
            if isinstance(value, bool):
                return value
            return moved(value) if isinstance(value, str) else [*map(moved, value)]

        return {name: installed(value) for name, value in self._export.variables.items()}

    def libs(self, libs: specs.Items[str | specs.File]) -> list[str]:
        words = []
        for item in libs:
            if isinstance(item, str):
                words.append(library_word(item))
                continue
            if not isinstance(item, Path):
                self._install.builds += self._planning.prerequisites_of(item, libs.place)
            words += map(self.shipped, self._planning.absolute_words(item, libs.place))
        return words

    def shipped(self, library: str) -> str:
        """A library file in the project won't be there later, so it is installed too."""
        if not self._is_ours(library):
            return library
        plan = self._planning.plan
        maker = plan.maker_of(file := plan.located(library))
        if isinstance(maker, specs.Library):
            self.also_installed.append(self._planning.target(maker))
            return f"{PREFIX}/{self._install.in_libdir(file)}"
        destination = f"{self._install.layout.libdir}/{os.path.basename(library)}"
        self._install.add(destination, Entry(library))
        return f"{PREFIX}/{destination}"

    def _is_ours(self, path: str) -> bool:
        plan = self._planning.plan
        return is_within(path, plan.project.root) or is_within(path, plan.build_dir)
