"""Turn a project's targets into actions, in one pass with each after all that it needs."""

from __future__ import annotations

from collections.abc import Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.lookups import missing_error
from recipe_build.graph.project_graph import ALL_USES, Relation
from recipe_build.host.model import Missing
from recipe_build.model import specs
from recipe_build.model.log import Mistakes
from recipe_build.model.origin import Origin
from recipe_build.plan.commands import add_command, add_configure
from recipe_build.plan.compiling.compiles import DEVICE_LANGUAGES, Compiles, device_for
from recipe_build.plan.compiling.sources import sort_sources
from recipe_build.plan.linking.links import Links
from recipe_build.plan.model import Sources, Target
from recipe_build.plan.planning import Planning, missing_reason, sanitizers_of
from recipe_build.plan.run_inputs import add_run_inputs
from recipe_build.plan.subbuilds import add_subbuilds, mpi_behind


class Planner:
    def __init__(self, planning: Planning, ccache: Sequence[str]) -> None:
        self.planning = planning
        self._plan, self._graph = planning.plan, planning.graph
        self._compiles = Compiles(planning, ccache)
        self._links = Links(planning)
        self._profiles = planning.project.named(specs.Profile)
        self._undeclared_devices = {
            kind: specs.Device(name=kind, origin=Origin("device", kind))
            for kind in DEVICE_LANGUAGES
        }

    def add_targets(self, only: Sequence[specs.Target] | None = None) -> None:
        """With `only`, just those and what they need. Mistakes go to the project's log."""
        project, targets = self.planning.project, self._plan.targets
        outside: list[specs.Outside] = [*project.named(specs.Device).values()]
        outside += project.named(specs.Package).values()
        self.planning.lookups.prepare(filter(self._graph.is_used, outside))
        self.planning.lookups.find_switched_on()
        for profile in self._profiles.values():
            for used in self._graph.direct(profile, Relation.NEEDS):
                if isinstance(used, specs.Target):
                    advice = f"put it in `defaults target`, under `if profile == {profile}`"
                    raise profile.error(f"a profile can't use the target `{used}`", help=advice)
        for name, spec in project.targets.items():
            own = spec.profile if isinstance(spec, specs.Compiled) else None
            targets[name] = Target(spec, self._profiles[own] if own else project.profile)
        mistakes = Mistakes(project.log)
        wanted = set(self._graph.needs_first(only, Relation.NEEDS)) if only else None
        for group in self._graph.build_order():
            first, members = group[0], [targets[each.name] for each in group]
            if wanted is not None and first not in wanted:
                for member in members:
                    member.disabled = "the outer project doesn't use it"
                continue
            try:
                if len(members) == 1:
                    self.add(members[0])
                else:
                    self._add_circle(members)
            except RecipeError as error:
                has_place = error.diagnostics[0].span is not None
                if mistakes.enough_after(error if has_place else first.origin.locate(error)):
                    return
                for member in members:
                    member.disabled = "it has a mistake"
        self._compiles.reuse.share_objects()

    def add(self, target: Target, output: str | None = None) -> None:
        planning, spec = self.planning, target.spec
        needs = self._graph.direct(spec, Relation.NEEDS)
        if isinstance(spec, specs.Compiled):
            target.linkage = spec.linkage if isinstance(spec, specs.Library) else None
            needs += self._graph.direct(target.profile, Relation.NEEDS)
            target.disabled = spec.skip
        target.disabled = target.disabled or planning.why_disabled(needs)
        if target.disabled:
            return
        if isinstance(spec, specs.Command):
            add_command(planning, target, spec)
        elif isinstance(spec, specs.Configure):
            add_configure(planning, target, spec)
        else:
            sources = self._settle_sources(target, spec)
            if not target.disabled:
                self._add_compiled(target, sources, output)

    def _add_circle(self, members: Sequence[Target]) -> None:
        """Each needs all that the others do, so they are disabled together, and inherit alike."""
        needs: list[specs.Spec] = []
        for each in members:
            each.linkage, each.disabled = "static", each.compiled.skip
            needs += self._graph.direct(each.spec, Relation.NEEDS)
            needs += self._graph.direct(each.profile, Relation.NEEDS)
        reason = self.planning.why_disabled(needs)
        sources = [] if reason else [self._settle_sources(t, t.compiled) for t in members]
        if reason := reason or self.planning.why_disabled(each.spec for each in members):
            for each in members:
                each.disabled = each.disabled or reason
            return
        for each, its in zip(members, sources, strict=True):
            self._add_compiled(each, its)
        hardware = frozenset(device for each in members for device in each.hardware)
        loaded = frozenset(file for each in members for file in each.shared_libraries)
        opened = frozenset(file for each in members for file in each.run_inputs)
        named = [*dict.fromkeys(file for each in members for file in each.named_files)]
        mpi = next((each.mpi for each in members if each.mpi), None)
        for each in members:
            each.hardware, each.shared_libraries, each.run_inputs = hardware, loaded, opened
            each.named_files, each.mpi = named, each.mpi or mpi

    def _add_compiled(
        self, target: Target, sources: Sequence[Sources], output: str | None = None
    ) -> None:
        planning, spec = self.planning, target.compiled
        for source in spec.sources:
            planning.expect_file(source, spec.sources.place)
        self._inherit(target)
        count = sum([len(each.paths) for each in sources])
        inherited = len(target.shared_libraries) + len(target.named_files)
        planning.budget.spend(10 * count + 2 * len(target.layers) + inherited)
        self._compiles.add(target, sources)
        add_run_inputs(planning, target)
        if not sources and not target.link_inputs:
            self._settle_empty(target, spec)
        self._links.add(target, output)
        for block in filter(None, [spec, spec.public]):
            planning.lint.check_includes(block.compile.includes)
        if isinstance(spec, specs.Library) and target.linkage == "static":
            planning.lint.check_static(spec)

    def _settle_sources(self, target: Target, spec: specs.Compiled) -> list[Sources]:
        """Find its layers and sources, and disable it if a source's toolchain is missing."""
        planning, graph = self.planning, self._graph
        used = [*graph.direct(spec, Relation.USES), *graph.direct(target.profile, Relation.USES)]
        layers = graph.layers([spec, *used])
        named = [*graph.direct(spec, Relation.HOLDS), *graph.direct(spec, *ALL_USES)]
        if generators := [each for each in named if isinstance(each, specs.Generator)]:
            # Its own generated headers come before those of all that it uses.
            own = [layer for layer in layers[:1] if layer is spec.public]
            layers = list(dict.fromkeys([*own, *generators, *layers]))
        sources, linked = sort_sources(planning, spec, layers)
        for language in dict.fromkeys([each.language for each in sources]):
            if language in DEVICE_LANGUAGES:
                if not device_for(language, layers):
                    device = self._implied_device(language)
                    target.disabled = target.disabled or planning.why_disabled([device])
                    layers += [each for each in graph.layers([device]) if each not in layers]
            elif isinstance(compiler := planning.lookups.default_compiler(language), Missing):
                if language != "fortran":
                    raise missing_error(compiler.reason, compiler)
                target.disabled = missing_reason("Fortran", compiler)
            elif not target.disabled:
                target.disabled = planning.why_unserved(language, layers)
        target.layers = layers
        target.link_inputs = [self._plan.located(path) for path in linked]
        return sources

    def _implied_device(self, language: str) -> specs.Device:
        """A source in a device's language needs that device, even if `uses` doesn't say so."""
        declared = self.planning.project.named(specs.Device).values()
        return device_for(language, declared) or self._undeclared_devices[language]

    def _inherit(self, target: Target) -> None:
        """What running it takes, through private uses too."""
        lookups = self.planning.lookups
        target.sanitizers = sanitizers_of(target.profile)
        for used in (*self._graph.direct(target.spec, *ALL_USES), *target.layers):
            if isinstance(used, specs.Device | specs.Package):
                target.hardware = target.hardware.union(lookups.usage(used).devices)
                if isinstance(used, specs.Package) and lookups.package(used).mpi:
                    target.mpi = target.mpi or mpi_behind(self.planning, used)
                if isinstance(used, specs.Package):
                    target.shared_libraries |= add_subbuilds(self.planning, used)
            elif isinstance(used, specs.Target):
                other = self.planning.target(used)
                if other.named_files:
                    target.named_files = [*dict.fromkeys([*target.named_files, *other.named_files])]
                target.hardware |= other.hardware
                target.sanitizers |= other.sanitizers
                target.mpi = target.mpi or other.mpi
                loaded = other.goals if other.is_loaded else ()
                if loaded or other.shared_libraries:
                    target.shared_libraries = target.shared_libraries.union(
                        other.shared_libraries, loaded
                    )

    def _settle_empty(self, target: Target, spec: specs.Compiled) -> None:
        used = self.planning.libraries(self._graph.direct(spec, *ALL_USES))
        linkages = {library.linkage for library in used}
        if not isinstance(spec, specs.Library):
            if linkages <= {"headers"}:
                error = spec.error(f"`{spec}` has no source to compile", "sources")
                self._plan.unbuildable.append(error)
        elif not spec.states_linkage or "object" not in linkages:
            target.linkage = "headers"
            self.planning.lint.check_header_only(spec)
