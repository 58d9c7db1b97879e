"""Choosing an MPI library, and reading its flags from its compiler wrappers."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from recipe_build.host.compilers import find_compiler
from recipe_build.host.libraries import joined
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, CompileSettings, Missing, Package, ProbeRequest, Usage
from recipe_build.host.packages.mpi.cray import usage_built_into, with_gpu_transport
from recipe_build.host.packages.mpi.programs import (
    VARIABLES,
    WRAPPERS,
    Header,
    find_launcher,
    named_program,
    read_header,
    siblings,
    wrapper_names,
)
from recipe_build.host.packages.pkg_config import find_modules
from recipe_build.host.packages.search import Search
from recipe_build.host.probes import run_probe
from recipe_build.host.usage import usage_from_flags
from recipe_build.model.toolsets import MPI_FLAVORS
from recipe_build.state.manifest import Mpi

_HELP = (
    "install one (Debian: `apt install libopenmpi-dev`, or `libmpich-dev`), load its module,"
    " or name its compiler wrapper in MPICC"
)
_PKG_CONFIG_NAMES = {
    "openmpi": ["ompi-cxx", "ompi"],
    "mpich": ["mpich"],
    "intel": ["impi"],
    "mvapich": ["mvapich", "mvapich2"],
    "cray": ["cray-mpich", "mpich"],
}
_PROGRAM = "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }"
_READ_BY_WRAPPERS = (
    "LD_LIBRARY_PATH I_MPI_ROOT OPAL_PREFIX OMPI_CPPFLAGS OMPI_CFLAGS OMPI_CXXFLAGS OMPI_FCFLAGS"
    " OMPI_LDFLAGS OMPI_LIBS MPICC_PROFILE MPICXX_PROFILE MPIFORT_PROFILE"
)
# Wrappers also repeat the flags that MPI itself happened to be built with.
_NEEDED_TO_COMPILE = re.compile(r"-I|-isystem|-D(?!_FORTIFY_SOURCE|NDEBUG)|-pthread$")
_NEEDED_BY_FORTRAN = re.compile(r"-fallow-|-fintrinsic-modules-path=")
_NEEDED_TO_LINK = re.compile(r"-[Ll]|-pthread$|-Wl,|/.*\.(a|so[.\d]*)$")
_LINKER_TUNING = re.compile(
    r"-Wl,(-z,|-O\d|-Bsymbolic|--(as-needed|sort-common|gc-sections|build-id|hash-style))"
)


@frozen
class _Wrapper:
    path: str
    flags: Sequence[str]
    header: Header | None


def find_mpi(search: Search) -> Package | Missing:
    if not (search.request.location or search.request.flavor):
        toolset = search.machine.toolset
        search = search.changed(location=toolset.mpi_location, flavor=toolset.mpi_flavor)
    if flavor := search.request.flavor:
        return _find_flavor(search, flavor)
    chosen = {} if search.request.location else _chosen_by_variables(search)
    if isinstance(chosen, Missing):
        return chosen
    for package in _candidates(search, chosen):
        if search.accepts(package.origin, package.version):
            return package
    if version := search.request.version:
        reason = f"no library for version {version} of the MPI standard was found"
    elif location := search.request.location:
        reason = f"no MPI library was found in {location}"
    else:
        reason = "no MPI library was found"
    is_named = bool(chosen or search.request.location)
    return Missing(reason, tuple(search.tried), _HELP, not_installed=not is_named)


def _find_flavor(search: Search, flavor: str) -> Package | Missing:
    title = MPI_FLAVORS[flavor]
    for built_in in _built_into_compiler(search.changed(flavor=None)):
        if not any(_built_into_compiler(search)):
            reason = f"the compiler brings another MPI library than {title}"
            return Missing(reason, [built_in.origin], "choose a `compiler` too")
    for package in _flavor_candidates(search, flavor):
        if search.accepts(package.origin, package.version):
            return package
    version = search.request.version
    standard = f" for version {version} of the MPI standard" if version else ""
    advice = "install it or load its module, or choose another `mpi`"
    if location := search.request.location:
        return Missing(f"no {title}{standard} was found in {location}", search.tried)
    return Missing(f"no {title}{standard} was found", search.tried, advice, not_installed=True)


def _flavor_candidates(search: Search, flavor: str) -> Iterator[Package]:
    """The variables only show where to look: a library of another flavor is passed over."""
    machine = search.machine
    if search.request.location:
        yield from _in_prefixes(search, search.named_prefixes())
        return
    yield from _built_into_compiler(search)
    values = filter(None, map(machine.getenv, VARIABLES.values()))
    wrappers = [path for value in values if (path := named_program(machine, value))]
    yield from _in_prefixes(search, [*wrappers, *search.named_prefixes("MPI_HOME")])
    yield from _in_prefixes(search, machine.path_list("CMAKE_PREFIX_PATH"))
    yield from _in_folders(search, machine.path_list("PATH"), "PATH")
    roots = [*machine.path_list("I_MPI_ROOT"), *machine.path_list("CRAY_MPICH_DIR")]
    yield from _in_prefixes(search, [*roots, f"/usr/lib64/{flavor}"])  # The last is Fedora's.
    yield from _from_pkg_config(search)


def _fits(search: Search, place: str, header: Header | None) -> bool:
    """Whether a library has the flavor that is sought. If not, that is noted."""
    flavor = search.request.flavor
    if flavor is None or (header and header.is_flavor(flavor)):
        return True
    found = MPI_FLAVORS[header.derivative] if header and header.derivative else header
    search.note(place, f"it is {found}" if found else "its mpi.h is not installed")
    return False


def _candidates(search: Search, chosen: dict[str, _Wrapper]) -> Iterator[Package]:
    machine = search.machine
    if chosen:
        yield _from_wrappers(search, chosen)
        return
    yield from _in_prefixes(search, search.named_prefixes("MPI_HOME"))
    if search.request.location:
        return
    # A compiler that brings MPI would mix it with any other library.
    yield from _built_into_compiler(search)
    yield from _in_prefixes(search, machine.path_list("CMAKE_PREFIX_PATH"))
    yield from _in_folders(search, machine.path_list("PATH"), "PATH")
    yield from _in_prefixes(search, machine.path_list("I_MPI_ROOT"))
    yield from _from_pkg_config(search)


def _chosen_by_variables(search: Search) -> dict[str, _Wrapper] | Missing:
    chosen = {}
    for language, variable in VARIABLES.items():
        if value := search.machine.getenv(variable):
            path = named_program(search.machine, value)
            wrapper = _ask(search.machine, path) if path else None
            if wrapper is None and path and _is_compiler_with_mpi(search, language, path):
                continue  # Spack and EasyBuild set MPICC to Cray's `cc`.
            if wrapper is None:
                fault = "an MPI compiler wrapper" if path else "a program that was found"
                return Missing(f"{variable} names {value}, which is not {fault}", (), _HELP)
            chosen[language] = wrapper
    if len({wrapper.header for wrapper in chosen.values() if wrapper.header}) > 1:
        tried = [f"{VARIABLES[key]}={w.path}: {w.header}" for key, w in chosen.items()]
        reason = " and ".join(VARIABLES[key] for key in chosen) + " name different MPI libraries"
        return Missing(reason, tuple(tried), "one of them is enough; set the others to nothing")
    return chosen


def _is_compiler_with_mpi(search: Search, language: str, path: str) -> bool:
    compiler = find_compiler(search.machine, language)
    is_ours = not isinstance(compiler, Missing) and compiler.path == path
    return is_ours and any(_built_into_compiler(search))


def _in_prefixes(search: Search, prefixes: Sequence[str]) -> Iterator[Package]:
    machine = search.machine
    for prefix in prefixes:
        if machine.inputs.kind(prefix) == "program" and (wrapper := _ask(machine, prefix)):
            if _fits(search, prefix, wrapper.header):
                yield _from_wrappers(search, {_language_of(prefix): wrapper})
        else:
            yield from _in_folders(search, [f"{prefix}/bin", prefix], prefix)


def _in_folders(search: Search, folders: Sequence[str], place: str) -> Iterator[Package]:
    machine = search.machine
    names = ["mpicc", "mpicxx", "mpicc.openmpi", "mpicc.mpich"]
    found = [machine.which(name, folders) for name in names]
    if flavor := search.request.flavor:  # Another library's wrapper may come earlier.
        names = ["mpicc", "mpicxx", f"mpicc.{flavor}"]
        found = [machine.which(name, [folder]) for folder in folders for name in names]
    paths = [path for path in found if path]
    if not paths:
        search.note_absent("mpicc", [place])
    for path in paths:
        wrapper = _ask(machine, path)
        if wrapper and wrapper.header:
            if _fits(search, path, wrapper.header):
                yield _from_wrappers(search, {_language_of(path): wrapper})
        else:
            search.note(path, "its mpi.h is not installed" if wrapper else "`-show` gives no flags")


def _language_of(path: str) -> str:
    name = os.path.basename(path)
    return next((key for key, names in WRAPPERS.items() if name.startswith(names)), "c")


def _ask(machine: Machine, path: str) -> _Wrapper | None:
    def look_up() -> _Wrapper | None:
        machine.inputs.watch(path)
        for name in _READ_BY_WRAPPERS.split():
            machine.getenv(name)
        # Intel's wrappers from PyPI and conda don't know where they are.
        prefix = os.path.dirname(os.path.dirname(path))
        is_intel = os.path.exists(f"{prefix}/bin/mpigcc")
        env = {"I_MPI_ROOT": prefix} if is_intel else {}
        done = machine.run([path, "-show"], env=env, timeout=60)
        try:
            flags = tuple(joined(shlex.split(done.stdout)[1:]))
        except ValueError:
            return None
        if not done.ok or not any(re.match(r"-l.*mpi|/.*libmpi", flag) for flag in flags):
            return None
        return _Wrapper(path, flags, read_header(machine, _include_folders(flags)))

    return machine.cached(("mpi wrapper", path), look_up)


def _include_folders(flags: Sequence[str]) -> list[str]:
    return [os.path.normpath(flag[2:]) for flag in flags if flag.startswith("-I")]


def _link_flags(wrapper: _Wrapper | None) -> list[str]:
    flags = wrapper.flags if wrapper else ()
    return [f for f in flags if _NEEDED_TO_LINK.match(f) and not _LINKER_TUNING.match(f)]


def _from_wrappers(search: Search, given: dict[str, _Wrapper]) -> Package:
    machine = search.machine
    first = next(iter(given.values()))
    wrappers = dict(given)
    for language in [key for key in WRAPPERS if key not in given]:
        for path in siblings(machine, first.path, wrapper_names(machine, first.header, language)):
            wrapper = _ask(machine, path)
            if wrapper and _same_library(first, wrapper):
                wrappers[language] = wrapper
                break
    main = wrappers.get("c") or wrappers.get("cxx") or first
    link = _link_flags(main)
    # mpi.h gives C++ the old C++ bindings, whose library C and Fortran programs shouldn't load.
    bindings = [f for f in _link_flags(wrappers.get("cxx")) if f.startswith("-l") and f not in link]
    if bindings:
        bindings = ["-Wl,--push-state,--as-needed", *bindings, "-Wl,--pop-state"]
    compiling = filter(_NEEDED_TO_COMPILE.match, main.flags)
    usage = usage_from_flags(machine, compiling, [*bindings, *link])
    if fortran := wrappers.get("fortran"):
        folders = dict.fromkeys([*_include_folders(fortran.flags), *usage.includes])
        flags = (*(f"-I{f}" for f in folders), *filter(_NEEDED_BY_FORTRAN.match, fortran.flags))
        linking = usage_from_flags(machine, (), _link_flags(fortran)).link
        usage = evolve(usage, language_flags={"fortran": flags}, fortran_link=linking)
    # The name at the end of Debian's alternatives stays with this library if they are switched.
    paths = {
        key: next(siblings(machine, w.path, wrapper_names(machine, main.header, key)), w.path)
        for key, w in wrappers.items()
    }
    compilers = {key: {"id": "", "version": "", "path": path} for key, path in paths.items()}
    return evolve(_package(search, usage, main.header, main.path, main.path), compilers=compilers)


def _same_library(one: _Wrapper, other: _Wrapper) -> bool:
    if one.header and other.header:
        return one.header == other.header
    # A Fortran wrapper may name only its module folder.
    libraries = [{flag for flag in w.flags if flag.startswith("-lmpi")} for w in (one, other)]
    return bool(libraries[0] & libraries[1])


def _built_into_compiler(search: Search) -> Iterator[Package]:
    machine = search.machine
    for language, variable in {"c": "CC", "cxx": "CXX", "fortran": "FC"}.items():
        if language != "c" and not machine.getenv(variable):
            continue
        compiler = find_compiler(machine, language)
        if isinstance(compiler, Missing):
            continue
        if wrapper := _ask(machine, compiler.path):
            if _fits(search, compiler.path, wrapper.header):
                yield _from_wrappers(search, {language: wrapper})
        elif (header := _header_seen_by(machine, compiler)) and _links_unaided(machine, language):
            if _fits(search, compiler.path, header):
                usage = usage_built_into(machine, compiler, header)
                yield _package(search, usage, header, f"built into {compiler.path}", compiler.path)
        else:
            search.note(compiler.path, "has no MPI built in")


def _header_seen_by(machine: Machine, compiler: Compiler) -> Header | None:
    """One run of the preprocessor, which is all that a compiler without MPI costs."""
    if compiler.language == "fortran":
        return None
    command = compiler.compile_command(CompileSettings(), force_language=True)
    text = machine.run([*command, "-E", "-"], stdin=_PROGRAM).stdout
    folders = re.findall(r'^# \d+ "(.*)/mpi\.h"', text, re.MULTILINE)
    return read_header(machine, folders) if folders else None


def _links_unaided(machine: Machine, language: str) -> bool:
    return run_probe(machine, ProbeRequest(language, _PROGRAM, link=())).ok


def _from_pkg_config(search: Search) -> Iterator[Package]:
    # The version in a `.pc` file is the library's, not the standard's.
    any_version = search.changed(version=None)
    names = ["ompi-cxx", "ompi", "mpich", "impi"]
    if flavor := search.request.flavor:
        names = _PKG_CONFIG_NAMES[flavor]
    if found := any_version.first(lambda search, tier: find_modules(search, tier, [names])):
        header = read_header(search.machine, found.usage.includes)
        if _fits(search, found.origin, header):
            yield _package(search, found.usage, header, found.origin, None)


def _package(
    search: Search, usage: Usage, header: Header | None, origin: str, compiler: str | None
) -> Package:
    header = header or Header("", "unknown", None, None)
    usage = with_gpu_transport(search.machine, usage, header)
    launcher = find_launcher(search, header, compiler)
    return Package(
        usage,
        f"{header}: {origin}",
        header.standard,
        header.prefix,
        {"flavor": (header.flavor,)},
        mpi=Mpi(header.flavor, header.version, launcher),
    )
