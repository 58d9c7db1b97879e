"""Finding the compiler of each language, and the archiver."""

import os
from functools import partial

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.host.compilers import gnu
from recipe_build.host.compilers.candidates import LANGUAGES, candidates, chosen_by_variable
from recipe_build.host.compilers.cuda import examine_cuda
from recipe_build.host.compilers.families import FAMILIES, family_programs, is_chosen
from recipe_build.host.compilers.fortran import Fortran
from recipe_build.host.compilers.hip import examine_hip
from recipe_build.host.compilers.identity import Command, Unusable, identify, parse_command
from recipe_build.host.compilers.sycl import examine_sycl
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, Missing
from recipe_build.model.toolsets import CompilerChoice

# The variables that tell an MPI wrapper which compiler to run.
_WRAPPED = {
    "c": ("OMPI_CC", "MPICH_CC", "I_MPI_CC"),
    "cxx": ("OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"),
    "fortran": ("OMPI_FC", "MPICH_FC", "I_MPI_FC", "I_MPI_F90"),
}


def find_compiler(
    machine: Machine, language: str, choice: str | None = None, backend: str | None = None
) -> Compiler | Missing:
    """`choice` and `backend` are those of a device, and come before the environment."""
    key = ("compiler", language, choice, backend)
    return machine.cached(key, lambda: _search(machine, language, choice, backend))


def find_in_family(machine: Machine, choice: CompilerChoice, language: str) -> Compiler | Missing:
    """C++ and Fortran get the major version of the family's C compiler."""
    if language != "c" and not choice.version:
        first = find_in_family(machine, choice, "c")
        if not isinstance(first, Missing):
            choice = evolve(choice, version=first.version.partition(".")[0])
    return machine.cached((choice, language), lambda: _search_family(machine, choice, language))


def find_archiver(machine: Machine) -> str | Missing:
    """The path of `ar`."""

    def search() -> str | Missing:
        if chosen := machine.getenv("AR"):
            if path := machine.which(chosen):
                return path
            raise RecipeError(
                f"AR is `{chosen}`, which is not a program", help="correct or unset AR"
            )
        names = ["ar", "llvm-ar", "gcc-ar"]
        return next(filter(None, map(machine.which, names)), None) or Missing(
            "no archiver was found",
            [f"{', '.join(names)}: not on the PATH"],
            "install binutils, or set AR",
        )

    return machine.cached("archiver", search)


def _search_family(machine: Machine, choice: CompilerChoice, language: str) -> Compiler | Missing:
    tried: dict[str, str] = {}  # By each program's real path.
    is_broken = False
    for path in family_programs(machine, choice, language):
        if (real := os.path.realpath(path)) in tried:
            continue
        try:
            compiler = _examine(machine, language, Command(path), None)
        except Unusable as problem:
            tried[real], is_broken = f"{path}: {problem}", True
            continue
        if is_chosen(choice, compiler.id, compiler.version):
            return compiler
        tried[real] = f"{path}: it is {compiler.id} {compiler.version}"
    names = ", ".join(FAMILIES[choice.family].programs[language])
    return Missing(
        f"no {'working ' * is_broken}{LANGUAGES[language].title} compiler of {choice} was found",
        list(tried.values()) or [f"{names}: not on the PATH"],
        "install it or load its module, or choose another `compiler`",
        not_installed=not is_broken,
    )


def _search_chosen(machine: Machine, choice: CompilerChoice, language: str) -> Compiler | Missing:
    found = find_in_family(machine, choice, language)
    if language == "fortran" and isinstance(found, Missing) and found.not_installed:
        return _search_family(machine, CompilerChoice("gcc"), language)
    return found


def _search(
    machine: Machine, language: str, choice: str | None, backend: str | None
) -> Compiler | Missing:
    about = LANGUAGES[language]
    title, variable = about.title, about.variable
    family = machine.toolset.compiler
    if family and not choice and language in FAMILIES[family.family].programs:
        return _search_chosen(machine, family, language)
    if chosen := choice or chosen_by_variable(machine, language):
        try:
            return _examine(machine, language, parse_command(machine, chosen), backend)
        except Unusable as problem:
            if choice:  # A recipe serves many machines, so this only disables its device.
                reason = f"the {title} compiler `{choice}` was not found or doesn't work"
                return Missing(reason, [f"{choice}: {problem}"], about.help)
            raise RecipeError(
                f"{variable} is `{chosen}`, which is not a working {title} compiler: {problem}",
                help=f"correct {variable}, or set it to nothing to use the default",
            ) from None
    tried: list[str] = []
    seen = set()
    for command in candidates(machine, language, tried):
        if (real := os.path.realpath(command.path)) not in seen:
            seen.add(real)
            try:
                return _examine(machine, language, command, backend)
            except Unusable as problem:
                tried.append(f"{command.path}: {problem}")
    reason = f"no {'working ' if seen else ''}{title} compiler was found"
    return Missing(reason, [f"{variable}: not set", *tried], about.help, not_installed=not seen)


def _examine(machine: Machine, language: str, command: Command, backend: str | None) -> Compiler:
    find = partial(find_compiler, machine)
    if language == "hip":
        return examine_hip(machine, command, backend, find)
    if os.path.basename(command.path).startswith("mpi"):
        # In the command, so that a change rebuilds and a plain `ninja` runs the same compiler.
        told = [f"{v}={value}" for v in _WRAPPED.get(language, ()) if (value := machine.getenv(v))]
        command = command.with_environment(*told)
    identity = identify(machine, command, {"c": "c", "fortran": "F90"}.get(language, "cpp"))
    if language == "fortran":
        return Fortran(machine, identity)
    if language == "sycl":
        return examine_sycl(machine, identity)
    if language == "cuda" or identity.id == "nvcc":
        return examine_cuda(machine, language, identity, find)
    return (gnu.Clang if identity.dialect.is_clang else gnu.Gcc)(machine, language, identity)
