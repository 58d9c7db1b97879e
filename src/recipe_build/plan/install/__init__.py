"""Work out what `install`, `export` and `install = true` put where."""

from __future__ import annotations

import os
import re

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.language.declarations import TARGET_KINDS, Declaration
from recipe_build.model.values import Path, Value
from recipe_build.plan.context import Context, generated_folder
from recipe_build.plan.install.exports import ExportBuilder
from recipe_build.plan.install.model import Entry, Layout, Plan, Tree
from recipe_build.plan.model import Target
from recipe_build.plan.requirements import GENERATORS

# Inside a folder named `include`, a name with no suffix is a header too, as is `Eigen/Core`.
_HEADER = re.compile(
    r"\.([hH]|hh|hpp|hxx|h\+\+|cuh|inc|inl|icc|ipp|ixx|tpp|tcc|txx|def|fh|f03)$"
    r"|(^|/)include/(.*/)?(?!README$|LICENSE$|Makefile$)[^./]+$"
)
_MODULE = re.compile(r"\.mod$")


def check_install(context: Context) -> None:
    """Report mistakes at generation, long before anyone installs."""
    plan_install(context, Layout())


def plan_install(context: Context, layout: Layout) -> Plan:
    """Mistakes go to the project's diagnostics."""
    planner, project = _Planner(context, Plan(layout)), context.project
    steps = [
        *((planner.add_marked, t) for t in project.targets.values() if t.attributes.get("install")),
        *((planner.add_files, install) for install in project.named("install").values()),
        *((planner.add_export, export) for export in project.named("export").values()),
    ]
    for step, declaration in steps:
        try:
            step(declaration)
        except RecipeError as error:
            project.report(error if error.diagnostics[0].span else declaration.locate(error))
    planner.add_public_headers()
    return planner.plan


class _Planner:
    def __init__(self, context: Context, plan: Plan) -> None:
        self.context = context
        self.graph = context.graph
        self.plan = plan
        self._header_folders: dict[str, None] = {}
        self._makers = {
            t.goals[0]: t for t in self.graph.targets.values() if t.linkage == "shared" and t.goals
        }

    def add_marked(self, declaration: Declaration) -> None:
        target = self.context.target(declaration)
        if target.linkage == "object":
            advice = "install a library that uses it"
            raise declaration.error(
                "an object library has no file to install", "install", help=advice
            )
        if self._is_enabled(target):
            self._add_target(target)

    def add_files(self, install: Declaration) -> None:
        to = os.path.normpath(install.attributes["to"])
        if os.path.isabs(to) or to.split("/")[0] == ".." or not to.isprintable():
            advice = 'name a folder below it, such as "share/doc"'
            raise install.error(
                f"`to` must stay inside the prefix, and {to!r} doesn't", "to", help=advice
            )
        base = install.attributes.get("from")
        if base is not None and type(base) is not Path:
            maker = self.context.requirements.resolve(base)
            if maker.kind not in GENERATORS:
                raise install.error("`from` takes a folder, a command or a configure", "from")
            base = Path(self.graph.absolute(generated_folder(maker)))
        for item in install.attributes["files"]:
            try:
                self._add_item(
                    install, item, self.plan.in_libdir(to), base.absolute if base else None
                )
            except RecipeError as error:
                raise install.locate(error, "files", item) from None

    def _add_item(self, install: Declaration, item: Value, to: str, base: str | None) -> None:
        resolved = self.context.requirements.resolve(item)
        if type(item) is not Path and resolved.kind in ("executable", "library"):
            if self._is_enabled(target := self.context.target(resolved)):
                if target.linkage in ("object", "headers"):
                    raise RecipeError(f"`{resolved}` has no library file to install")
                self._add_target(target, to)
            return
        for path in self._files_of(item, install, "files"):
            if base and not is_within(path, base) and type(item) is Path:
                raise RecipeError(f"{shown_path(path)} is not below `from`, {shown_path(base)}")
            start = base if base and is_within(path, base) else os.path.dirname(path)
            destination = os.path.normpath(f"{to}/{os.path.relpath(path, start)}")
            if type(item) is Path and not os.path.isdir(path):
                self.plan.add(destination, Entry(path))
            else:
                self.plan.trees.append(Tree(path, destination))

    def _files_of(self, item: Value, block: Declaration, key: str) -> list[str]:
        """The files that an item stands for, which are then built; none if it is disabled."""
        if type(item) is Path:
            if not self.context.lookups.machine.inputs.kind(item.absolute):
                self.plan.absent.append(
                    block.error(f"{shown_path(item.absolute)} doesn't exist", key, item)
                )
            return [item.absolute]
        maker = self.context.requirements.resolve(item)
        if reason := self.context.why_disabled([maker]):
            self.plan.skipped[maker.name] = reason
            return []
        if maker.kind in TARGET_KINDS:
            self.plan.builds += self.context.target(maker).goals
        return list(self.context.absolute_words(item, block, key))

    def add_export(self, declaration: Declaration) -> None:
        builder = ExportBuilder(self.context, self.plan, declaration)
        targets = [target for target in builder.listed() if self._is_enabled(target)]
        if not targets:
            return
        folder = f"{self.plan.layout.libdir}/cmake/{declaration.name}"
        helpers = [
            path
            for item in declaration.attributes.get("cmake_files", ())
            for path in self._files_of(item, declaration, "cmake_files")
        ]
        for path in helpers:
            self.plan.add(f"{folder}/{os.path.basename(path)}", Entry(path))
        self.plan.exports.append(builder.build(targets, [*map(os.path.basename, helpers)]))
        for target in dict.fromkeys([*builder.targets, *builder.usage.also_installed]):
            self._add_target(target)
        self._header_folders |= dict.fromkeys(builder.usage.header_folders)

    def add_public_headers(self) -> None:
        """An export's headers, where the recipe doesn't choose them itself."""
        chosen = [(to, entry.source) for to, entry in self.plan.entries.items() if entry.source]
        chosen += [(t.destination, t.source) for t in self.plan.trees if t.only is None]
        sources = [source for to, source in chosen if f"{to}/".startswith(("include/", "./"))]
        build = self.graph.build_dir
        has_own = any(not is_within(source, build) for source in sources)
        for folder in self._header_folders:
            generated = is_within(folder, build)
            if not (any(is_within(s, folder) for s in sources) if generated else has_own):
                self.plan.trees.append(Tree(folder, "include", _HEADER))

    def _is_enabled(self, target: Target) -> bool:
        if target.disabled:
            self.plan.skipped[target.name] = target.disabled
        return not target.disabled

    def _add_target(self, target: Target, folder: str | None = None) -> None:
        """A target's files, and the project's shared libraries that it loads."""
        plan = self.plan
        if target.module_folder and target.declaration.kind == "library":
            plan.trees.append(Tree(self.graph.absolute(target.module_folder), "include", _MODULE))
        if target.linkage in ("object", "headers"):
            return
        for each in [target, *(self._makers[goal] for goal in sorted(target.shared_libraries))]:
            plan.builds += each.goals
            previous = None
            for file in [*each.files, *each.symlinks]:
                name = os.path.basename(file)
                place = f"{folder}/{name}" if folder and each is target else plan.in_libdir(file)
                built_in = None if each.linkage == "static" else os.path.dirname(file)
                copy = Entry(self.graph.absolute(file), built_in=built_in)
                plan.add(os.path.normpath(place), Entry(link=previous) if previous else copy)
                previous = name
