"""What a compiler wrapper may read to choose its compiler and flags.

Running it on every command would be slow, so its own text is searched for the names of variables,
files and other programs. Finding too much costs a look-up, and never a rebuild.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator

from recipe_build.host.machine import Machine

# Loading any environment module, Spack package or conda environment changes one of these.
MODULE_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "LOADEDMODULES")
_SET_BY_SHELLS = frozenset(["PWD", "OLDPWD", "SHLVL"])
_READ_BY_CCACHE = "$CCACHE_COMPILER $CCACHE_CC $CCACHE_PATH"
_COMPILER_NAME = re.compile(r"cc|CC|\+\+|cxx|clang|fort|f90|ftn|mpi(?!le)")
_SYSTEM = re.compile(r"(/usr)?/(s?bin|lib\w*|include|etc|var/(?!tmp)\w+|run|dev|proc|sys)/")
_LIBRARY = re.compile(r"\.(a|o|so[.\d]*)$")
_MOST_FILES = 100
_LARGEST_WRAPPER = 4_000_000


def is_ccache(path: str) -> bool:
    """Or sccache. Also for a link to it, which runs the next program of the link's name."""
    return os.path.basename(os.path.realpath(path)) in ("ccache", "sccache")


def files_behind(machine: Machine, wrappers: Iterable[str], compilers: Iterable[str]) -> list[str]:
    """The wrappers, and the files that they name in turn, up to the real `compilers`.

    The variables that they name are recorded.
    """
    for name in MODULE_VARIABLES:
        machine.inputs.watch_variable(name)
    files = list(dict.fromkeys(wrappers))
    real_compilers = set(map(os.path.realpath, compilers))
    entries_of = functools.cache(_entries_of)  # Each wrapper is matched against all of the PATH.
    for path in files:
        name, real = os.path.basename(path), os.path.realpath(path)
        if real in real_compilers or len(files) > _MOST_FILES:
            continue
        named = [f"{os.path.dirname(real)}/../share/openmpi/{name}-wrapper-data.txt"]
        # Many wrappers stand before a program of their own name.
        named += _paths(machine, f"{name}\n{_text_of(path)}", path, entries_of)
        found = [each for each in map(os.path.normpath, named) if _is_of_interest(machine, each)]
        files += [each for each in dict.fromkeys(found) if each not in files]
    return files


def _is_of_interest(machine: Machine, path: str) -> bool:
    """Of the system's own files, only compilers and the scripts that a wrapper may source are."""
    name = os.path.basename(path)
    if _SYSTEM.match(path) and not _COMPILER_NAME.search(name) and not name.endswith(".sh"):
        return False
    return not _LIBRARY.search(name) and machine.inputs.kind(path) != "" and os.path.isfile(path)


def _text_of(path: str) -> str:
    """A script without its comments, or the one-word strings of a program that a site made."""
    if is_ccache(path):
        return _READ_BY_CCACHE
    data = b""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        data = file.read() if os.path.getsize(path) <= _LARGEST_WRAPPER else b""
    if b"\0" not in data:
        return re.sub(r"(?m)^\s*#.*", "", os.fsdecode(data))
    strings = [] if _SYSTEM.match(path) else re.findall(rb"(?<=\0)[\w/.+-]{2,}(?=\0)", data)
    return os.fsdecode(b"\n".join(strings))


def _paths(
    machine: Machine, text: str, origin: str, entries_of: Callable[[str], list[str]]
) -> Iterator[str]:
    """The files that the words of a text, and the values of its variables, could mean."""
    text = text.replace("~/", "$HOME/")
    names = set(re.findall(r"\$\{?([A-Za-z]\w*)", text))
    if os.access(origin, os.X_OK):  # It may be in any language.
        names.update(re.findall(r"\b[A-Z][A-Z0-9_]+\b", text))
    read = machine.inputs.watch_variable
    given = {name: value for name in sorted(names - _SET_BY_SHELLS) if (value := read(name))}
    values = dict(re.findall(r"""(?m)^\s*(?:export +)?(\w+)=["']?([^\s"';]+)""", text)) | given
    for _ in range(3):  # A script's own variables refer to each other.
        text = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda m: values.get(m[1] or m[2], m[0]), text)
    text = "\n".join([text, *given.values()])
    with_spaces = re.findall(r"""["'](/[^"'\n]*)["']""", text)
    beside = sorted({os.path.dirname(origin), os.path.dirname(os.path.realpath(origin))})
    on_path = machine.path_list("PATH")
    entries = {".", ".."}.union(*map(entries_of, [*beside, *on_path]))
    for word in dict.fromkeys([*re.findall(r"[\w/.+@-]+", text), *with_spaces, *given.values()]):
        if word.startswith("/"):
            yield word
        if word.lstrip("/").partition("/")[0] not in entries:  # Most words name no file.
            continue
        # As in `$(dirname "$0")/real-cc`.
        yield from filter(os.path.isfile, (f"{folder}/{word}" for folder in beside))
        places = [] if "/" in word else [f"{folder}/{word}" for folder in on_path]
        if any(os.path.isfile(path) and _is_of_interest(machine, path) for path in places):
            yield from places  # With those where it may appear.


def _entries_of(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
