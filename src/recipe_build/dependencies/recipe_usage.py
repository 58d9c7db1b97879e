"""What some libraries of a planned recipe give to users outside it. Paths are absolute."""

import os
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.configure.settings import gathered
from recipe_build.graph.project_graph import ALL_USES
from recipe_build.host.model import LinkSettings, Missing, Usage
from recipe_build.host.usage import merged
from recipe_build.model import specs
from recipe_build.plan.linking.contents import outside_libraries, providers_in
from recipe_build.plan.linking.flags import carried_flags
from recipe_build.plan.model import Compilation, Target
from recipe_build.plan.planning import Planning
from recipe_build.state.layout import generated_folder


def usage_of(planning: Planning, targets: Sequence[Target]) -> Usage:
    roots = [target.spec for target in targets]
    order = planning.graph.link_order(roots)
    libraries = planning.libraries(order)
    # A source's language may bring a device that `uses` doesn't name.
    implied = (layer for each in libraries if not each.is_loaded for layer in each.layers)
    order += dict.fromkeys(e for e in implied if isinstance(e, specs.Device) and e not in order)
    modules = [
        planning.plan.absolute(each.module_folder) for each in libraries if each.module_folder
    ]
    parts = [*_for_compiles(planning, targets), Usage(includes=modules)]
    usage = merged([*parts, _for_links(planning, order)])
    return evolve(usage, devices=sorted({kind for each in targets for kind in each.hardware}))


def shared_libraries(planning: Planning, targets: Sequence[Target]) -> dict[str, str]:
    """The real file of each that they load, or are, by its soname."""
    plan = planning.plan
    loaded = {file for each in targets for file in (*each.shared_libraries, *each.goals)}
    found = {os.path.basename(c): file for c, file in plan.loaded_copies.items() if c in loaded}
    for each in plan.targets.values():
        if each.linkage == "shared" and not loaded.isdisjoint(each.goals):
            soname = each.symlinks[0] if len(each.symlinks) == 2 else each.files[0]
            found[os.path.basename(soname)] = plan.absolute(each.files[0])
    return found


def _for_compiles(planning: Planning, targets: Sequence[Target]) -> Iterator[Usage]:
    def words(items: specs.Items[specs.Argument] | None) -> list[str]:
        return gathered([items], planning.absolute_words)

    for layer in planning.graph.layers([target.spec for target in targets]):
        if isinstance(layer, specs.Generator):
            yield Usage(includes=[planning.plan.absolute(generated_folder(layer.name))])
        if isinstance(layer, specs.Public | specs.Device):
            stated = layer.compile
            yield Usage(
                includes=words(stated.includes),
                defines=stated.defines,
                flags=words(stated.flags),
                language_flags={each: words(stated.flags_for(each)) for each in specs.LANGUAGES},
                c_std=stated.c_std,
                cxx_std=stated.cxx_std,
                extensions=stated.extensions,
            )
        if isinstance(layer, specs.Device | specs.Package):
            yield evolve(planning.lookups.usage(layer), link=(), fortran_link=())
    # Headers are written in the library's own standard, as an export also assumes.
    for stated in (target.compiled.compile for target in targets):
        yield Usage(c_std=stated.c_std, cxx_std=stated.cxx_std)


def _for_links(planning: Planning, order: Sequence[specs.Spec]) -> Usage:
    plan, lookups = planning.plan, planning.lookups
    libraries = [each for each in planning.libraries(order) if each.linkage != "module"]
    inside = [each for each in libraries if not each.is_loaded]
    compilations = [compilation for each in inside for compilation in each.compilations]
    taken_in = {
        spec
        for each in libraries
        if each.linkage in ("static", "shared")
        for spec in planning.graph.direct(each.spec, *ALL_USES)
    }
    files = [
        file
        for each in libraries
        if each.linkage != "object" or each.spec not in taken_in
        for file in each.files
    ]
    files += [file for each in inside for file in each.link_inputs if not file.endswith(".o")]
    blocks = [each.compiled.public for each in libraries]
    stated = [
        block.link.link_flags
        for block in (*blocks, *order)
        if isinstance(block, specs.Public | specs.Device)
    ]
    link = [*map(plan.absolute, dict.fromkeys(files))]
    if any(each.spec in planning.graph.static_circles for each in libraries):
        link = ["-Wl,--start-group", *link, "-Wl,--end-group"]
    whole = [plan.absolute(file) for each in libraries if each.is_whole for file in each.files]
    link += outside_libraries(planning, providers_in(planning, order), compilations)
    link += [*gathered(stated, planning.absolute_words), *carried_flags(compilations)]
    link += _runtimes(planning, compilations)
    outside = lookups.usages(order)
    languages = {each.compiler.language for each in compilations} - {"c", "fortran"}
    is_cxx = languages or any(usage.link_language == "cxx" for usage in outside)
    separable = {each.compiler.language for each in compilations if each.settings.separable}
    devices = [each for each in order if isinstance(each, specs.Device) and each.kind in separable]
    requests = [
        each for each in map(lookups.device_request, devices) if not isinstance(each, Missing)
    ]
    return Usage(
        link=link,
        whole_libraries=[*whole, *(file for usage in outside for file in usage.whole_libraries)],
        fortran_link=[word for usage in outside for word in usage.fortran_link],
        link_language="cxx" if is_cxx else None,
        link_inputs=[file for usage in outside for file in usage.link_inputs],
        offloads=[each for usage in outside for each in usage.offloads],
        relocatable_for=[*requests, *(each for usage in outside for each in usage.relocatable_for)],
    )


def _runtimes(planning: Planning, compilations: Sequence[Compilation]) -> list[str]:
    """What the objects need in a link that a C compiler runs."""
    plain = planning.lookups.default_compiler("c")
    if isinstance(plain, Missing):
        return []
    words = []
    for compiler, openmp, separable in dict.fromkeys(
        (each.compiler, each.settings.openmp, each.settings.separable) for each in compilations
    ):
        usual = compiler.link_command(LinkSettings())
        words += [f for f in compiler.link_command(LinkSettings(openmp=openmp)) if f not in usual]
        words += compiler.openmp_runtime(plain) if openmp else ()
        words += compiler.runtime_libraries(plain, LinkSettings(separable=separable))
    return words
