"""The programs of each family that the `compiler` setting can name."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from recipe_build.host.machine import Machine
from recipe_build.model.toolsets import CompilerChoice

_CRAY_DRIVERS = {"c": "cc", "cxx": "CC", "fortran": "ftn"}


@frozen
class Family:
    programs: Mapping[str, Sequence[str]]  # By language.
    ids: Sequence[str]  # What its compilers may say that they are.
    cray_environments: Sequence[str] = ()  # Each `PE_ENV` under which Cray's drivers run it.


def _programs(c: str, cxx: str, fortran: str) -> dict[str, list[str]]:
    return {"c": c.split(), "cxx": cxx.split(), "fortran": fortran.split()}


FAMILIES = {
    "gcc": Family(_programs("gcc", "g++", "gfortran"), ["gcc"], ["GNU"]),
    "clang": Family(_programs("clang", "clang++", "flang flang-new"), ["clang", "flang"]),
    "intel": Family(
        _programs("icx icc", "icpx icpc", "ifx ifort"), ["intel-llvm", "intel"], ["INTEL"]
    ),
    "nvhpc": Family(_programs("nvc", "nvc++", "nvfortran"), ["nvhpc"], ["NVHPC", "NVIDIA"]),
    "cray": Family(_programs("craycc", "crayCC", "crayftn"), ["clang", "unknown"], ["CRAY"]),
    "amd": Family(
        _programs("amdclang", "amdclang++", "amdflang"),
        ["clang", "flang", "unknown"],
        ["AMD", "AOCC"],
    ),
}


def family_programs(machine: Machine, choice: CompilerChoice, language: str) -> Iterator[str]:
    """Each program on the PATH that may be the chosen compiler, the likeliest first."""
    family, folders = FAMILIES[choice.family], machine.path_list("PATH")
    names = list(family.programs[language])
    if machine.getenv("PE_ENV") in family.cray_environments:
        names.insert(0, _CRAY_DRIVERS[language])
    major = (choice.version or "").partition(".")[0]
    for folder in folders:
        for name in names:
            spellings = [name, f"{name}-{major}"] if major else [name]
            yield from filter(None, (machine.which(each, [folder]) for each in spellings))
    yield from _numbered(machine, names, folders)


def _numbered(machine: Machine, names: Sequence[str], folders: Sequence[str]) -> list[str]:
    """Such as `clang-15` and `gcc13`, the newest first."""
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, names))})-?(\d+)[\d.]*")
    found: dict[str, int] = {}
    for folder in folders:
        machine.inputs.watch(folder)
        entries = sorted(os.listdir(folder)) if os.access(f"{folder}/.", os.R_OK) else []
        for match in filter(None, map(pattern.fullmatch, entries)):
            if path := machine.which(match[0], [folder]):
                found[path] = int(match[1])
    return sorted(found, key=lambda path: -found[path])


def is_chosen(choice: CompilerChoice, compiler_id: str, version: str) -> bool:
    has_version = choice.version is None or f"{version}.".startswith(f"{choice.version}.")
    return has_version and compiler_id in FAMILIES[choice.family].ids
