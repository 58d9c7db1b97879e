"""Packages that have a `.pc` file, read by the real pkg-config."""

import os
import re
import shlex
from collections.abc import Callable, Sequence

from attrs import evolve

from recipe_build.base.programs import Completed
from recipe_build.base.walks import users_first
from recipe_build.host.libraries import find_library, library_folders, linked_files, prefix_of
from recipe_build.host.machine import Machine
from recipe_build.host.model import Package
from recipe_build.host.packages.search import Search, Tier, read
from recipe_build.host.usage import merged, usage_from_flags

_Ask = Callable[[Sequence[str], Sequence[str]], Completed]


def find_with_pkg_config(search: Search, tier: Tier) -> Package | None:
    name, components = search.request.name, search.request.components
    return find_modules(search, tier, [[name], *(_spellings(name, part) for part in components)])


def find_with_libraries(search: Search, tier: Tier) -> Package | None:
    """Components that have no description, but a library beside the package's: `libfftw3_omp`."""
    machine, name = search.machine, search.request.name.lower()
    if not search.request.components or not (package := find_modules(search, tier, [[name]])):
        return None
    folders = [os.path.dirname(path) for path in package.usage.link_inputs[:1]]
    files = []
    for part in search.request.components:
        found = (find_library(machine, each, folders) for each in _spellings(name, part.lower()))
        if (file := next(filter(None, found), None)) is None:
            search.note_absent(f"the library {name}_{part.lower()}", folders)
            return None
        files.append(file)
    return evolve(package, usage=merged([usage_from_flags(machine, (), files), package.usage]))


def _spellings(name: str, component: str) -> list[str]:
    return [f"{name}{between}{component}" for between in ("-", "_", "")]


def find_modules(search: Search, tier: Tier, modules: Sequence[Sequence[str]]) -> Package | None:
    """A package made of several modules, each given by its possible names. The first is its own."""
    program = _program(search.machine)
    if program is None:
        search.note("pkg-config", "the program is not installed")
        return None
    folders = _folders(search, tier, program)
    listings = [
        {e[:-3].lower(): f"{folder}/{e}" for e in search.entries(folder) if e.endswith(".pc")}
        for folder in folders
    ]
    search.seen.update(name for listing in listings for name in listing)
    matches = [
        [listing[n.lower()] for listing in listings for n in names if n.lower() in listing]
        for names in modules
    ]
    if not matches[0]:
        existing = [folder for folder in folders if search.machine.inputs.kind(folder)]
        places = existing if tier.kind == "system" else [*tier.prefixes, *existing]
        search.note_absent(f"{modules[0][0]}.pc", places)
        return None
    for names, files in zip(modules, matches, strict=True):
        if not files:
            search.note(matches[0][0], f"there is no {names[0]}.pc to go with it")
            return None
    for own in matches[0]:
        beside = [[f for f in files if _same_folder(f, own)] or files for files in matches[1:]]
        if package := _read(search, program, own, [files[0] for files in beside]):
            return package
    return None


def _same_folder(one: str, other: str) -> bool:
    return os.path.dirname(one) == os.path.dirname(other)


def _program(machine: Machine) -> str | None:
    if chosen := machine.getenv("PKG_CONFIG"):
        return machine.which(chosen)
    return machine.which("pkg-config") or machine.which("pkgconf")


def _below(prefixes: Sequence[str]) -> list[str]:
    return [f"{f}/pkgconfig" for p in prefixes for f in [*library_folders(p), f"{p}/share"]]


def _folders(search: Search, tier: Tier, program: str) -> list[str]:
    machine = search.machine
    if tier.kind == "named":
        own = [os.path.dirname(p) if p.endswith(".pc") else p for p in tier.prefixes]
        return [*_below(own), *(f"{prefix}/pkgconfig" for prefix in own), *own]
    if tier.kind == "environment":
        return [*machine.path_list("PKG_CONFIG_PATH"), *_below(tier.prefixes)]
    if machine.inputs.getenv("PKG_CONFIG_LIBDIR") is not None:
        return machine.path_list("PKG_CONFIG_LIBDIR")

    def built_in() -> list[str]:
        machine.inputs.watch(program)
        answer = machine.run([program, "--variable=pc_path", "pkg-config"]).stdout
        return [folder for folder in answer.strip().split(os.pathsep) if folder]

    return machine.cached(("pkg-config folders", program), built_in)


