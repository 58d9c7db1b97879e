"""Finding the compiler of each language, and the archiver."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.host.compilers import gnu
from recipe_build.host.compilers.identity import Command, Unusable, identify, parse_command
from recipe_build.host.context import Context
from recipe_build.host.model import Compiler, Missing


class Language(NamedTuple):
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
# The variables that tell an MPI wrapper which compiler to run.
_WRAPPED = {
    "c": ("OMPI_CC", "MPICH_CC", "I_MPI_CC"),
    "cxx": ("OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"),
    "fortran": ("OMPI_FC", "MPICH_FC", "I_MPI_FC", "I_MPI_F90"),
}
_CLASSES = {"gcc": gnu.Gcc, "clang": gnu.Clang, "intel-llvm": gnu.IntelLlvm, "nvhpc": gnu.Nvhpc}


def find_compiler(
    context: Context, language: str, choice: str | None = None, backend: str | None = None
) -> Compiler | Missing:
    """`choice` and `backend` are those of a device, and come before the environment."""
    key = ("compiler", language, choice, backend)
    return context.cached(key, lambda: _search(context, language, choice, backend))


def find_archiver(context: Context) -> str | Missing:
    """The path of `ar`."""

    def search() -> str | Missing:
        if chosen := context.getenv("AR"):
            if path := context.which(chosen):
                return path
            raise RecipeError(
                f"AR is `{chosen}`, which is not a program", help="correct or unset AR"
            )
        names = ["ar", "llvm-ar", "gcc-ar"]
        return next(filter(None, map(context.which, names)), None) or Missing(
            "no archiver was found",
            [f"{', '.join(names)}: not on the PATH"],
            "install binutils, or set AR",
        )

    return context.cached("archiver", search)


def _search(
    context: Context, language: str, choice: str | None, backend: str | None
) -> Compiler | Missing:
    title, variable, _, how_to_get, *_ = LANGUAGES[language]
    if chosen := choice or context.getenv(variable):
        try:
            return _examine(context, language, parse_command(context, chosen), backend)
        except Unusable as problem:
            if choice:  # A recipe serves many machines, so this only disables its device.
                reason = f"the {title} compiler `{choice}` was not found or doesn't work"
                return Missing(reason, [f"{choice}: {problem}"], how_to_get)
            raise RecipeError(
                f"{variable} is `{chosen}`, which is not a working {title} compiler: {problem}",
                help=f"correct {variable}, or set it to nothing to use the default",
            ) from None
    tried: list[str] = []
    seen = set()
    for command in candidates(context, language, tried):
        if (real := os.path.realpath(command.path)) not in seen:
            seen.add(real)
            try:
                return _examine(context, language, command, backend)
            except Unusable as problem:
                tried.append(f"{command.path}: {problem}")
    reason = f"no {'working ' if seen else ''}{title} compiler was found"
    return Missing(reason, [f"{variable}: not set", *tried], how_to_get)


def candidates(context: Context, language: str, tried: list[str]) -> Iterator[Command]:
    """Where a compiler is sought when none is named. Each empty place is added to `tried`."""
    about = LANGUAGES[language]
    yield from _siblings(context, language)
    places = [(f" (from {v})", root) for v in about.roots if (root := context.getenv(v))]
    names = [(os.path.join(root, "bin", about.programs[0]), note) for note, root in places]
    names += [(name, "") for name in about.programs]
    if about.usual_root:
        names.append((f"{about.usual_root}/bin/{about.programs[0]}", ""))
    for name, note in names:
        if path := context.which(name):
            yield Command(path)
        else:
            tried.append(f"{name}{note}: {'not there' if os.sep in name else 'not on the PATH'}")


def _siblings(context: Context, language: str) -> Iterator[Command]:
    """The compilers that go with one chosen for another language: g++-12 for CC=gcc-12."""
    for other in ("cxx", "c") if language in ("c", "cxx", "fortran") else ():
        chosen = context.getenv(LANGUAGES[other].variable)
        if other == language or not chosen:
            continue
        try:
            command = parse_command(context, chosen)
        except Unusable:
            continue  # It is reported when that language is needed.
        folder, name = os.path.split(command.path)
        for family in _FAMILIES:
            match = re.fullmatch(rf"(.*-|){re.escape(family[other])}([-.].*|\d*)", name)
            if match and language in family:
                sibling = match[1] + family[language] + match[2]
                if path := context.which(sibling, [folder]):
                    yield Command(path, command.launcher)


def _examine(context: Context, language: str, command: Command, backend: str | None) -> Compiler:
    """The class of a program. Those of the rarer languages are imported only when needed."""
    if language == "hip":
        from recipe_build.host.compilers.hip import examine_hip

        return examine_hip(context, command, backend)
    if os.path.basename(command.path).startswith("mpi"):
        # In the command, so that a change rebuilds and a plain `ninja` runs the same compiler.
        told = [f"{v}={value}" for v in _WRAPPED.get(language, ()) if (value := context.getenv(v))]
        command = command.with_environment(*told)
    identity = identify(context, command, {"c": "c", "fortran": "F90"}.get(language, "cpp"))
    if language == "fortran":
        from recipe_build.host.compilers.fortran import examine_fortran

        return examine_fortran(context, identity)
    if language == "sycl":
        from recipe_build.host.compilers.sycl import examine_sycl

        return examine_sycl(context, identity)
    if language == "cuda" or identity.id == "nvcc":
        from recipe_build.host.compilers.cuda import examine_cuda

        return examine_cuda(context, language, identity)
    return _CLASSES.get(identity.id, gnu.GccLike)(context, language, identity)
