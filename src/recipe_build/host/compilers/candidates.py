"""Where the compiler of each language is sought when none is named."""

import contextlib
import os
import re
from collections.abc import Iterator

from attrs import frozen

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
        ("hipcc",),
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
_FAMILIES = [
    {"c": "mpicc", "cxx": "mpicxx", "fortran": "mpif90"},
    {"c": "mpiicx", "cxx": "mpiicpx", "fortran": "mpiifx"},
    {"c": "gcc", "cxx": "g++", "fortran": "gfortran"},
    {"c": "clang", "cxx": "clang++"},
    {"c": "amdclang", "cxx": "amdclang++"},
    {"c": "icx", "cxx": "icpx", "fortran": "ifx"},
    {"c": "nvc", "cxx": "nvc++", "fortran": "nvfortran"},
    {"c": "cc", "cxx": "c++"},
    {"c": "cc", "cxx": "CC", "fortran": "ftn"},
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
    places = [(f" (from {v})", root) for v in about.roots if (root := machine.getenv(v))]
    names = [(os.path.join(root, "bin", about.programs[0]), note) for note, root in places]
    names += [(name, "") for name in about.programs]
    if about.usual_root:
        names.append((f"{about.usual_root}/bin/{about.programs[0]}", ""))
    for name, note in names:
        if path := machine.which(name):
            yield Command(path)
        else:
            tried.append(f"{name}{note}: {'not there' if os.sep in name else 'not on the PATH'}")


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
        for family in _FAMILIES:
            match = re.fullmatch(rf"(.*-|){re.escape(family[other])}([-.].*|\d*)", name)
            if match and language in family:
                sibling = match[1] + family[language] + match[2]
                if path := machine.which(sibling, [folder]):
                    yield Command(path, command.launcher)
