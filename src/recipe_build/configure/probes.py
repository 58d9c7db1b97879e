"""Put a recipe's `probe` and `has_…` questions to the compiler."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from recipe_build.configure.lookups import Lookups
from recipe_build.host import probes
from recipe_build.host.model import Missing, Probe, ProbeRequest
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path, TargetName, Value
from recipe_build.plan.compiling.settings import WITH_SETTINGS, compile_settings, gathered, usages
from recipe_build.plan.linking.contents import library_word
from recipe_build.plan.requirements import Requirements


def declared_probe(lookups: Lookups, probe: Declaration) -> Probe:
    request = _request(lookups, probe)
    if isinstance(request, Missing):
        return Probe(False, None, request.reason)
    return probes.run_probe(lookups.machine, request)


def has(
    lookups: Lookups, what: str, name: str, language: str, uses: Sequence[Declaration | TargetName]
) -> bool:
    question = Declaration("probe", name)
    question.attributes = {"language": language, "uses": list(uses), "code": "", "link": True}
    request = _request(lookups, question)
    if isinstance(request, Missing):
        return False
    if what == "flag":
        return probes.has_flag(lookups.machine, name, language)
    if what == "header":
        return probes.has_header(lookups.machine, name, language, request.settings)
    link = request.link or ()
    return probes.has_function(lookups.machine, name, language, request.settings, link)


def _request(lookups: Lookups, probe: Declaration) -> ProbeRequest | Missing:
    get = probe.attributes.get
    language = get("language", "cxx")
    requirements = Requirements(lookups.project)
    layers = requirements.layers(requirements.uses(probe))
    for layer in layers:
        if layer.kind in ("device", "package") and isinstance(miss := lookups.find(layer), Missing):
            return Missing(f"{layer.kind} {layer}: {miss.reason}")

    def words(item: Value, block: Declaration, key: str) -> Sequence[str]:
        if type(item) is Path:
            return [item.absolute]
        if type(item) is Declaration and item.kind == "program":
            program = lookups.find(item)
            return [item.name if isinstance(program, Missing) else program.path]
        if block is probe:
            raise probe.error(f"a probe runs before `{item}` is built", key, item)
        return []

    blocks = [probe, *(layer for layer in layers if layer.kind in WITH_SETTINGS)]
    outside = usages(lookups, layers)
    settings = compile_settings(language, blocks, outside, words)
    # A probe's own flags are for the compiler that it names, also for Fortran or nvcc.
    own = tuple(gathered([probe], "flags", words))
    settings = evolve(
        settings,
        flags=settings.flags[: len(settings.flags) - len(own)],
        language_flags=(*settings.language_flags, *own),
    )
    libraries = [*gathered(blocks, "link_flags", words)]
    libraries += map(library_word, gathered(blocks, "libs", words))
    for usage in outside:
        libraries += [*(usage.fortran_link if language == "fortran" else ()), *usage.link]
    device = next((d for d in layers if d.attributes.get("kind") == language), None)
    device_request = lookups.device_request(device) if device else None
    if isinstance(device_request, Missing):
        return device_request
    return ProbeRequest(
        language,
        probe.attributes["code"],
        evolve(settings, arch=tuple(lookups.find(device).arch) if device else ()),
        tuple(gathered([probe], "compiler_launcher", words)),
        tuple(libraries) if get("link") else None,
        tuple(map(tuple, get("attempts") or [()])),
        get("timeout", 60),
        device_request,
    )
