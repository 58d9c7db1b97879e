"""Turning other tools' flags into a `Usage`, and adding several up."""

import re
from collections.abc import Iterable, Sequence

from recipe_build.host.libraries import (
    beyond_system,
    is_system_folder,
    joined,
    linked_files,
    run_paths,
)
from recipe_build.host.machine import Machine
from recipe_build.host.model import Usage


def usage_from_flags(machine: Machine, compiling: Iterable[str], linking: Iterable[str]) -> Usage:
    includes, defines, flags, for_cxx = [], [], [], []
    standards: dict[str, int] = {}
    openmp = False
    for flag in joined(compiling):
        if match := re.fullmatch(r"(?:-I|-isystem)(.+)", flag):
            includes.append(match[1])
        elif flag.startswith("-D"):
            defines.append(flag[2:])
        elif match := re.fullmatch(r"-std=(?:c|gnu)(\+\+)?(\d\d)", flag):
            standards["cxx" if match[1] else "c"] = int(match[2])
        elif re.match(r"-std=(c|gnu)\+\+|-stdlib=", flag):
            for_cxx.append(flag)
        elif flag == "-fopenmp":
            openmp = True
        else:
            flags.append(flag)
    link = [f for f in joined(linking) if not (f.startswith("-L") and is_system_folder(f[2:]))]
    files = linked_files(machine, link)
    return Usage(
        includes=tuple(beyond_system(includes)),
        defines=tuple(dict.fromkeys(defines)),
        flags=tuple(flags),
        language_flags={"cxx": tuple(for_cxx)} if for_cxx else {},
        link=(*link, *run_paths(machine, link, files)),
        link_inputs=tuple(files),
        c_std=standards.get("c"),
        cxx_std=standards.get("cxx"),
        openmp=openmp,
    )


def newest_standard(years: Iterable[int | None]) -> int | None:
    """Of two-digit years, in which 98 comes before 11."""
    return max(filter(None, years), key=lambda year: (year + 20) % 100, default=None)


def merged(usages: Sequence[Usage]) -> Usage:
    """What several packages give together. They are linked in this order."""

    def union(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for items in lists for item in items))

    def chained(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return tuple(item for items in dict.fromkeys(map(tuple, lists)) for item in items)

    languages = union([*usage.language_flags] for usage in usages)
    return Usage(
        includes=union(usage.includes for usage in usages),
        defines=union(usage.defines for usage in usages),
        flags=chained(usage.flags for usage in usages),
        language_flags={
            language: chained(usage.language_flags.get(language, ()) for usage in usages)
            for language in languages
        },
        link=tuple(flag for usage in usages for flag in usage.link),
        whole_libraries=union(usage.whole_libraries for usage in usages),
        fortran_link=chained(usage.fortran_link for usage in usages),
        c_std=newest_standard(usage.c_std for usage in usages),
        cxx_std=newest_standard(usage.cxx_std for usage in usages),
        extensions=any(usage.extensions for usage in usages) or None,
        link_language=min(filter(None, (usage.link_language for usage in usages)), default=None),
        devices=union(usage.devices for usage in usages),
        openmp=any(usage.openmp for usage in usages),
        link_inputs=union(usage.link_inputs for usage in usages),
        relocatable_for=tuple(device for usage in usages for device in usage.relocatable_for),
        offloads=tuple(dict.fromkeys(each for usage in usages for each in usage.offloads)),
        lacking={key: missing for usage in usages for key, missing in usage.lacking.items()},
    )
