"""A package that has a recipe: a second configuration, of which only some libraries are planned."""

import hashlib
import os
import pathlib
import shlex
from collections.abc import Callable, Iterable, Sequence

from recipe_build.base.diagnostics import Note, RecipeError, shown_path, unknown_name
from recipe_build.base.files import is_within
from recipe_build.base.inputs import Inputs, Record
from recipe_build.base.variables import LANGUAGE_FLAGS, LINKER_FLAGS
from recipe_build.dependencies.recipe_usage import shared_libraries, usage_of
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.compilers.cuda import for_host
from recipe_build.host.model import Missing, Package, Subbuild, described
from recipe_build.language import schema
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.model.toolsets import is_mpi
from recipe_build.model.values import Value, text_of
from recipe_build.plan.install.exports import features_of
from recipe_build.plan.model import Target
from recipe_build.plan.planning import Planning
from recipe_build.state import choices, layout
from recipe_build.state.choices import Choices, Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.state.staleness import Generation

Choose = Callable[[Project], Sequence[specs.Target]]
Generate = Callable[[BuildFolder, Invocation, Choose], tuple[Planning, Generation]]


def generate_recipe(request: BuildRequest, generate: Generate) -> Package | Missing:
    spec, folder = request.spec, BuildFolder(request.source_dir, request.build_dir)
    if choices.load(folder.path(layout.CHOICES)).source_dir != request.source_dir:
        request.start_afresh()
    invocation = Invocation(
        _environment(request),
        request.source_dir,
        typed_options(spec),
        profile=_profile_name(request.profile),
        preset=Choices(ninja=request.ninja),  # So that it remembers nothing.
    )
    try:
        planning, generation = generate(folder, invocation, lambda its: _components(spec, its))
    except RecipeError as error:
        notes = [Note(f"in the package `{spec}`", spec.origin.span)]
        is_placed = error.diagnostics[0].span not in (None, spec.origin.span)
        raise error.at(spec.origin.span, notes if is_placed else ()) from None
    _depend_on(generation.inputs, request.lookups.machine.inputs)
    project = planning.project
    request.unbuildable.extend(planning.plan.unbuildable)
    request.asked.update(device.kind for device in project.named(specs.Device).values())
    packages = project.named(specs.Package).values()
    request.asked.update("mpi" if is_mpi(each) else each.name.lower() for each in packages)

    targets = [planning.target(each) for each in _components(spec, project)]
    for target in targets:
        if target.disabled:
            return Missing(f"its library `{target.name}` is disabled: {target.disabled}")
    usage = usage_of(planning, targets)
    mpi = next((planning.lookups.package(each.mpi).mpi for each in targets if each.mpi), None)
    return Package(
        usage,
        f"built from {shown_path(request.source_dir)}",
        project.header.version,
        request.source_dir,
        _features(spec, planning),
        described(planning.lookups.compilers_found()),
        mpi,
        components=[target.name for target in targets],
        subbuild=_subbuild(request, planning, targets, usage.link),
    )


def _profile_name(profile: specs.Profile) -> str:
    """A recipe's own `tsan` must not turn into the built-in one in a package that lacks it."""
    is_replaced = profile.name in schema.REPLACED_PROFILES and not schema.built_in_name(profile)
    return f"own-{profile}" if is_replaced else profile.name


def typed_options(spec: specs.Package) -> dict[str, str]:
    return {name: _as_typed(value) for name, value in spec.options.items() if value is not None}


def _as_typed(value: Value) -> str:
    return ",".join(map(text_of, value)) if isinstance(value, list) else text_of(value)


def _environment(request: BuildRequest) -> dict[str, str]:
    """The flags of the outer recipe's profile reach it as those of a user would."""
    environment = dict(request.lookups.machine.inputs.environment)
    added = {LINKER_FLAGS: request.profile_link_flags()}
    for language in ("c", "cxx", "cuda", "hip", "fortran"):
        own = request.profile_settings(language)
        added[LANGUAGE_FLAGS[language][0]] = [
            *(f"-D{define}" for define in own.defines),
            *(f"-I{folder}" for folder in own.includes),
            *(for_host(own.flags) if language == "cuda" else own.flags),
            *own.language_flags,
        ]
    for name, flags in added.items():
        if flags:
            environment[name] = f"{environment.get(name, '')} {shlex.join(flags)}".strip()
    return environment


def _depend_on(record: Record, inputs: Inputs) -> None:
    """Variables count as the outer project has them."""
    inputs.merge({**record, "variables": {}, "digests": {}})
    for name in record["variables"]:
        inputs.getenv(name)
    for name in record["digests"]:
        inputs.watch_variable(name)


def _components(spec: specs.Package, project: Project) -> list[specs.Library]:
    libraries = {n: each for n, each in project.targets.items() if isinstance(each, specs.Library)}
    has = f"its libraries are {', '.join(libraries) or 'none'}"
    chosen = []
    for written in spec.components:
        name = written if written in libraries else written.rpartition("::")[2]
        if name not in libraries:
            span = spec.components.place.span(written)
            raise unknown_name(f"`{spec}` has no library `{name}`", name, libraries, span, has)
        chosen.append(libraries[name])
    exported = (
        project.resolve(item) for export in _exports(spec, project) for item in export.targets
    )
    chosen = chosen or [each for each in exported if isinstance(each, specs.Library)]
    chosen = chosen or [libraries[n] for n in (spec.package_name, spec.name) if n in libraries][:1]
    if not chosen:
        message = f"`{spec}` has no export, and no library of that name"
        raise spec.error(message, help=f"name some in `components`: {has}")
    return list(dict.fromkeys(chosen))


def _exports(spec: specs.Package, project: Project) -> list[specs.Export]:
    """The one of the package's name, or else all."""
    exports = list(project.named(specs.Export).values())
    return [each for each in exports if each.name.lower() == spec.package_name.lower()] or exports


def _features(spec: specs.Package, planning: Planning) -> dict[str, Sequence[str]]:
    """As its export would have them."""
    layers = [layer for each in planning.plan.targets.values() for layer in each.layers]
    exports = _exports(spec, planning.project)
    return features_of(planning, layers, {k: v for e in exports for k, v in e.features.items()})


def _subbuild(
    request: BuildRequest, planning: Planning, targets: Sequence[Target], link: Iterable[str]
) -> Subbuild:
    plan = planning.plan
    shared = shared_libraries(planning, targets)
    made = set(map(plan.absolute, plan.outputs))
    files = list(dict.fromkeys(file for file in (*link, *shared.values()) if file in made))
    goals = [goal for target in plan.targets.values() for goal in target.goals]
    inner = [each for each in plan.subbuilds.values() if each.owner == plan.build_dir]
    goals += [f"{plan.located(each.build_dir)}/{layout.PACKAGE_STAMP}" for each in inner]
    digest = hashlib.sha256(os.fsencode(repr(plan.written_files)))
    for name in (layout.NINJA_FILE, layout.READS):
        digest.update(pathlib.Path(plan.build_dir, name).read_bytes())
    return Subbuild(
        request.owner,
        request.source_dir,
        request.build_dir,
        request.ninja,
        [*goals, *plan.loaded_copies],
        files,
        {name: file for name, file in shared.items() if is_within(file, plan.build_dir)},
        [each for each in plan.subbuilds.values() if each.owner != plan.build_dir],
        digest.hexdigest(),
        [folder for each in inner for folder in (each.source_dir, *each.inner_sources)],
    )
