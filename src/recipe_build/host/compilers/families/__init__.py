"""The families of compilers, one file each, and the programs that `compiler` can choose."""

import os
import re
from collections.abc import Iterator, Sequence

from recipe_build.host.compilers.description import Dialect, FortranDialect
from recipe_build.host.compilers.families import amd, clang, cray, gcc, intel, nvhpc
from recipe_build.host.machine import Machine
from recipe_build.model.toolsets import CompilerChoice

CRAY_DRIVERS = {"c": "cc", "cxx": "CC", "fortran": "ftn"}
# Those whose compilers also pose as another's come first.
FAMILIES = {
    "nvhpc": nvhpc.FAMILY,
    "intel": intel.FAMILY,
    "cray": cray.FAMILY,
    "amd": amd.FAMILY,
    "clang": clang.FAMILY,
    "gcc": gcc.FAMILY,
}
_NVCC_VERSION = ("__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__", "__CUDACC_VER_BUILD__")
DIALECTS = [
    Dialect(id="nvcc", macro="__NVCC__", version_macros=_NVCC_VERSION),
    *(dialect for family in FAMILIES.values() for dialect in family.dialects),
    # Any other gets only the flags that nearly all compilers take.
    Dialect(id="unknown", macro="", version_macros=()),
    FortranDialect(id="unknown", macro="", version_macros=()),
]


def family_programs(machine: Machine, choice: CompilerChoice, language: str) -> Iterator[str]:
    """Each program on the PATH that may be the chosen compiler, the likeliest first."""
    family, folders = FAMILIES[choice.family], machine.path_list("PATH")
    names = list(family.programs[language])
    if machine.getenv("PE_ENV") in family.cray_environments:
        names.insert(0, CRAY_DRIVERS[language])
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
