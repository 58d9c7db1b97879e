"""Packages that have a CMake config file or Find module: where they are. CMake reads them."""

import os
import re
from collections.abc import Iterable, Iterator

from recipe_build.base.files import is_within
from recipe_build.host.libraries import library_folders, multiarch
from recipe_build.host.machine import Machine
from recipe_build.host.model import Package
from recipe_build.host.packages.cmake.probe import ask_cmake
from recipe_build.host.packages.search import Search, Tier


def find_with_cmake(search: Search, tier: Tier) -> Package | None:
    machine, name = search.machine, search.request.name
    cmake = machine.which(machine.getenv("CMAKE") or "cmake")
    configs = dict.fromkeys(c for prefix in tier.prefixes for c in _configs(search, tier, prefix))
    if not configs:
        search.note_absent(f"{name}Config.cmake", tier.prefixes)
    if cmake is None:
        for place in [file for _, file in configs] or [f"Find{name}.cmake"]:
            search.note(place, "it takes cmake to read it, which is not installed")
        return None
    for spelling, file in configs:
        if package := ask_cmake(search, cmake, spelling, file):
            return package
    return _with_module(search, tier, cmake)


def _with_module(search: Search, tier: Tier, cmake: str) -> Package | None:
    name = search.request.name
    # Reading these folders also makes the look-up depend on them.
    entries = [
        entry.lower()
        for prefix in tier.prefixes
        for folder in [
            f"{prefix}/include",
            f"{prefix}/include/{multiarch()}",
            *library_folders(prefix),
        ]
        for entry in search.entries(folder)
    ]
    if tier.kind == "environment" and not any(name.lower() in entry for entry in entries):
        return None  # Spare a run of CMake: the last tier's searches these prefixes too.
    module = _modules(search.machine, cmake).get(name.lower())
    if module is None:
        search.note(f"Find{name}.cmake", "not among CMake's modules")
        return None
    package = ask_cmake(search, cmake, module, None)
    if package and tier.kind != "system":
        used = [*package.usage.includes, *package.usage.link_inputs]
        if not any(is_within(path, prefix) for path in used for prefix in tier.prefixes):
            search.note(f"Find{module}.cmake", f"finds nothing in {', '.join(tier.prefixes)}")
            return None
    return package


def _configs(search: Search, tier: Tier, prefix: str) -> Iterator[tuple[str, str]]:
    """The name that CMake must be asked for, and the file, in `find_package`'s places."""
    name = search.request.name.lower()

    def newest_first(paths: Iterable[str]) -> list[str]:
        return sorted(paths, key=lambda path: [*map(int, re.findall(r"\d+", path))], reverse=True)

    def named_like(folder: str) -> list[str]:
        entries = search.entries(folder)
        if folder.endswith("/cmake"):
            search.seen.update(entry.partition("-")[0] for entry in entries)
        return newest_first(f"{folder}/{e}" for e in entries if e.lower().startswith(name))

    # A system prefix may be a home folder, whose list of entries changes all day.
    roots = [prefix] if tier.kind == "system" else [prefix, *named_like(prefix)]
    folders = []
    for root in [] if tier.kind == "system" else roots:
        folders += [root, f"{root}/cmake", f"{root}/CMake"]
        folders += [*named_like(f"{root}/cmake"), *named_like(f"{root}/CMake")]
    for base in [f for root in roots for f in (*library_folders(root), f"{root}/share")]:
        folders += named_like(f"{base}/cmake")
        folders += [f + below for f in named_like(base) for below in ("", "/cmake", "/CMake")]
        for own in named_like(f"{base}/cps"):
            folders += [own, *newest_first(f"{own}/{entry}" for entry in search.entries(own))]
        folders.append(f"{base}/cps")
    for folder in folders:
        for entry in search.entries(folder):
            if entry.lower() in (f"{name}config.cmake", f"{name}.cps"):
                yield entry[: len(name)], f"{folder}/{entry}"
            elif entry == f"{name}-config.cmake":
                spelt = os.path.basename(folder)[: len(name)]
                yield spelt if spelt.lower() == name else search.request.name, f"{folder}/{entry}"


def _modules(machine: Machine, cmake: str) -> dict[str, str]:
    """The names that CMake has Find modules for, by their lower case."""

    def look_up() -> dict[str, str]:
        machine.inputs.watch(cmake)
        listing = machine.run([cmake, "--help-module-list"]).stdout
        return {name.lower(): name for name in re.findall(r"^Find(\S+)", listing, re.MULTILINE)}

    return machine.cached(("cmake modules", cmake), look_up)
