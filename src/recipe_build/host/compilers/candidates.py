"""Where the compiler of each language is sought when none is named."""

import contextlib
import os
import re
from collections.abc import Iterator

from attrs import frozen

from recipe_build.host.compilers.families import CRAY_DRIVERS, FAMILIES
from recipe_build.host.compilers.identity import Command, Unusable, parse_command
from recipe_build.host.machine import Machine


@frozen
class Language:
    title: str
    variable: str
    programs: tuple[str, ...]
    help: str
    roots: tuple[str, ...] = ()  # Variables that name its toolkit's folder.
    usual_root: str | None = None


LANGUAGES = {
    "c": Language(
        "C", "CC", ("cc", "gcc", "clang", "icx", "nvc"), "install gcc or clang, or set CC"
    ),
    "cxx": Language(
        "C++",
        "CXX",
        ("c++", "g++", "clang++", "icpx", "nvc++"),
        "install g++ or clang, or set CXX",
    ),
    "cuda": Language(
        "CUDA",
        "CUDACXX",
        ("nvcc",),
        "install the CUDA toolkit, and put its nvcc on the PATH or set CUDACXX",
        ("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME"),
        "/usr/local/cuda",
    ),
    "hip": Language(
        "HIP",
        "HIPCXX",
        ("hipcc", "amdclang++"),
        "install ROCm or the hipcc package, or set HIPCXX or ROCM_PATH",
        ("HIP_PATH", "ROCM_PATH"),
        "/opt/rocm",
    ),
    "sycl": Language(
        "SYCL",
        "SYCLCXX",
        ("icpx",),
        "install Intel's oneAPI DPC++ compiler, and put its icpx on the PATH or set SYCLCXX",
        ("CMPLR_ROOT",),
        "/opt/intel/oneapi/compiler/latest",
    ),
    "fortran": Language(
        "Fortran",
        "FC",
        ("gfortran", "ifx", "nvfortran", "flang", "flang-new"),
        "install gfortran, or set FC",
    ),
}

# Compilers that belong together. The first row whose name is in a program's name is its family.
_SIBLINGS = [
    {"c": "mpicc", "cxx": "mpicxx", "fortran": "mpif90"},
    *(
        {
            language: names[0]
            for language, names in programs.items()
            if language != "fortran" or family.brings_fortran
        }
        for family in FAMILIES.values()
        for programs in (family.mpi_wrappers, family.programs)
        if programs
    ),
    {"c": "cc", "cxx": "c++"},
    CRAY_DRIVERS,
]


def chosen_by_variable(machine: Machine, language: str) -> str | None:
    """The value of `CC` or its like, unless that is an MPI wrapper and `mpi` chose the library."""
    chosen, toolset = machine.getenv(LANGUAGES[language].variable), machine.toolset
    if chosen and (toolset.mpi_flavor or toolset.mpi_location):
        with contextlib.suppress(Unusable):
            if os.path.basename(parse_command(machine, chosen).path).startswith("mpi"):
                return None
    return chosen


def candidates(machine: Machine, language: str, tried: list[str]) -> Iterator[Command]:
    """Where a compiler is sought when none is named. Each empty place is added to `tried`."""
    about = LANGUAGES[language]
    yield from _siblings(machine, language)
    yield from _cray_drivers(machine, language)
    programs = about.programs
    if language == "hip" and (family := machine.toolset.compiler) and family.family == "amd":
        programs = programs[::-1]
    places = [(f" (from {v})", root) for v in about.roots if (root := machine.getenv(v))]
    names = [(os.path.join(root, "bin", name), note) for note, root in places for name in programs]
    names += [(name, "") for name in programs]
    if about.usual_root:
        names += [(f"{about.usual_root}/bin/{name}", "") for name in programs]
    for name, note in names:
        if path := machine.which(name):
            yield Command(path)
        else:
            tried.append(f"{name}{note}: {'not there' if os.sep in name else 'not on the PATH'}")


def _cray_drivers(machine: Machine, language: str) -> Iterator[Command]:
    """Where `cc` is Cray's, `c++` and `gfortran` are still the system's, and have no MPI."""
    is_cray = language in ("cxx", "fortran") and machine.getenv("PE_ENV")
    cc = machine.which("cc") if is_cray and not chosen_by_variable(machine, "c") else None
    if cc and (path := machine.which(CRAY_DRIVERS[language], [os.path.dirname(cc)])):
        yield Command(path)


def _siblings(machine: Machine, language: str) -> Iterator[Command]:
    """The compilers that go with one chosen for another language: g++-12 for CC=gcc-12."""
    for other in ("cxx", "c") if language in ("c", "cxx", "fortran") else ():
        chosen = chosen_by_variable(machine, other)
        if other == language or not chosen:
            continue
        try:
            command = parse_command(machine, chosen)
        except Unusable:
            continue  # It is reported when that language is needed.
        folder, name = os.path.split(command.path)
        for family in _SIBLINGS:
            match = re.fullmatch(rf"(.*-|){re.escape(family[other])}([-.].*|\d*)", name)
            if match and language in family:
                sibling = match[1] + family[language] + match[2]
                if path := machine.which(sibling, [folder]):
                    yield Command(path, command.launcher)
