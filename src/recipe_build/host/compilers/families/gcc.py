"""GCC."""

from recipe_build.host.compilers.description import (
    LINK_PROFILES,
    PROFILES,
    Dialect,
    Directives,
    Family,
    Flags,
    FortranDialect,
    Unsupported,
)
from recipe_build.host.model import ModuleFormat

_VERSION = ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
_COLOUR = ("-fdiagnostics-color=always",)
# A current ptxas, if it is on the PATH, refuses the old PTX of gcc's defaults and libraries.
UNCHECKED_PTX = "-Wa,--no-verify"
_PTX_LEVELS = (53, 70, 75, 80)  # What gcc 12 has. The driver compiles PTX for any later GPU.


def _directive_flags(asked: Directives) -> Flags:
    flags = ["-fopenacc"] if asked.kind == "openacc" else []
    if not asked.offload:
        return [*flags, "-foffload=disable"]  # Else it takes each kind of GPU that it has.
    # A distribution's hardening is for the host only.
    options = ["-fcf-protection=none", "-fno-stack-protector", "-lm"]
    options += ["-lgfortran"] if asked.language == "fortran" else []
    if asked.offload == "cuda":
        target = "nvptx-none"
        options += ["-latomic", UNCHECKED_PTX]
        levels = [level for level in _PTX_LEVELS if level <= asked.capabilities[0]]
        options += [f"-misa=sm_{levels[-1]}"] if levels and asked.major_version >= 12 else []
    elif len(asked.arch) > 1:
        raise Unsupported("it compiles for one AMD architecture at a time")
    else:
        target = "amdgcn-amdhsa"
        options.append(f"-march={asked.arch[0]}")
    return [*flags, f"-foffload={target}", offload_options(asked.major_version, target, options)]


def offload_options(major_version: int, target: str, options: Flags) -> str:
    return f"-foffload{'-options' * (major_version >= 12)}={target}={' '.join(options)}"


GCC = Dialect(
    id="gcc",
    macro="__GNUC__",
    version_macros=_VERSION,
    draft_standards={"20": ("2a", 10), "23": ("2b", 11), "c23": ("2x", 14)},
    colour_flags=_COLOUR,
    directive_flags=_directive_flags,
)
GFORTRAN = FortranDialect(
    id="gcc",
    macro="__GNUC__",
    version_macros=_VERSION,
    profiles=PROFILES,
    link_profiles=LINK_PROFILES,
    colour_flags=_COLOUR,
    directive_flags=_directive_flags,
    module_format=ModuleFormat(is_reread=False),
)
FAMILY = Family(
    programs={"c": ["gcc"], "cxx": ["g++"], "fortran": ["gfortran"]},
    dialects=[GCC, GFORTRAN],
    cray_environments=["GNU"],
)
