"""Packages described by the names of their headers and libraries."""

import os
from collections.abc import Sequence

from recipe_build.host.libraries import default_folders, find_library, library_folders, multiarch
from recipe_build.host.model import CompileSettings, Package, ProbeRequest
from recipe_build.host.packages.search import Search, Tier
from recipe_build.host.probes import run_probe
from recipe_build.host.usage import usage_from_flags


def find_files(
    search: Search, tier: Tier, headers: Sequence[str], libs: Sequence[str]
) -> Package | None:
    """The first prefix that has all the headers and the first library, which is the package's own.

    The other libraries, such as `m`, may also come from the system.
    """
    machine = search.machine
    lacking: dict[str, list[str]] = {}
    for prefix in tier.prefixes:
        direct = [prefix] if tier.kind == "named" else []
        places = [f"{prefix}/include", f"{prefix}/include/{multiarch()}", *direct]
        includes = {
            header: next((f for f in places if machine.inputs.kind(f"{f}/{header}")), None)
            for header in headers
        }
        own = [*library_folders(prefix), *direct]
        files = {
            lib: _library(search, lib, own + (default_folders(machine) if index else []))
            for index, lib in enumerate(libs)
        }
        absent = [header for header, folder in includes.items() if folder is None]
        absent += [f"the library {lib}" for lib, file in files.items() if file is None]
        if absent:
            lacking.setdefault(absent[0], []).append(prefix)
        elif search.accepts(prefix, None):
            folders = dict.fromkeys(os.path.dirname(file) for file in files.values() if file)
            link = [*(f"-L{folder}" for folder in folders), *map(_link_flag, libs)]
            usage = usage_from_flags(machine, [f"-I{f}" for f in includes.values()], link)
            return Package(usage, f"files in {prefix}", None, prefix)
    for what, prefixes in lacking.items():
        search.note_absent(what, prefixes)
    return _in_compiler_paths(search, headers, libs) if tier.kind == "system" else None


def advice_for_bare_files(search: Search) -> str | None:
    """How to declare a library that is installed with no description, as METIS often is."""
    if search.has_candidates:
        return None
    machine, name = search.machine, search.request.name.lower()
    for prefix in (prefix for tier in search.tiers() for prefix in tier.prefixes):
        if library := find_library(machine, name, library_folders(prefix)):
            header = machine.inputs.kind(f"{prefix}/include/{name}.h")
            headers = f'headers = ["{name}.h"], ' if header else ""
            return f'{library} has no description; write `{headers}libs = ["{name}"]`'
    return None


def _link_flag(lib: str) -> str:
    return lib if os.sep in lib or lib.startswith("-l") else f"-l{lib}"


def _library(search: Search, lib: str, folders: Sequence[str]) -> str | None:
    if os.sep in lib:
        return lib if search.machine.inputs.kind(lib) else None
    return find_library(search.machine, _link_flag(lib)[2:], folders)


def _in_compiler_paths(
    search: Search, headers: Sequence[str], libs: Sequence[str]
) -> Package | None:
    """Environment modules and compilers have folders of their own, such as those in CPATH."""
    link = tuple(map(_link_flag, libs))
    # `__has_include` doesn't compile the header, which may be for another language.
    tests = "".join(f"#if !__has_include(<{header}>)\n#error\n#endif\n" for header in headers)
    request = ProbeRequest("c", tests + "int main(void) { return 0; }", CompileSettings(), (), link)
    place = "the compiler's own folders"
    if not run_probe(search.machine, request).ok:
        search.note_absent(", ".join([*headers, *link]), [place])
    elif search.accepts(place, None):
        return Package(usage_from_flags(search.machine, (), link), f"files in {place}")
    return None
