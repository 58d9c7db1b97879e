"""The compilers of NVIDIA's HPC SDK."""

from attrs import evolve

from recipe_build.host.compilers.description import (
    Dialect,
    Directives,
    Family,
    Flags,
    FortranDialect,
    Unsupported,
)
from recipe_build.host.model import ModuleFormat


def _directive_flags(asked: Directives) -> Flags:
    if not asked.offload:
        return ["-acc=multicore"]
    if asked.offload != "cuda":
        raise Unsupported("it offloads only to NVIDIA's GPUs")
    gpus = ",".join(f"cc{number}" for number in asked.capabilities)
    return ["-acc=gpu" if asked.kind == "openacc" else "-mp=gpu", f"-gpu={gpus}"]


NVC = Dialect(
    id="nvhpc",
    macro="__NVCOMPILER",
    version_macros=("__NVCOMPILER_MAJOR__", "__NVCOMPILER_MINOR__", "__NVCOMPILER_PATCHLEVEL__"),
    openmp_flag="-mp",
    openmp_library="nvomp",
    directive_flags=_directive_flags,
    linked_flags=r"-(acc|mp|stdpar|cuda|cudalib|gpu|target)(=.*)?",
    show_link_flag="-v",
    makes_pie=False,
    has_own_libraries=True,
)
NVFORTRAN = evolve(
    FortranDialect.like(NVC),
    link_spellings={"-pthread": ["-lpthread"]},
    module_flags=["-module"],
    module_format=ModuleFormat(submodule_file="{ancestor}-{name}.mod"),
    any_suffix_flags=["-Mfreeform", "-Mpreprocess"],
    main_object="f90main.o",
    no_main_flag="-Mnomain",
    runtime_flag="-fortranlibs",
)
FAMILY = Family(
    programs={"c": ["nvc"], "cxx": ["nvc++"], "fortran": ["nvfortran"]},
    dialects=[NVC, NVFORTRAN],
    cray_environments=["NVHPC", "NVIDIA"],
)
