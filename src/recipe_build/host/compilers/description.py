"""What a file in `families/` says about its compilers. Each default is gcc's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

from attrs import Factory, asdict, frozen

from recipe_build.host.model import ModuleFormat

Flags = Sequence[str]

PROFILES: Mapping[str, Flags] = {
    "release": ["-O3", "-DNDEBUG"],
    "debug": ["-O0", "-g"],
    "relwithdebinfo": ["-O2", "-g", "-DNDEBUG"],
    "coverage": ["-O0", "-g", "--coverage"],
    "asan": ["-O1", "-g", "-fsanitize=address", "-fno-omit-frame-pointer"],
    "ubsan": ["-O1", "-g", "-fsanitize=undefined", "-fno-sanitize-recover=all"],
    "tsan": ["-O1", "-g", "-fsanitize=thread"],
}
LINK_PROFILES: Mapping[str, Flags] = {
    "coverage": ["--coverage"],
    "asan": ["-fsanitize=address"],
    "ubsan": ["-fsanitize=undefined"],
    "tsan": ["-fsanitize=thread"],
}


class Unsupported(Exception):
    """Why a compiler has no flags for some directives."""


@frozen
class Directives:
    """The OpenMP offload or the OpenACC that a device asks of one compiler."""

    kind: str  # openmp or openacc
    offload: str | None  # cuda or hip
    arch: Sequence[str]  # As in `sm_80` or `gfx90a`. Not empty with `offload`.
    language: str
    major_version: int
    getenv: Callable[[str], str | None]

    @property
    def capabilities(self) -> list[int]:
        """80 for `sm_80` and `compute_80`, the oldest first."""
        return sorted({int(name.partition("_")[2].rstrip("af")) for name in self.arch})


def no_directives(asked: Directives) -> Flags:
    raise Unsupported("recipe knows no flags for it")


@frozen(kw_only=True)
class Dialect:
    """How to tell one compiler from the others, and what it takes and needs."""

    id: str  # What recipes see.
    macro: str  # It defines this. Of several that fit, the first in `families.DIALECTS` is taken.
    version_macros: Sequence[str]
    banner: str = ""  # It has this in `__VERSION__`.
    since: tuple[int, ...] = ()  # The first version that this describes.
    is_clang: bool = False  # It has clang's driver.

    profiles: Mapping[str, Flags] = PROFILES
    link_profiles: Mapping[str, Flags] = LINK_PROFILES
    # A standard's working name, and the first version that knows its final one.
    draft_standards: Mapping[str, tuple[str, int]] = Factory(dict)
    colour_flags: Flags = ()  # Ninja strips the colour when piped.
    pic_flag: str = "-fPIC"

    openmp_flag: str = "-fopenmp"
    openmp_library: str = "gomp"  # Each of the others also serves gcc's objects.
    # For compiles, beyond `openmp_flag`. Those that match `linked_flags` reach the link.
    directive_flags: Callable[[Directives], Flags] = no_directives
    # The `ACC_DEVICE_TYPE` for each `offload`, if its OpenACC could fall back to the host.
    openacc_devices: Mapping[str, str] = Factory(lambda: {"cuda": "nvidia", "hip": "radeon"})
    # Flags for parallel or device code that its link needs too. One may be two words.
    linked_flags: str = r"-fopenacc(-dim=.*)?|-foffload(-options)?=.*"

    show_link_flag: str = "-###"
    makes_pie: bool = True  # If not, an executable's objects don't fit another driver's link.
    has_own_libraries: bool = False  # Another family's link must add them.
    link_spellings: Mapping[str, Flags] = Factory(dict)  # For link flags of gcc's that it refuses.


@frozen(kw_only=True)
class FortranDialect(Dialect):
    """Here the default is to have no coverage and no sanitizers, as few besides gfortran do."""

    profiles: Mapping[str, Flags] = Factory(
        lambda: {name: f[:2] if name in LINK_PROFILES else f for name, f in PROFILES.items()}
    )
    link_profiles: Mapping[str, Flags] = Factory(dict)

    module_flags: Flags = ("-J",)  # The folder follows.
    module_format: ModuleFormat = Factory(ModuleFormat)
    any_suffix_flags: Flags = ("-x", "f95-cpp-input", "-ffree-form")  # Free form, preprocessed.
    preprocess_to_file_flag: str | None = None  # Needed where `-E` prints nothing.

    main_object: str | None = None  # The file with `main` that its driver adds to each program.
    no_main_flag: str | None = None
    # In place of a list of its libraries, where its family's C or C++ driver links.
    runtime_flag: str | None = None

    @classmethod
    def like(cls, of_c: Dialect) -> Self:
        """For a Fortran compiler that takes what its family's C compiler does, but its profiles."""
        shared = asdict(of_c, recurse=False)
        del shared["profiles"], shared["link_profiles"]
        return cls(**shared)


@frozen(kw_only=True)
class Family:
    """The compilers that the `compiler` setting chooses together."""

    programs: Mapping[str, Sequence[str]]  # By language, the likeliest first.
    dialects: Sequence[Dialect]
    other_ids: Sequence[str] = ()  # What its programs may say that they are, besides.
    cray_environments: Sequence[str] = ()  # Each `PE_ENV` under which Cray's drivers run it.
    brings_fortran: bool = True  # If not, naming its C compiler in `CC` keeps gfortran.
    mpi_wrappers: Mapping[str, Sequence[str]] = Factory(dict)  # Intel MPI's, by language.

    @property
    def ids(self) -> list[str]:
        return [*(dialect.id for dialect in self.dialects), *self.other_ids]
