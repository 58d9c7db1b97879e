"""Asking a compiler what it adds to a link, for the links that another compiler runs."""

import os
import re
import tempfile
from collections.abc import Sequence

from attrs import frozen

from recipe_build.host.compilers.description import FortranDialect
from recipe_build.host.compilers.identity import Identity
from recipe_build.host.compilers.toolchain import shown_words
from recipe_build.host.libraries import default_folders, find_library, joined, library_flags
from recipe_build.host.machine import Machine

_EVERY_LINK_HAS = ("-lc", "-lgcc", "-lgcc_s", "-lgcc_eh")


@frozen
class Runtimes:
    libraries: Sequence[str] = ()  # For all of its objects.
    openmp: Sequence[str] = ()
    coverage: Sequence[str] = ()
    main_object: str | None = None


def find_runtimes(machine: Machine, identity: Identity) -> Runtimes:
    dialect = identity.dialect
    libraries: list[str] = []
    main_object = None
    if isinstance(dialect, FortranDialect) or dialect.has_own_libraries:
        words = linker_words(machine, identity)
        names = [w for w in words if w.startswith("-l") and w not in _EVERY_LINK_HAS]
        libraries = with_folders(machine, names, words)
        if dialect.has_own_libraries and libraries:  # Vendors link many that few programs use.
            libraries = ["-Wl,--push-state,--as-needed", *libraries, "-Wl,--pop-state"]
        if isinstance(dialect, FortranDialect) and dialect.main_object:
            main_object = next((w for w in words if w.endswith(f"/{dialect.main_object}")), None)
    if dialect.openmp_library == "gomp":
        return Runtimes(libraries, main_object=main_object)
    for_coverage = dialect.link_profiles.get("coverage", ()) if dialect.is_clang else ()
    words = linker_words(machine, identity, dialect.openmp_flag, *for_coverage)
    coverage = [word for word in words if "/libclang_rt.profile" in word]
    return Runtimes(libraries, _openmp(machine, identity, words), coverage, main_object)


def linker_words(machine: Machine, identity: Identity, *flags: str) -> list[str]:
    """Its command to the linker. Some show that only by running it, which may then fail."""
    needed = [flag for flag in identity.needed_flags if flag != "-v"]
    command = [*identity.command.words, *needed, identity.dialect.show_link_flag, *flags]
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        open(f"{folder}/empty.o", "wb").close()
        done = machine.run([*command, "-o", f"{folder}/empty", f"{folder}/empty.o"])
    lines = f"{done.stdout}\n{done.stderr}".replace("\\\n", " ").split("\n")
    return joined(shown_words(max(lines, key=lambda line: len(re.findall(r' "?-l', line)))))


def with_folders(machine: Machine, libraries: Sequence[str], link: Sequence[str]) -> list[str]:
    """Some `-l` flags of a link command, after those of its folders that hold them."""
    names = list(dict.fromkeys(libraries))
    folders = _folders(link)
    holders = {os.path.dirname(f) for n in names if (f := find_library(machine, n[2:], folders))}
    flags = library_flags([folder for folder in folders if folder in holders], *names)
    # gcc's private folder holds only links to its libraries, and no program loads from it.
    return [f for f in flags if not (f.startswith("-Wl,-rpath") and "/lib/gcc/" in f)]


def _folders(link: Sequence[str]) -> list[str]:
    return [*dict.fromkeys(os.path.normpath(word[2:]) for word in link if word.startswith("-L"))]


def _openmp(machine: Machine, identity: Identity, link: Sequence[str]) -> list[str]:
    name = identity.dialect.openmp_library
    if f"-l{name}" not in link:
        return []
    folders = [*_folders(link), *default_folders(machine)]
    # Debian has room for the libomp-dev of only one LLVM, and all can use the library of that.
    for spelling in (name, f":lib{name}.so.5"):
        if file := find_library(machine, spelling, folders):
            return library_flags([os.path.dirname(file)], f"-l{spelling}")
    return [f"-l{name}"]
