"""Telling which MPI library a header is from, and finding the programs that belong to it."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from attrs import field, frozen

from recipe_build.host.compilers import find_compiler
from recipe_build.host.compilers.families import FAMILIES
from recipe_build.host.compilers.identity import Unusable, parse_command, split_variable
from recipe_build.host.machine import Machine
from recipe_build.host.packages.search import Search, read

VARIABLES = {"c": "MPICC", "cxx": "MPICXX", "fortran": "MPIFC"}
WRAPPERS = {
    "c": ("mpicc", "mpigcc", "mpiicx", "mpiicc"),
    "cxx": ("mpicxx", "mpic++", "mpiCC", "mpigxx", "mpiicpx", "mpiicpc"),
    "fortran": ("mpifort", "mpif90", "mpifc", "mpif77", "mpiifx", "mpiifort"),
}
_NAMES = {"mpich": "MPICH", "openmpi": "Open MPI", "intel": "Intel MPI", "unknown": "MPI"}
_LIBS = ("lib", "lib64")
_LAUNCHER_SAYS = {
    "mpich": "HYDRA",
    "openmpi": "OpenRTE|Open MPI|PRRTE|open-mpi",
    "intel": r"Intel\(R\) MPI",
}


@frozen
class Header:
    """What an `mpi.h` says about its library. Two are equal if that is the same one."""

    path: str = field(eq=False)
    flavor: str
    version: str | None
    standard: str | None
    derivative: str | None = None  # `mvapich` or `cray`, which otherwise behave as MPICH does.

    @property
    def prefix(self) -> str | None:
        return self.path.rpartition("/include/")[0] or None

    def is_flavor(self, flavor: str) -> bool:
        """As the `mpi` setting names them."""
        return flavor == (self.derivative or self.flavor)

    def __str__(self) -> str:
        return f"{_NAMES[self.flavor]} {self.version or ''}".strip()


def read_header(machine: Machine, folders: Iterable[str]) -> Header | None:
    paths = (os.path.join(folder, "mpi.h") for folder in [*folders, "/usr/include"])
    path = next(filter(machine.inputs.kind, paths), None)
    if path is None:
        return None
    pattern = r'^#\s*define\s+(\w*(?:VERSION))\s+"?(\d[^\s"]*)'
    macros = dict(re.findall(pattern, read(machine, path), re.MULTILINE))

    def dotted(*names: str) -> str | None:
        return ".".join(macros[name] for name in names if name in macros) or None

    versions = {
        "intel": dotted("I_MPI_VERSION"),
        "openmpi": dotted("OMPI_MAJOR_VERSION", "OMPI_MINOR_VERSION", "OMPI_RELEASE_VERSION"),
        "mpich": dotted("MPICH_VERSION"),
    }
    flavor = next((key for key, version in versions.items() if version), "unknown")
    standard = dotted("MPI_VERSION", "MPI_SUBVERSION")
    path = os.path.realpath(path)
    derivative = _derivative(machine, path, macros) if flavor == "mpich" else None
    return Header(path, flavor, versions.get(flavor), standard, derivative)


def _derivative(machine: Machine, header: str, macros: Container[str]) -> str | None:
    cray = machine.getenv("CRAY_MPICH_DIR")
    if "CRAY_MPICH_VERSION" in macros or (
        cray and header == os.path.realpath(f"{cray}/include/mpi.h")
    ):
        return "cray"
    # MVAPICH 4's header passes for MPICH's.
    prefix = header.removesuffix("/include/mpi.h")
    has_file = any(machine.inputs.kind(f"{prefix}/{lib}/pkgconfig/mvapich.pc") for lib in _LIBS)
    is_mvapich = has_file or "MVAPICH_VERSION" in macros or "MVAPICH2_VERSION" in macros
    return "mvapich" if is_mvapich else None


def named_program(machine: Machine, value: str) -> str | None:
    """The wrapper in a variable, which may hold more: EasyBuild writes `mpicc -cc=gcc`."""
    try:
        return parse_command(machine, value).path
    except Unusable:
        return None


def wrapper_names(machine: Machine, header: Header | None, language: str) -> Sequence[str]:
    """Intel MPI has a wrapper for each Fortran compiler, which leads to that one's `mpi.mod`."""
    if language != "fortran" or not header or header.flavor != "intel":
        return WRAPPERS[language]
    compiler = find_compiler(machine, language)
    families = (f for f in FAMILIES.values() if getattr(compiler, "id", None) in f.ids)
    own = [name for family in families for name in family.mpi_wrappers.get(language, ())]
    return [*own, *WRAPPERS[language]]


def siblings(machine: Machine, wrapper: str, names: Sequence[str]) -> Iterator[str]:
    """Programs beside a wrapper that have its suffix, as `mpiexec.mpich` has `mpicc.mpich`'s.

    The end of a chain of links comes first, because Debian's alternatives for `mpicc` and for
    `mpiexec` can point to different libraries.
    """
    chain = [wrapper]
    while os.path.islink(chain[-1]) and len(chain) < 40:
        folder = os.path.realpath(os.path.dirname(chain[-1]))
        chain.append(os.path.normpath(os.path.join(folder, os.readlink(chain[-1]))))
    stems = [stem for group in WRAPPERS.values() for stem in group]
    for folder, file in map(os.path.split, reversed(chain)):
        for suffix in [file.removeprefix(stem) for stem in stems if file.startswith(stem)]:
            yield from filter(None, (machine.which(name + suffix, [folder]) for name in names))


def find_launcher(search: Search, header: Header, compiler: str | None) -> tuple[str, ...]:
    machine = search.machine
    if chosen := machine.getenv("MPIEXEC"):
        words = ([] if machine.which(chosen) else split_variable(machine, "MPIEXEC")) or [chosen]
        program = machine.which(words[0]) or words[0]
        if not (search.request.flavor and _is_of_another(machine, program, header)):
            return (program, *words[1:])
    says = _LAUNCHER_SAYS.get(header.flavor)
    ownerless = []  # The runner checks one like any other.
    for path in _launchers(machine, header, compiler):
        if says is None:
            return (path,)
        done = machine.run([path, "--version"], timeout=60)
        # One that can't answer here, say for want of a library path, may still work in a job.
        beside_library = not done.ok and os.path.dirname(path) == f"{header.prefix}/bin"
        is_pals = header.flavor == "mpich" and re.match(r"mpi\w+ version \d", done.stdout)
        if re.search(says, done.stdout + done.stderr) or beside_library or is_pals:
            return (path,)
        if done.ok and not re.search("|".join(_LAUNCHER_SAYS.values()), done.stdout + done.stderr):
            ownerless.append(path)
    return tuple(ownerless[:1])


def _is_of_another(machine: Machine, launcher: str, header: Header) -> bool:
    """One that belongs to no library, such as `srun`, may serve them all."""
    done = machine.run([launcher, "--version"], timeout=60)
    said = done.stdout + done.stderr
    owners = [flavor for flavor, says in _LAUNCHER_SAYS.items() if re.search(says, said)]
    return bool(owners) and header.flavor not in owners


def _launchers(machine: Machine, header: Header, compiler: str | None) -> Iterator[str]:
    if compiler:
        yield from siblings(machine, compiler, ["mpiexec", "mpirun"])
    names = [f"mpiexec.{header.flavor}", "mpiexec", "mpirun", "mpiexec.hydra"]
    for folders in ([f"{header.prefix}/bin"] if header.prefix else [], machine.path_list("PATH")):
        yield from filter(None, (machine.which(name, folders) for name in names))
