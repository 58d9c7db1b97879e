"""Intel's oneAPI compilers, and the classic ones. They offload only to Intel's own GPUs."""

from attrs import evolve

from recipe_build.host.compilers.description import (
    Dialect,
    Directives,
    Family,
    Flags,
    FortranDialect,
    Unsupported,
)
from recipe_build.host.compilers.families.clang import CLANG, LINKED_FLAGS

_LINKED_FLAGS = rf"-qopenmp|-fiopenmp|-q?mkl(=.*)?|-Xs .*|-Xsycl-target\S* .*|{LINKED_FLAGS}"


def _directive_flags(asked: Directives) -> Flags:
    is_openacc = asked.kind == "openacc"
    raise Unsupported("it has no OpenACC" if is_openacc else "it offloads only to Intel's GPUs")


ICX = evolve(
    CLANG,
    id="intel-llvm",
    macro="__INTEL_LLVM_COMPILER",
    version_macros=["__INTEL_LLVM_COMPILER"],
    draft_standards={"23": ("2b", 2024), "c23": ("2x", 2025)},
    openmp_flag="-qopenmp",
    openmp_library="iomp5",
    directive_flags=_directive_flags,
    linked_flags=_LINKED_FLAGS,
    makes_pie=False,
    has_own_libraries=True,
)
ICC = Dialect(
    id="intel",
    macro="__INTEL_COMPILER",
    version_macros=["__INTEL_COMPILER"],
    openmp_library="iomp5",
    directive_flags=_directive_flags,
    linked_flags=_LINKED_FLAGS,
    show_link_flag="-v",
    makes_pie=False,
    has_own_libraries=True,
)
IFORT = evolve(
    FortranDialect.like(ICC),
    openmp_flag="-qopenmp",
    module_flags=["-module"],
    any_suffix_flags=["-free", "-fpp"],
    main_object="for_main.o",
    no_main_flag="-nofor-main",
)
IFX = evolve(IFORT, id=ICX.id, macro=ICX.macro, version_macros=ICX.version_macros)
FAMILY = Family(
    programs={"c": ["icx", "icc"], "cxx": ["icpx", "icpc"], "fortran": ["ifx", "ifort"]},
    dialects=[ICX, IFX, ICC, IFORT],
    cray_environments=["INTEL"],
    mpi_wrappers={
        "c": ["mpiicx", "mpiicc"],
        "cxx": ["mpiicpx", "mpiicpc"],
        "fortran": ["mpiifx", "mpiifort"],
    },
)
