"""Turning other tools' flags into a `Usage`, and finding the library files that they name."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.host.context import Context
from recipe_build.host.model import Usage

SHARED_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
_TAKES_A_VALUE = ("-I", "-D", "-L", "-l", "-isystem")


@functools.cache
def multiarch() -> str:
    """Debian's name for this architecture's library folders."""
    machine = os.uname().machine
    return {"ppc64le": "powerpc64le"}.get(machine, machine) + "-linux-gnu"


def library_folders(prefix: str) -> list[str]:
    return [os.path.join(prefix, name) for name in (f"lib/{multiarch()}", "lib64", "lib")]


def prefix_of(file: str) -> str:
    """The prefix that an installed file belongs to."""
    match = re.match(r"(.*)/(lib|lib64|share|include)/", file)
    return (match[1] or "/") if match else os.path.dirname(file)


def is_system_folder(folder: str) -> bool:
    """Whether the linker and the loader search a folder without being told."""
    return os.path.normpath(folder) in (*library_folders("/usr"), *library_folders("/"))


def is_shared(path: str) -> bool:
    return re.search(r"\.(so(\.\d+)*|dylib)$", path) is not None


def joined(flags: Iterable[str]) -> Iterator[str]:
    """Flags with `-I DIR` as `-IDIR`, and `-Xlinker X` as `-Wl,X`."""
    words = iter(flags)
    for word in words:
        if word in _TAKES_A_VALUE:
            yield word + next(words, "")
        elif word == "-Xlinker":
            value = next(words, "")
            yield from [word, value] if "," in value else [f"-Wl,{value}"]
        else:
            yield word


def usage_from_flags(context: Context, compiling: Iterable[str], linking: Iterable[str]) -> Usage:
    includes, defines, flags, for_cxx = [], [], [], []
    standards: dict[str, int] = {}
    openmp = False
    for flag in joined(compiling):
        if match := re.fullmatch(r"(?:-I|-isystem)(.+)", flag):
            includes.append(os.path.normpath(match[1]))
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
    files = linked_files(context, link)
    standard = ("/usr/include", f"/usr/include/{multiarch()}")
    return Usage(
        # `-isystem /usr/include` breaks the C++ library's `#include_next`.
        includes=tuple(folder for folder in dict.fromkeys(includes) if folder not in standard),
        defines=tuple(dict.fromkeys(defines)),
        flags=tuple(flags),
        language_flags={"cxx": tuple(for_cxx)} if for_cxx else {},
        link=(*link, *_run_paths(context, link, files)),
        link_inputs=tuple(files),
        c_std=standards.get("c"),
        cxx_std=standards.get("cxx"),
        openmp=openmp,
    )


def find_library(
    context: Context, name: str, folders: Iterable[str], static: bool = False
) -> str | None:
    """The file that the linker would take for `-lNAME`."""
    suffixes = [".a"] if static else [SHARED_SUFFIX, ".a"]
    files = [name[1:]] if name.startswith(":") else [f"lib{name}{suffix}" for suffix in suffixes]
    for folder in folders:
        for file in files:
            if context.inputs.kind(path := os.path.join(folder, file)):
                return path
    return None


def default_folders(context: Context) -> list[str]:
    """Where the linker looks after the `-L` folders."""
    flags = joined((context.getenv("LDFLAGS") or "").split())
    return [
        *(flag[2:] for flag in flags if flag.startswith("-L/")),
        *context.path_list("LIBRARY_PATH"),
        *library_folders("/usr"),
        *library_folders("/usr/local"),
    ]


def linked_files(context: Context, link: Sequence[str]) -> list[str]:
    """The libraries that link flags name, as far as they can be found. They are watched."""
    words = list(joined(link))
    folders = [word[2:] for word in words if word.startswith("-L")] + default_folders(context)
    files, static = [], False
    for word in words:
        if word in ("-Wl,-Bstatic", "-Wl,-Bdynamic"):
            static = word == "-Wl,-Bstatic"
        elif word.startswith("-l"):
            files.append(find_library(context, word[2:], folders, static))
        elif os.path.isabs(word) and context.inputs.kind(word) in ("file", "program"):
            files.append(word)
    found = list(dict.fromkeys(os.path.normpath(path) for path in files if path))
    for path in found:
        context.inputs.watch(path)
    return found


def _run_paths(context: Context, link: Sequence[str], files: Sequence[str]) -> list[str]:
    # A `-L` folder with its own C++ runtime, as in conda, is where the linker takes that from.
    runtimes = [f"{flag[2:]}/libstdc++.so" for flag in link if flag.startswith("-L/")]
    stated = {part for flag in link if flag.startswith("-Wl,") for part in re.split("[,:=]", flag)}
    folders = [
        os.path.normpath(os.path.dirname(path))
        for path in [*files, *filter(context.inputs.kind, runtimes)]
        if is_shared(path) and not is_system_folder(os.path.dirname(os.path.realpath(path)))
    ]
    return [
        word
        for folder in dict.fromkeys(folders)
        if folder not in stated and not _never_a_run_path(folder)
        for word in run_path_flags(folder)
    ]


def _never_a_run_path(folder: str) -> bool:
    return is_system_folder(folder) or os.path.basename(folder) == "stubs"


def run_path_flags(folder: str) -> list[str]:
    if "," in folder:
        return ["-Xlinker", "-rpath", "-Xlinker", folder]
    return [f"-Wl,-rpath,{folder}"]


def merged(usages: Sequence[Usage]) -> Usage:
    """What several packages give together. They are linked in this order."""

    def union(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for items in lists for item in items))

    def chained(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return tuple(item for items in dict.fromkeys(map(tuple, lists)) for item in items)

    def newest(standards: Iterable[int | None]) -> int | None:
        return max(filter(None, standards), key=lambda year: (year + 20) % 100, default=None)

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
        fortran_link=chained(usage.fortran_link for usage in usages),
        c_std=newest(usage.c_std for usage in usages),
        cxx_std=newest(usage.cxx_std for usage in usages),
        extensions=any(usage.extensions for usage in usages) or None,
        link_language=min(filter(None, (usage.link_language for usage in usages)), default=None),
        devices=union(usage.devices for usage in usages),
        openmp=any(usage.openmp for usage in usages),
        link_inputs=union(usage.link_inputs for usage in usages),
        relocatable_for=tuple(device for usage in usages for device in usage.relocatable_for),
    )
