"""The Cray Compiling Environment: a clang, and a Fortran compiler of its own."""

from attrs import evolve

from recipe_build.host.compilers.description import (
    Directives,
    Family,
    Flags,
    FortranDialect,
    Unsupported,
)
from recipe_build.host.compilers.families.clang import CLANG
from recipe_build.host.model import ModuleFormat


def _directive_flags(asked: Directives) -> Flags:
    """A `craype-accel` module chooses the GPU. Without one, the same flags give host code."""
    if asked.kind == "openacc" and asked.language != "fortran":
        raise Unsupported("it has OpenACC only for Fortran")
    if not asked.offload:
        raise Unsupported("its OpenACC is for GPUs, and needs `offload`")
    if asked.offload == "cuda":
        targets = [f"nvidia{number}" for number in asked.capabilities]
    else:
        targets = [f"amd_{name.partition(':')[0]}" for name in asked.arch]
    if asked.getenv("CRAY_ACCEL_TARGET") not in targets:
        raise Unsupported(f"it needs the module craype-accel-{targets[0].replace('_', '-')}")
    return ["-hacc"] if asked.kind == "openacc" else []


CRAYCC = evolve(
    CLANG,
    macro="__cray__",
    openmp_library="craymp",
    directive_flags=_directive_flags,
    makes_pie=False,
    has_own_libraries=True,
)
OLD_CRAYFTN = FortranDialect(
    id="cray",
    macro="_CRAYFTN",
    version_macros=("_RELEASE_MAJOR", "_RELEASE_MINOR", "_RELEASE_PATCHLEVEL"),
    pic_flag="-hPIC",
    openmp_flag="-homp",
    openmp_library="craymp",
    directive_flags=_directive_flags,
    openacc_devices={},
    linked_flags=r"-h ?(omp|acc)",
    show_link_flag="-v",
    makes_pie=False,
    has_own_libraries=True,
    link_spellings={"-pthread": ["-lpthread"]},
    module_flags=["-em", "-ef", "-J"],  # Write module files, and name them in lower case.
    module_format=ModuleFormat(submodule_file="{name}.mod"),
    any_suffix_flags=["-ffree", "-eT"],
    preprocess_to_file_flag="-eP",
)
CRAYFTN = evolve(
    OLD_CRAYFTN,
    since=(18, 0, 1),
    module_format=ModuleFormat(submodule_file="{ancestor}.{name}.smod"),
)
FAMILY = Family(
    programs={"c": ["craycc"], "cxx": ["crayCC", "craycxx"], "fortran": ["crayftn"]},
    dialects=[CRAYCC, CRAYFTN, OLD_CRAYFTN],
    other_ids=["unknown"],
    cray_environments=["CRAY"],
)
