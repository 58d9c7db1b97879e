"""Read from CMake's File API what a package's components give to their users."""

import os
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve

from recipe_build.base.diagnostics import shown_path
from recipe_build.dependencies.cmake.configuring import CMakeFolder
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.model import Compiler, DeviceRequest, Package, Subbuild, Usage, described
from recipe_build.host.packages.cmake.probe import fragment_words, replies, usage_of_probes

Json = dict[str, Any]
_UNBUILT = "\1"  # Before a path, so that it isn't sought and watched as an installed library is.


def exported_libraries(build_dir: str, libraries: Sequence[str]) -> list[str]:
    rules = [rule for folder in replies(build_dir, "directory-*") for rule in folder["installers"]]
    ids = [target["id"] for rule in rules for target in rule.get("exportTargets", ())]
    exported = {identifier.rpartition("::@")[0] for identifier in ids}
    return [name for name in libraries if name in exported]


def read_package(
    request: BuildRequest, folder: CMakeFolder, compilers: Iterable[Compiler], needs: list[Subbuild]
) -> Package:
    build_dir = request.build_dir
    by_id = {target["id"]: target for target in replies(build_dir, "target-*")}
    by_name = {target["name"]: target for target in by_id.values()}
    probes = [target for name, target in by_name.items() if name.startswith("recipe_probe_")]
    listed = (by_id.get(each["id"]) for each in probes[0].get("dependencies", ()))
    needed = [target for target in listed if target and not target.get("abstract")]
    shared = {
        pair[0]: pair[1] for each in needed if (pair := folder.answer(f"shared.{each['name']}"))
    }
    made = {*shared.values()}
    made.update(_in(build_dir, each["path"]) for t in needed for each in t.get("artifacts", ()))
    unbuilt = made.union(*(each.files for need in needs for each in need.with_needs))

    own = [
        _own_part(p, by_name[p["name"].replace("probe", "plain")], folder, build_dir, unbuilt)
        for p in probes
    ]
    usage = usage_of_probes(request.lookups.machine, own)
    usage = evolve(usage, link=[word.removeprefix(_UNBUILT) for word in usage.link])
    usage = _with_languages(request, usage, needed, folder.answer("separable"))
    mpi = request.mpi()
    has_mpi = mpi and "mpi" in folder.record.asked and _links_mpi(mpi, [*probes, *needed])
    features = {
        key.lower(): folder.answer(f"feature.{key}")
        for key in ("DEVICES", "ARCH", "OPTIONS", "TPLS")
    }
    return Package(
        usage,
        f"built from {shown_path(request.source_dir)}, with CMake",
        "".join(folder.answer("version")) or None,
        request.source_dir,
        {key: values for key, values in features.items() if values},
        described(compilers),
        mpi.mpi if mpi and has_mpi else None,
        components=folder.answer("used"),
        subbuild=Subbuild(
            request.owner,
            request.source_dir,
            build_dir,
            request.ninja,
            [target["name"] for target in needed],
            list(dict.fromkeys(f for f in (*usage.link, *shared.values()) if f in made)),
            shared,
            needs,
            f"{folder.record.settings} {sorted(folder.record.files.values())}",
        ),
    )


def _in(build_dir: str, path: str) -> str:
    return os.path.normpath(os.path.join(build_dir, path))


def _own_part(
    probe: Json, plain: Json, folder: CMakeFolder, build_dir: str, unbuilt: set[str]
) -> Json:
    """A probe without what it would also have if it used nothing."""

    def beyond(fragments: Json, usual: Json, key: str) -> list[str]:
        words = fragment_words(fragments.get(key, []))
        for word in fragment_words(usual.get(key, [])):
            if word in words and not word.startswith("-std="):
                words.remove(word)
        return words

    def as_fragments(words: Iterable[str]) -> list[Json]:
        return [{"fragment": shlex.join(words).replace("$", "$$")}]

    group, usual = probe["compileGroups"][0], plain["compileGroups"][0]
    passed_on = [each.removeprefix("-D") for each in folder.answer(f"defines.{group['language']}")]
    folders_own = {each["define"] for each in usual.get("defines", ())}.difference(passed_on)
    defines = [each for each in group.get("defines", ()) if each["define"] not in folders_own]
    flags = as_fragments(beyond(group, usual, "compileCommandFragments"))
    link = [
        _UNBUILT + path if (path := _in(build_dir, word)) in unbuilt else word
        for word in beyond(probe["link"], plain["link"], "commandFragments")
        if not word.startswith("-Wl,-rpath-link,")
    ]
    return {
        "compileGroups": [group | {"defines": defines, "compileCommandFragments": flags}],
        "link": {"commandFragments": as_fragments(link)},
    }


def _with_languages(
    request: BuildRequest, usage: Usage, needed: Sequence[Json], separable: Sequence[str]
) -> Usage:
    """What follows from the languages of its code."""

    def languages(targets: Iterable[Json]) -> set[str]:
        return {g["language"].lower() for each in targets for g in each.get("compileGroups", ())}

    inside = [each for each in needed if each["type"] in ("STATIC_LIBRARY", "OBJECT_LIBRARY")]
    if languages(inside) & {"cxx", "cuda", "hip"}:
        usage = evolve(usage, link_language="cxx")
    relocatable = languages(each for each in inside if each["name"] in separable)
    for kind in sorted(languages(needed) & {"cuda", "hip"}):
        usage = evolve(usage, devices=[*usage.devices, kind])
        device = request.device(kind)
        if device and device.compiler and kind in relocatable:
            its = DeviceRequest(kind, kind, device.arch, device.backend, device.compiler.path)
            usage = evolve(usage, relocatable_for=[*usage.relocatable_for, its])
    return usage


def _links_mpi(mpi: Package, targets: Iterable[Json]) -> bool:
    if not mpi.usage.link_inputs:  # It is built into the compiler.
        return True
    links = (target.get("link", {}) for target in targets)
    fragments = [each for link in links for each in link.get("commandFragments", ())]
    linked = set(map(os.path.realpath, fragment_words(fragments)))
    return not linked.isdisjoint(map(os.path.realpath, mpi.usage.link_inputs))
