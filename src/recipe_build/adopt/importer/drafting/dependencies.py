"""Make a package of each dependency that CMake unpacked into its build folder."""

import os

from recipe_build.adopt.cmake_folder import is_true
from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.importer.drafting.externals import library_name
from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json
from recipe_build.adopt.importer.reading.unpacked import (
    Unpacked,
    external_projects,
    unpacked_dependencies,
)
from recipe_build.adopt.lists import unique
from recipe_build.adopt.quoting import quoted


class Dependencies:
    """Each method that recognises something declares its package, and gives the name."""

    def __init__(self, model: CMakeModel, recipe: RecipeDraft) -> None:
        self._recipe = recipe
        self._packaged: list[Unpacked] = []
        self._libraries: dict[str, tuple[Unpacked, str]] = {}  # By name, alias or file.
        self._names: dict[str, str] = {}
        self.model = model  # Without what the packages hold.
        for unpacked in unpacked_dependencies(model):
            is_project = any(c.source_dir == unpacked.source_dir for c in model.calls_of("project"))
            if unpacked.origin and is_project and self._is_only_linked(unpacked):
                self._take_out(unpacked)
                continue
            recipe.source_dirs.append(unpacked.source_dir)
            if "folder" in unpacked.origin:
                recipe.originals[unpacked.source_dir] = unpacked.origin["folder"]
            else:
                recipe.lose(
                    f"getting {unpacked.name}: the recipe uses its sources in CMake's build folder"
                )
        for external in external_projects(self.model):
            if external.origin:
                self._packaged.append(external)
            else:
                recipe.lose(
                    f"the external project {external.name}: install it, and add a `package`"
                )

    def holds(self, path: str) -> bool:
        return any(unpacked.holds(path) for unpacked in self._packaged)

    def of_library(self, item: str) -> str | None:
        """An external project's library is taken to have its target's name."""
        external = (each for each in self._packaged if each.results and each.holds(item))
        unpacked, target = self._libraries.get(item) or (next(external, None), library_name(item))
        if not unpacked or not target:
            return None
        draft = self._recipe.externals[self._package(unpacked)]
        draft.set("components", unique([*draft.items("components"), quoted(target)]))
        return draft.name

    def of_folder(self, path: str) -> str | None:
        return next((self._package(each) for each in self._packaged if each.holds(path)), None)

    def _package(self, unpacked: Unpacked) -> str:
        recipe = self._recipe
        if unpacked.name not in self._names:
            origin = {
                key: quoted(recipe.relative(value) if os.path.isabs(value) else value)
                for key, value in unpacked.origin.items()
            }
            name = self._names[unpacked.name] = recipe.need("package", unpacked.name, **origin)
            options = {key: _option(value) for key, value in unpacked.options.items()}
            recipe.externals[name].set("options", options)
        return self._names[unpacked.name]

    def _is_inside(self, target: Json, unpacked: Unpacked) -> bool:
        return unpacked.holds(self.model.in_source(target["paths"]["source"]))

    def _is_only_linked(self, unpacked: Unpacked) -> bool:
        """A package gives libraries, and neither sources nor programs."""
        model = self.model
        inside = {name for name, t in model.targets.items() if self._is_inside(t, unpacked)}
        others = model.targets.keys() - inside
        sources = (path for name in others for path in model.sources_of(name))
        needed = {each for name in others for each in model.dependencies_of(name)}
        runs_one = any(model.type_of(name) == "EXECUTABLE" for name in needed & inside)
        return not runs_one and not any(map(unpacked.holds, sources))

    def _take_out(self, unpacked: Unpacked) -> None:
        model = self.model
        self._packaged.append(unpacked)
        for call in model.calls_of("add_library"):
            name, *words = call.words
            if unpacked.holds(call.source_dir) and "IMPORTED" not in words:
                self._libraries[name] = unpacked, words[-1] if words[:1] == ["ALIAS"] else name
            elif words[:1] == ["ALIAS"] and words[-1] in self._libraries:
                self._libraries[name] = self._libraries[words[-1]]
        for path, name in model.artifacts().items():
            if name in self._libraries:
                self._libraries[path] = self._libraries[name]
        targets = {n: t for n, t in model.targets.items() if not self._is_inside(t, unpacked)}
        self.model = model._replace(
            targets=targets,
            calls=[call for call in model.calls if not unpacked.holds(call.source_dir)],
            installers=[rule for rule in model.installers if not unpacked.holds(rule["folder"])],
        )


def _option(value: str) -> str:
    is_switch = value.upper() in ("ON", "OFF", "TRUE", "FALSE", "YES", "NO", "0", "1")
    return str(is_true(value)).lower() if is_switch else quoted(value)
