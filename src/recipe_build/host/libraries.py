"""The folders of libraries, the files that link flags name, and the run paths that these need."""

import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.base.variables import LINKER_FLAGS
from recipe_build.host.machine import Machine

_SYSTEM_FOLDER = re.compile(r"(/usr)?/(include|lib(64)?)(/\w+-linux-\w+)?")
_TAKES_A_VALUE = ("-I", "-D", "-L", "-l", "-isystem")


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
    """Whether the compiler, the linker and the loader search a folder without being told."""
    return _SYSTEM_FOLDER.fullmatch(os.path.normpath(folder)) is not None


def beyond_system(folders: Iterable[str]) -> list[str]:
    """Without the compiler's own folders: naming /usr/include breaks `#include_next`."""
    return [f for f in dict.fromkeys(map(os.path.normpath, folders)) if not is_system_folder(f)]


def _is_shared(path: str) -> bool:
    return re.search(r"\.so(\.\d+)*$", path) is not None


def whole_library_flags(file: str) -> list[str]:
    """Link all of an archive, or keep a shared library, though nothing refers to it."""
    if _is_shared(file):
        return ["-Wl,--push-state,--no-as-needed", file, "-Wl,--pop-state"]
    return ["-Wl,--whole-archive", file, "-Wl,--no-whole-archive"]


def joined(flags: Iterable[str]) -> list[str]:
    """Flags in one word each: `-IDIR`, `-Wl,X` for `-Xlinker X`, and `-Wl,-rpath,DIR`."""
    words: list[str] = []
    for word in flags:
        if words and words[-1] in _TAKES_A_VALUE:
            word = words.pop() + word
        elif words[-1:] == ["-Xlinker"] and "," not in word:
            words.pop()
            word = f"-Wl,{word}"
        # Left in two words, a second run path would lose its first to pkgconf, as a repeat.
        if words[-1:] == ["-Wl,-rpath"] and word.startswith("-Wl,"):
            word = words.pop() + word.removeprefix("-Wl")
        words.append(word)
    return words


def find_library(
    machine: Machine, name: str, folders: Iterable[str], static: bool = False
) -> str | None:
    """The file that the linker would take for `-lNAME`."""
    suffixes = [".a"] if static else [".so", ".a"]
    files = [name[1:]] if name.startswith(":") else [f"lib{name}{suffix}" for suffix in suffixes]
    for folder in folders:
        for file in files:
            if machine.inputs.kind(path := os.path.join(folder, file)):
                return path
    return None


def default_folders(machine: Machine) -> list[str]:
    """Where the linker looks after the `-L` folders."""
    flags = joined((machine.getenv(LINKER_FLAGS) or "").split())
    return [
        *(flag[2:] for flag in flags if flag.startswith("-L/")),
        *machine.path_list("LIBRARY_PATH"),
        *library_folders("/usr"),
        *library_folders("/usr/local"),
    ]


def linked_files(machine: Machine, link: Sequence[str]) -> list[str]:
    """The libraries that link flags name, as far as they can be found. They are watched."""
    words = joined(link)
    folders = [word[2:] for word in words if word.startswith("-L")] + default_folders(machine)
    files, static = [], False
    for word in words:
        if word in ("-Wl,-Bstatic", "-Wl,-Bdynamic"):
            static = word == "-Wl,-Bstatic"
        elif word.startswith("-l"):
            files.append(find_library(machine, word[2:], folders, static))
        elif os.path.isabs(word) and machine.inputs.kind(word) in ("file", "program"):
            files.append(word)
    found = list(dict.fromkeys(os.path.normpath(path) for path in files if path))
    for path in found:
        machine.inputs.watch(path)
    return found


def run_paths(machine: Machine, link: Sequence[str], files: Sequence[str]) -> list[str]:
    # A `-L` folder with its own C++ runtime, as in conda, is where the linker takes that from.
    runtimes = [f"{flag[2:]}/libstdc++.so" for flag in link if flag.startswith("-L/")]
    stated = {part for flag in link if flag.startswith("-Wl,") for part in re.split("[,:=]", flag)}
    folders = [
        os.path.normpath(os.path.dirname(path))
        for path in [*files, *filter(machine.inputs.kind, runtimes)]
        if _is_shared(path) and not is_system_folder(os.path.dirname(os.path.realpath(path)))
    ]
    unstated = [folder for folder in beyond_system(folders) if folder not in stated]
    return [word for folder in unstated for word in _run_path_flags(folder)]


def library_flags(folders: Iterable[str], *libraries: str) -> list[str]:
    """Link with libraries from these folders, and load them from there."""
    own = beyond_system(folders)
    return [*(word for f in own for word in (f"-L{f}", *_run_path_flags(f))), *libraries]


def _run_path_flags(folder: str) -> list[str]:
    if os.path.basename(folder) == "stubs":  # Those stand in for a GPU's driver, in links only.
        return []
    if "," in folder:
        return ["-Xlinker", "-rpath", "-Xlinker", folder]
    return [f"-Wl,-rpath,{folder}"]
