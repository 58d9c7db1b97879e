"""Work out what `install`, `export` and `install = true` put where."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.model import specs
from recipe_build.model.origin import Place
from recipe_build.model.values import Path
from recipe_build.plan.install.destination import chosen_layout
from recipe_build.plan.install.exports import ExportBuilder
from recipe_build.plan.install.model import HEADER, Entry, FortranModules, InstallPlan, Layout, Tree
from recipe_build.plan.install.subbuilds import add_loaded_copy
from recipe_build.plan.model import Target
from recipe_build.plan.planning import Planning
from recipe_build.state.layout import generated_folder


def check_install(planning: Planning) -> None:
    """Report mistakes at generation, long before anyone installs."""
    plan_install(planning, chosen_layout(planning.project))


def plan_install(planning: Planning, layout: Layout) -> InstallPlan:
    """Mistakes go to the project's log."""
    planner, project = _Planner(planning, InstallPlan(layout)), planning.project

    @contextlib.contextmanager
    def reported(spec: specs.Spec) -> Iterator[None]:
        try:
            yield
        except RecipeError as error:
            project.log.report(error if error.diagnostics[0].span else spec.origin.locate(error))

    for target in project.targets.values():
        if isinstance(target, specs.Compiled) and target.install:
            with reported(target):
                planner.add_marked(target)
    for install in project.named(specs.Install).values():
        with reported(install):
            planner.add_files(install)
    for export in project.named(specs.Export).values():
        with reported(export):
            planner.add_export(export)
    planner.add_public_headers()
    return planner.result


def _inside_prefix(folder: str, place: Place, example: str) -> str:
    folder = os.path.normpath(folder)
    if os.path.isabs(folder) or folder.split("/")[0] == ".." or not folder.isprintable():
        message = f"`{place.key}` must stay inside the prefix, and {folder!r} doesn't"
        raise place.error(message, help=f'name a folder below it, such as "{example}"')
    return folder


class _Planner:
    def __init__(self, planning: Planning, result: InstallPlan) -> None:
        self.planning = planning
        self.plan = planning.plan
        self.result = result
        self._header_folders: dict[str, None] = {}
        self._makers = {
            t.goals[0]: t for t in self.plan.targets.values() if t.is_loaded and t.goals
        }

    def add_marked(self, spec: specs.Compiled) -> None:
        target = self.planning.target(spec)
        if target.linkage == "object":
            advice = "install a library that uses it"
            raise spec.error("an object library has no file to install", "install", help=advice)
        if self._is_enabled(target):
            self._add_target(target)

    def add_files(self, install: specs.Install) -> None:
        to = _inside_prefix(install.to, install.at("to"), "share/doc")
        base = install.from_
        if base is not None and not isinstance(base, Path):
            maker = self.planning.project.resolve(base)
            if not isinstance(maker, specs.Generator):
                raise install.error("`from` takes a folder, a command or a configure", "from")
            base = Path(self.plan.absolute(generated_folder(maker.name)))
        for item in install.files:
            try:
                self._add_item(
                    install, item, self.result.in_libdir(to), base.absolute if base else None
                )
            except RecipeError as error:
                raise install.origin.locate(error, "files", item) from None

    def _add_item(
        self, install: specs.Install, item: specs.File, to: str, base: str | None
    ) -> None:
        resolved = None if isinstance(item, Path) else self.planning.project.resolve(item)
        if isinstance(resolved, specs.Compiled):
            if self._is_enabled(target := self.planning.target(resolved)):
                if target.linkage in ("object", "headers"):
                    raise RecipeError(f"`{resolved}` has no library file to install")
                self._add_target(target, to)
            return
        for path in self._files_of(item, install.files.place):
            if base and not is_within(path, base) and isinstance(item, Path):
                raise RecipeError(f"{shown_path(path)} is not below `from`, {shown_path(base)}")
            start = base if base and is_within(path, base) else os.path.dirname(path)
            destination = os.path.normpath(f"{to}/{os.path.relpath(path, start)}")
            if isinstance(item, Path) and not os.path.isdir(path):
                self.result.add(destination, Entry(path))
            else:
                self.result.trees.append(Tree(path, destination))

    def _files_of(self, item: specs.File, place: Place) -> list[str]:
        """The files that an item stands for, which are then built; none if it is disabled."""
        if isinstance(item, Path):
            if not self.planning.lookups.machine.inputs.kind(item.absolute):
                self.result.absent.append(
                    place.error(f"{shown_path(item.absolute)} doesn't exist", item)
                )
            return [item.absolute]
        maker = self.planning.project.resolve(item)
        if reason := self.planning.why_disabled([maker]):
            self.result.skipped[maker.name] = reason
            return []
        if isinstance(maker, specs.Target):
            self.result.builds += self.planning.target(maker).goals
        return list(self.planning.absolute_words(item, place))

    def add_export(self, export: specs.Export) -> None:
        builder = ExportBuilder(self.planning, self.result, export)
        targets = [target for target in builder.listed() if self._is_enabled(target)]
        if not targets:
            return
        folder = f"{self.result.layout.libdir}/cmake/{export.name}"
        helpers = [
            path
            for item in export.cmake_files
            for path in self._files_of(item, export.cmake_files.place)
        ]
        for path in helpers:
            self.result.add(f"{folder}/{os.path.basename(path)}", Entry(path))
        self.result.exports.append(builder.build(targets, [*map(os.path.basename, helpers)]))
        for target in dict.fromkeys([*builder.targets, *builder.usage.also_installed]):
            self._add_target(target)
        self._header_folders |= dict.fromkeys(builder.usage.header_folders)

    def add_public_headers(self) -> None:
        """An export's headers, where the recipe doesn't choose them itself."""
        chosen = [(to, entry.source) for to, entry in self.result.entries.items() if entry.source]
        chosen += [(t.destination, t.source) for t in self.result.trees if t.only is None]
        sources = [source for to, source in chosen if f"{to}/".startswith(("include/", "./"))]
        build = self.plan.build_dir
        has_own = any(not is_within(source, build) for source in sources)
        for folder in self._header_folders:
            generated = is_within(folder, build)
            if not (any(is_within(s, folder) for s in sources) if generated else has_own):
                self.result.trees.append(Tree(folder, "include", HEADER))

    def _is_enabled(self, target: Target) -> bool:
        if target.disabled:
            self.result.skipped[target.name] = target.disabled
        return not target.disabled

    def _add_target(self, target: Target, folder: str | None = None) -> None:
        """A target's files, and the project's shared libraries that it loads."""
        result = self.result
        if target.module_folder and isinstance(target.spec, specs.Library):
            to = _inside_prefix(target.spec.module_dir, target.spec.at("module_dir"), "include/mod")
            source = self.plan.absolute(target.module_folder)
            result.modules[target.name] = FortranModules(source, result.in_libdir(to))
        if target.linkage in ("object", "headers"):
            return
        copies = target.shared_libraries & self.plan.loaded_copies.keys()
        for copy_name in sorted(copies):
            add_loaded_copy(self.plan, result, copy_name)
        own = sorted(target.shared_libraries - copies)
        for each in [target, *(self._makers[goal] for goal in own)]:
            result.builds += each.goals
            previous = None
            for file in [*each.files, *each.symlinks]:
                name = os.path.basename(file)
                place = f"{folder}/{name}" if folder and each is target else result.in_libdir(file)
                built_in = None if each.linkage == "static" else os.path.dirname(file)
                copy = Entry(self.plan.absolute(file), built_in=built_in)
                result.add(os.path.normpath(place), Entry(link=previous) if previous else copy)
                previous = name
