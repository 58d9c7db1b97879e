"""AMD's compilers, of ROCm and AOCC. Since ROCm 7, amdflang is LLVM's flang."""

from attrs import evolve

from recipe_build.host.compilers.description import Family
from recipe_build.host.compilers.families.clang import CLANG, FLANG

AMDCLANG = evolve(CLANG, banner="AMD", makes_pie=False)
CLASSIC_FLANG = evolve(
    FLANG,
    macro="__FLANG",
    version_macros=("__FLANG_MAJOR__", "__FLANG_MINOR__", "__FLANG_PATCHLEVEL__"),
    makes_pie=False,
)
FAMILY = Family(
    programs={"c": ["amdclang"], "cxx": ["amdclang++"], "fortran": ["amdflang"]},
    dialects=[AMDCLANG, CLASSIC_FLANG],
    brings_fortran=False,
    other_ids=["unknown"],
    cray_environments=["AMD", "AOCC"],
)