def _read(search: Search, program: str, own: str, others: Sequence[str]) -> Package | None:
    machine = search.machine
    machine.getenv("PKG_CONFIG_SYSROOT_DIR")
    files = [*others, own]
    folders = [
        *map(os.path.dirname, [own, *others]),
        *(folder for tier in search.tiers() for folder in _folders(search, tier, program)),
        *machine.path_list("PKG_CONFIG_PATH"),
    ]
    folders = [folder for folder in dict.fromkeys(folders) if search.entries(folder)]
    env = {
        "PKG_CONFIG_PATH": os.pathsep.join(folders),
        # Or else it drops the folders in LIBRARY_PATH and CPATH, which still need run paths.
        "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1",
        "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1",
    }

    def ask(options: Sequence[str], about: Sequence[str]) -> Completed:
        return machine.run([program, *options, *(os.path.basename(f)[:-3] for f in about)], env=env)

    with_private = _closure(machine, files, folders, ["Requires", "Requires.private"])
    compiling, linking = ask(["--cflags"], files), ask(["--libs"], files)
    for done in (compiling, linking):
        if not done.ok:
            complaints = done.stderr.strip().splitlines() or ["pkg-config cannot read it"]
            search.note(own, complaints[-1])
            return None
    version = ask(["--modversion"], [own]).stdout.strip() or None
    if not search.accepts(own, version):
        return None
    public = _closure(machine, files, folders, ["Requires"])
    link = _as_written(machine, public, ["Libs"], ask) or _words(linking.stdout)
    is_static = any(path.endswith(".a") for path in linked_files(machine, link)[:1])
    if is_static and (static := ask(["--libs", "--static"], files)).ok:
        written = _as_written(machine, with_private, ["Libs", "Libs.private"], ask)
        link = written or _words(static.stdout)
        compiling = ask(["--cflags", "--static"], files)  # With pkgconf's `Cflags.private`.
    prefix = ask(["--variable=prefix"], [own]).stdout.strip().replace("\\ ", " ")
    return Package(
        usage_from_flags(machine, _words(compiling.stdout), link),
        f"pkg-config: {own}",
        version,
        os.path.normpath(prefix) if prefix else prefix_of(own),
    )


def _words(text: str) -> list[str]:
    """Split at the shell's rules. pkgconf puts a backslash before each byte that isn't ASCII."""
    raw = os.fsencode(text).decode("latin-1")
    try:
        words = shlex.split(raw)
    except ValueError:
        words = raw.split(" ")
    return [os.fsdecode(word.encode("latin-1")) for word in words]


def _field(text: str, *names: str) -> str:
    lines = re.sub(r"(?<!\\)#.*", "", text).replace("\\\n", " ").splitlines()
    fields = [line.partition(":") for line in lines]
    return " ".join(value for name in names for key, _, value in fields if key.strip() == name)


def _closure(
    machine: Machine, files: Sequence[str], folders: Sequence[str], fields: Sequence[str]
) -> list[str]:
    """The files and all that they require, each before its requirements. They are watched."""

    def required_by(file: str) -> list[str]:
        names = re.findall(r"[^\s,<>=!]+", _field(read(machine, file), *fields))
        places = ([f"{folder}/{name}.pc" for folder in folders] for name in names)
        return [path for paths in places if (path := next(filter(os.path.exists, paths), None))]

    return users_first(files, required_by)


def _as_written(
    machine: Machine, files: Sequence[str], fields: Sequence[str], ask: _Ask
) -> list[str] | None:
    """The files' link flags if any repeats a library or has a group, else None.

    pkgconf turns `-la -lb -la` into `-lb -la`, and takes a library out of a group that way too.
    """
    lines = {file: _field(read(machine, file), *fields) for file in files}
    named = [[word for word in line.split() if word.startswith("-l")] for line in lines.values()]
    grouped = any(re.search(r"-group|-\(|whole-archive|-Bstatic", line) for line in lines.values())
    if not grouped and all(len(set(words)) == len(words) for words in named):
        return None
    link = []
    for file, line in lines.items():
        for name in set(re.findall(r"\$\{(\w+)\}", line)):
            line = line.replace(f"${{{name}}}", ask([f"--variable={name}"], [file]).stdout.strip())
        link += _words(line)
    return link
