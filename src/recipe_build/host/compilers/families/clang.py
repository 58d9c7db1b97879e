"""LLVM's clang and flang."""

from recipe_build.host.compilers.description import (
    Dialect,
    Directives,
    Family,
    Flags,
    FortranDialect,
    Unsupported,
)
from recipe_build.host.model import ModuleFormat

LINKED_FLAGS = (
    r"--offload-arch=.*|-fopenmp-targets=.*|-Xopenmp-target\S* .*|-foffload-lto(=.*)?"
    r"|-fsycl(-targets=.*)?"
)


def _directive_flags(asked: Directives) -> Flags:
    if asked.kind == "openacc":  # It takes -fopenacc, and runs nothing in parallel.
        raise Unsupported("it has no OpenACC")
    names = (name.replace("compute_", "sm_") for name in asked.arch)
    return [f"--offload-arch={name}" for name in dict.fromkeys(names)]


CLANG = Dialect(
    id="clang",
    macro="__clang__",
    version_macros=("__clang_major__", "__clang_minor__", "__clang_patchlevel__"),
    is_clang=True,
    draft_standards={"20": ("2a", 10), "23": ("2b", 17), "c23": ("2x", 18)},
    colour_flags=("-fdiagnostics-color=always",),
    openmp_library="omp",
    directive_flags=_directive_flags,
    linked_flags=LINKED_FLAGS,
)
FLANG = FortranDialect(
    id="flang",
    macro="__flang_major__",
    version_macros=("__flang_major__", "__flang_minor__", "__flang_patchlevel__"),
    openmp_library="omp",
    directive_flags=_directive_flags,
    linked_flags=LINKED_FLAGS,
    module_format=ModuleFormat(submodule_file="{ancestor}-{name}.mod"),
)
FAMILY = Family(
    programs={"c": ["clang"], "cxx": ["clang++"], "fortran": ["flang", "flang-new"]},
    dialects=[CLANG, FLANG],
    brings_fortran=False,
)
