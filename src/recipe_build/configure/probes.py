"""Put a recipe's `probe` and `has_…` questions to the compiler."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.lookups import Lookups
from recipe_build.configure.settings import LinkBlock, compile_settings, gathered, library_word
from recipe_build.graph.project_graph import Layer, ProjectGraph, Relation, passed_on
from recipe_build.host import probes
from recipe_build.host.model import Missing, Probe, ProbeRequest
from recipe_build.model import specs
from recipe_build.model.origin import Origin, Place
from recipe_build.model.project import Project
from recipe_build.model.values import Declared, Path, Spliced


def declared_probe(lookups: Lookups, probe: specs.Probe) -> Probe:
    try:
        request = _request(lookups, probe)
        if isinstance(request, Missing):
            return Probe(False, None, request.reason)
        return probes.run_probe(lookups.machine, request)
    except RecipeError as error:
        raise probe.origin.locate(error) from None


def has(
    lookups: Lookups, what: str, name: str, language: str, uses: Sequence[specs.Reference]
) -> bool:
    question = specs.Probe(
        name=name,
        origin=Origin("probe", name),
        language=language,
        code="",
        uses=specs.Items(uses),
        link=True,
    )
    request = _request(lookups, question)
    if isinstance(request, Missing):
        return False
    if what == "flag":
        return probes.has_flag(lookups.machine, name, language)
    if what == "header":
        return probes.has_header(lookups.machine, name, language, request.settings)
    link = request.link or ()
    return probes.has_function(lookups.machine, name, language, request.settings, link)


def _layers(project: Project, probe: specs.Probe) -> list[Layer]:
    """The project's graph isn't there yet, so this makes the part that the probe reaches."""
    used = [project.resolve(reference) for reference in probe.uses]
    graph = ProjectGraph(project, used)
    for each in graph.needs_first(used, Relation.PASSES_ON):
        for reference in passed_on(each):
            project.resolve(reference)  # Refuses what is declared only later.
    return graph.layers(used)


def _request(lookups: Lookups, probe: specs.Probe) -> ProbeRequest | Missing:
    language, layers = probe.language, _layers(lookups.project, probe)
    for layer in layers:
        if isinstance(layer, specs.Package) and lookups.is_built(layer):
            advice = f"with `-D {layer}=installed` it could use this machine's"
            raise RecipeError(f"a probe runs before the package `{layer}` is built", help=advice)
        if isinstance(layer, specs.Outside) and isinstance(miss := lookups.find(layer), Missing):
            return Missing(f"{layer.keyword} {layer}: {miss.reason}")

    def words(item: specs.File | Spliced, place: Place) -> Sequence[str]:
        if isinstance(item, Path):
            return [item.absolute]
        named = lookups.project.find(item) if isinstance(item, Declared) else None
        if isinstance(named, specs.Program):
            is_missing = isinstance(lookups.find(named), Missing)
            return [named.name if is_missing else lookups.program(named).path]
        if place.origin is probe.origin:
            raise place.error(f"a probe runs before `{item}` is built", item)
        return []

    blocks = [layer for layer in layers if isinstance(layer, LinkBlock)]
    outside = lookups.usages(layers)
    if lacking := next((u.lacking[language] for u in outside if language in u.lacking), None):
        return lacking
    settings = compile_settings(language, blocks, outside, words)
    # A probe's own flags are for the compiler that it names, also for Fortran or nvcc.
    flags = (*settings.language_flags, *gathered([probe.flags], words))
    libraries = gathered((block.link.link_flags for block in blocks), words)
    libraries += map(library_word, gathered((block.link.libs for block in blocks), words))
    for usage in outside:
        libraries += [*(usage.fortran_link if language == "fortran" else ()), *usage.link]
    device = next((d for d in layers if isinstance(d, specs.Device) and d.kind == language), None)
    device_request = lookups.device_request(device) if device else None
    if isinstance(device_request, Missing):
        return device_request
    arch = tuple(lookups.device(device).arch) if device else ()
    return ProbeRequest(
        language,
        probe.code,
        evolve(settings, language_flags=flags, arch=arch),
        tuple(gathered([probe.compiler_launcher], words)),
        tuple(libraries) if probe.link or probe.execute else None,
        tuple(map(tuple, probe.attempts or [()])),
        probe.timeout,
        device_request,
        probe.execute,
    )
