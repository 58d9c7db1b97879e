"""What the built-in settings `compiler` and `mpi` can choose."""

from __future__ import annotations

import re
from typing import Self

import attrs

from recipe_build.base.diagnostics import RecipeError, nearest
from recipe_build.model import specs
from recipe_build.model.origin import Origin
from recipe_build.model.specs.outside import MPI_FLAVORS as MPI_FLAVORS

COMPILER_FAMILIES = ("gcc", "clang", "intel", "nvhpc", "cray", "amd")
# What `procs` uses in a recipe that declares no `package mpi`.
UNDECLARED_MPI = specs.Package(name="mpi", origin=Origin("package", "mpi"), required=False)

_PROGRAM_FAMILIES = {"g++": "gcc", "gfortran": "gcc", "gnu": "gcc", "llvm": "clang"}
_PROGRAM_FAMILIES |= {"icx": "intel", "icpx": "intel", "ifx": "intel", "oneapi": "intel"}
_PROGRAM_FAMILIES |= {"nvc": "nvhpc", "nvidia": "nvhpc", "amdclang": "amd", "cce": "cray"}


@attrs.frozen
class CompilerChoice:
    family: str
    version: str | None = None  # Its first numbers: `13` stands for any 13.x.

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None if the text leaves the choice to the variables."""
        if (text := text.strip()) in ("", "auto"):
            return None
        name = re.sub(r"[-@/ ]?[0-9]+(\.[0-9]+)*$", "", text)
        version = text.removeprefix(name).lstrip("-@/ ")
        suffix = f"-{version}" if version else ""
        if name in COMPILER_FAMILIES and text == name + suffix:
            return cls(name, version or None)
        meant = {family: family for family in COMPILER_FAMILIES} | _PROGRAM_FAMILIES
        advice = "add a version as in `gcc-13`; to name a program, set CC, CXX or FC"
        for match in [] if "/" in name else nearest(name, meant):
            advice = f"did you mean `{meant[match]}{suffix}`?"
        raise RecipeError(f"`{text}` is not one of {', '.join(COMPILER_FAMILIES)}", help=advice)

    def __str__(self) -> str:
        return f"{self.family}-{self.version}" if self.version else self.family


@attrs.frozen
class Toolset:
    """What the two settings chose. It comes before `CC`, `MPICC` and their like."""

    compiler: CompilerChoice | None = None
    mpi_flavor: str | None = None
    mpi_location: str | None = None


def is_mpi(spec: specs.Spec) -> bool:
    """Whether it is a package that is sought as an MPI library, under whatever name."""
    if not isinstance(spec, specs.Package) or spec.headers or spec.libs:
        return False
    return spec.kind == "mpi" or spec.package_name.lower() == "mpi"
