"""Turn a project's targets into actions, in one pass with each after all that it needs."""

from __future__ import annotations

from collections.abc import Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.lookups import LOOKED_UP, Lookups, missing_error
from recipe_build.host.model import Missing
from recipe_build.language.declarations import TARGET_KINDS, Declaration, Mistakes
from recipe_build.lint import suspicious_settings
from recipe_build.model.values import Path
from recipe_build.plan.commands import add_command, add_configure
from recipe_build.plan.compiling.compiles import DEVICE_LANGUAGES, Compiles, device_for
from recipe_build.plan.compiling.sources import generators_of, sort_sources
from recipe_build.plan.context import Context, missing_reason
from recipe_build.plan.linking.links import Links
from recipe_build.plan.model import Graph, Sources, Target


class Builder:
    def __init__(self, graph: Graph, lookups: Lookups, ccache: Sequence[str]) -> None:
        self.graph = graph
        self.context = Context(graph, lookups)
        self.compiles = Compiles(self.context, ccache)
        self.links = Links(self.context)
        self._undeclared_devices: dict[str, Declaration] = {}
        # The cells of a matrix come one after another, often with the same list of sources.
        self._last_sorted: tuple[object, tuple[list[Sources], list[str]]] = (None, ([], []))

    def add_targets(self) -> None:
        """Mistakes go to the project's diagnostics."""
        project, lookups = self.graph.project, self.context.lookups
        self.graph.targets = {name: Target(each) for name, each in project.targets.items()}
        for option in project.options.values():
            if option.declaration.kind in LOOKED_UP and option.value not in ("auto", "off"):
                lookups.find(option.declaration)
        for profile in project.profiles.values():
            for used in self.context.mentioned(profile):
                if used.kind in TARGET_KINDS:
                    advice = f"put it in `defaults target`, under `if profile == {profile}`"
                    raise profile.error(f"a profile can't use the target `{used}`", help=advice)
        mistakes = Mistakes(project)
        for declaration in project.order:
            if declaration.kind not in TARGET_KINDS:
                continue
            target = self.graph.targets[declaration.name]
            try:
                self.add(target)
            except RecipeError as error:
                if mistakes.enough_after(
                    declaration.locate(error) if _lacks_place(error) else error
                ):
                    return
                target.disabled = "it has a mistake"

    def add(self, target: Target, output: str | None = None) -> None:
        context, declaration = self.context, target.declaration
        needs = context.mentioned(declaration)
        if declaration.kind in ("command", "configure"):
            target.disabled = context.why_disabled(needs)
            if not target.disabled:
                (add_command if declaration.kind == "command" else add_configure)(context, target)
            return
        project = self.graph.project
        chosen = declaration.attributes.get("profile")
        target.profile = target.profile or (project.profiles[chosen] if chosen else project.profile)
        if declaration.kind == "library":
            target.linkage = declaration.attributes.get("linkage", "static")
        needs = [*needs, *context.mentioned(target.profile)]
        target.disabled = declaration.attributes.get("skip") or context.why_disabled(needs)
        if target.disabled:
            return
        sources = self._settle_sources(target)
        if target.disabled:
            return
        for source in declaration.attributes.get("sources", ()):
            if type(source) is Path:
                context.expect_file(source, declaration, "sources")
        self._inherit(target)
        count = sum([len(each.paths) for each in sources])
        inherited = len(target.shared_libraries) + len(target.named_files)
        context.budget.spend(10 * count + 2 * len(target.layers) + inherited)
        self.compiles.add(target, sources)
        if not sources and not target.link_inputs:
            self._settle_empty(target)
        self.links.add(target, output)
        suspicious_settings.check_includes(context, declaration)
        if declaration.public:
            suspicious_settings.check_includes(context, declaration.public)
        if target.linkage == "static" and "link_flags" in declaration.attributes:
            suspicious_settings.check_static(project, declaration)

    def _settle_sources(self, target: Target) -> list[Sources]:
        """Find its layers and sources, and disable it if a source's toolchain is missing."""
        context, declaration = self.context, target.declaration
        requirements = context.requirements
        generators = generators_of(context, declaration)
        used = [*requirements.uses(declaration), *requirements.uses(target.profile)]
        layers = requirements.layers([declaration, *used])
        if generators:  # Its own generated headers come before those of all that it uses.
            own = [layer for layer in layers[:1] if layer is declaration.public]
            layers = list(dict.fromkeys([*own, *generators, *layers]))
        sources, linked = self._sorted_sources(declaration, generators, layers)
        for language in dict.fromkeys([each.language for each in sources]):
            if language in DEVICE_LANGUAGES:
                if not device_for(language, layers):
                    device = self._implied_device(language)
                    target.disabled = target.disabled or context.why_disabled([device])
                    layers += [d for d in requirements.interface(device) if d not in layers]
            elif isinstance(compiler := context.lookups.default_compiler(language), Missing):
                if language != "fortran":
                    raise missing_error(compiler.reason, compiler)
                target.disabled = missing_reason("Fortran", compiler)
        target.layers = layers
        target.link_inputs = [self.graph.located(path) for path in linked]
        return sources

    def _sorted_sources(
        self, target: Declaration, generators: list[Declaration], layers: list[Declaration]
    ) -> tuple[list[Sources], list[str]]:
        get = target.attributes.get
        key = (id(get("sources")), get("language"), target.source_blocks, generators, [*layers])
        if self._last_sorted[0] != key:
            self._last_sorted = (key, sort_sources(self.context, target, layers))
        return self._last_sorted[1]

    def _implied_device(self, language: str) -> Declaration:
        """A source in a device's language needs that device, even if `uses` doesn't say so."""
        declared = device_for(language, list(self.graph.project.named("device").values()))
        if declared is None and language not in self._undeclared_devices:
            self._undeclared_devices[language] = Declaration("device", language)
            self._undeclared_devices[language].attributes["kind"] = language
        return declared or self._undeclared_devices[language]

    def _inherit(self, target: Target) -> None:
        """What running it takes, through private uses too."""
        context, declaration = self.context, target.declaration
        uses = context.requirements.uses
        for used in (*uses(declaration), *uses(declaration.public), *target.layers):
            if used.kind in ("device", "package"):
                found = context.lookups.find(used)
                target.hardware = target.hardware.union(found.usage.devices)
                target.mpi = target.mpi or (used if used.kind == "package" and found.mpi else None)
            elif used.kind in TARGET_KINDS:
                other = context.target(used)
                if other.named_files:
                    target.named_files = [*dict.fromkeys([*target.named_files, *other.named_files])]
                target.hardware |= other.hardware
                target.mpi = target.mpi or other.mpi
                loaded = other.goals if other.linkage == "shared" else ()
                if loaded or other.shared_libraries:
                    target.shared_libraries = target.shared_libraries.union(
                        other.shared_libraries, loaded
                    )

    def _settle_empty(self, target: Target) -> None:
        declaration, uses = target.declaration, self.context.requirements.uses
        libraries = [
            self.context.target(used)
            for used in (*uses(declaration), *uses(declaration.public))
            if used.kind == "library"
        ]
        if declaration.kind == "executable":
            if all(library.linkage == "headers" for library in libraries):
                error = declaration.error(f"`{declaration}` has no source to compile", "sources")
                self.graph.unbuildable.append(error)
        elif "linkage" not in declaration.attributes or all(
            e.linkage != "object" for e in libraries
        ):
            target.linkage = "headers"
            suspicious_settings.check_header_only(self.graph.project, declaration)


def _lacks_place(error: RecipeError) -> bool:
    return error.diagnostics[0].span is None
