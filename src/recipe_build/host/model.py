"""What the rest of recipe asks of the machine, and the answers that it gets."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from attrs import Factory, field, frozen

from recipe_build.base import limits
from recipe_build.state.manifest import Mpi

INSTRUMENTING_PROFILES = frozenset(["coverage", "asan", "ubsan", "tsan"])


def _hashable(words: Sequence[str]) -> Sequence[str]:
    return tuple(words)  # A request is the key of its cached answer.


@frozen
class Missing:
    """Why a look-up found nothing."""

    reason: str  # Stands alone in a line: "no CUDA compiler was found".
    tried: Sequence[str] = ()  # Each place, with what was wrong there.
    help: str | None = None  # How to get it.
    not_installed: bool = False  # A compiler or MPI that is absent, not broken or wrongly named.


@frozen
class DeviceRequest:
    name: str
    kind: str
    arch: Sequence[str] = field(default=(), converter=_hashable)
    backend: str | None = None
    compiler: str | None = None
    offload: str | None = None


@frozen
class Offload:
    """A runtime that takes directives to a GPU, with a program that checks whether it can."""

    runtime: str
    variables: Sequence[tuple[str, str]]  # For tests. They forbid it to use the host instead.
    command: Sequence[str]  # Builds the program, given `-o OUTPUT SOURCE`.
    build_variables: Sequence[str]
    suffix: str
    code: str


@frozen
class Usage:
    """What a package or a device gives the targets that use it, in the spelling of gcc."""

    includes: Sequence[str] = ()  # System include folders, for every language.
    defines: Sequence[str] = ()
    flags: Sequence[str] = ()  # For the C family.
    language_flags: Mapping[str, Sequence[str]] = Factory(dict)  # By language.
    link: Sequence[str] = ()  # Order and repeats matter. Holds the run paths that it needs.
    whole_libraries: Sequence[str] = ()  # Files in `link` that a link must take all of, once.
    fortran_link: Sequence[str] = ()  # Goes before `link` when the link has Fortran objects.
    c_std: int | None = None  # The least standard that users must have.
    cxx_std: int | None = None
    extensions: bool | None = None
    link_language: str | None = None  # A static library's language, whose runtime a link needs.
    devices: Sequence[str] = ()  # Hardware that tests then need, as in `Test.devices`.
    openmp: bool = False  # Each compiler adds its own flag.
    link_inputs: Sequence[str] = ()  # The files that `link` names; a change to one must relink.
    relocatable_for: Sequence[DeviceRequest] = ()  # Its archives need these devices' link step.
    offloads: Sequence[Offload] = ()
    lacking: Mapping[str, Missing] = Factory(dict)  # The languages that it can't serve.


@frozen
class CompileSettings:
    """All that decides how a source is compiled. Paths are ready for the command line."""

    profile: str | None = None  # A built-in profile, whose flags the compiler knows.
    standard: int | None = None  # C's for C, else C++'s. Unused for Fortran.
    extensions: bool = False
    position_independent: bool = False
    openmp: bool = False
    separable: bool = False
    arch: Sequence[str] = ()
    defines: Sequence[str] = ()
    includes: Sequence[str] = ()
    system_includes: Sequence[str] = ()
    flags: Sequence[str] = ()  # For the host compiler, where there is one.
    language_flags: Sequence[str] = ()  # For this compiler itself, as they are.
    module_folder: str | None = None  # Where Fortran modules are written.


@frozen
class LinkSettings:
    profiles: Sequence[str] = ()  # The built-in profiles of all its objects.
    openmp: bool = False
    arch: Sequence[str] = ()
    flags: Sequence[str] = ()
    separable: bool = False  # It has relocatable device code.
    has_fixed_addresses: bool = False  # Some objects were not asked to be position-independent.
    without_main: bool = False  # A Fortran driver is not to add its object with `main`.
    is_final: bool = False  # The linker is the one that runs, and not a guess at another project's.


class Caching(enum.Enum):
    """How a compiler stands to ccache."""

    SAFE = enum.auto()
    WRAPPED = enum.auto()  # It may add flags that ccache would have to know of.
    BUILT_IN = enum.auto()  # It runs ccache already.
    UNSAFE = enum.auto()


@frozen
class ModuleFormat:
    """How a Fortran compiler keeps modules."""

    is_reread: bool = True  # Reading a module reads those that it uses too, and it has no `.smod`.
    submodule_file: str = "{ancestor}@{name}.smod"


class Compiler(Protocol):
    """One compiler for one language."""

    language: str
    id: str
    version: str
    path: str
    fingerprint: str  # Changes with the programs behind it, which must rebuild what it built.
    # As `NAME=value`, those such as `CPATH` that are set, and change what a compile gives.
    compile_variables: Sequence[str]
    link_variables: Sequence[str]
    caching: Caching
    passes: str | None  # How `cached_compile.sh` gets all of its preprocessed text, if it can.
    implied_flags: tuple[str, ...]  # What its driver and wrappers pass to the compiler proper.
    module_format: ModuleFormat
    openmp_library: str  # Compilers that have the same one can link each other's parallel code.
    main_object: str | None  # Where its Fortran programs get `main` from, if not from themselves.

    def compile_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        """The command up to its files, with the `*FLAGS` variables.

        `force_language` says that the source's suffix is that of another language.
        """

    def file_arguments(self, source: str, output: str, depfile: str) -> list[str]:
        """The end of a compile command, which also writes a depfile in gcc's form."""

    def preprocess_arguments(self, source: str, file: str) -> list[str]:
        """The end of a command that prints a preprocessed source, or else writes it to `file`."""

    def header_list_flags(self, command: Sequence[str], file: str) -> list[str]:
        """Where the depfile is that of one pass only: flags that make all list their headers."""

    def assembler_flags(self, depfile: str) -> list[str]:
        """Flags that make the assembler list what it reads, if there are any."""

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        """Like `compile_command`, in flags that clangd reads."""

    def link_command(self, settings: LinkSettings) -> list[str]:
        """The command up to `-o OUTPUT INPUTS LIBRARIES`, with `LDFLAGS`. Takes gcc's flags."""

    def link_words(self, words: Sequence[str]) -> list[str]:
        """Libraries and other words of gcc's for a link, as it takes them."""

    def parallel_flags(self, flags: Sequence[str]) -> list[tuple[str, ...]]:
        """Its own flags for parallel or device code among these, which it needs to link too."""

    def instruments(self, profile: str) -> bool:
        """Whether it has the coverage or the sanitizer of a built-in profile."""

    def openmp_runtime(self, linker: "Compiler") -> list[str]:
        """The library for its OpenMP objects, if that of `linker` won't serve them."""

    def must_link(self, separable: bool) -> bool:
        """Whether only this compiler can link its objects, because they hold device code."""

    def device_link_command(self, settings: LinkSettings) -> list[str] | None:
        """The command up to `-o OBJECT INPUTS`, if relocatable code is linked in its own step."""

    def runtime_libraries(self, linker: "Compiler", settings: LinkSettings) -> list[str]:
        """What its objects need at the end of a link that `linker` runs. `settings` are theirs."""


def described(compilers: Iterable[Compiler]) -> dict[str, dict[str, str]]:
    """As a manifest or a package tells what it was built with."""
    return {c.language: {"id": c.id, "version": c.version, "path": c.path} for c in compilers}


# The compiler for a language and a choice, for those compilers that drive another.
FindCompiler = Callable[[str, str | None], Compiler | Missing]


@frozen
class Device:
    """A device whose toolchain is here."""

    kind: str
    usage: Usage = Usage()
    arch: Sequence[str] = ()  # What is compiled for: as asked, or the default that `notice` states.
    backend: str | None = None
    compiler: Compiler | None = None  # For sources in the device's own language.
    version: str | None = None
    notice: str | None = None  # Said to the user at generation.
    offload: str | None = None


@frozen
class PackageRequest:
    name: str  # `package_name`, or else the declaration's name.
    version: str | None = None  # A requirement such as ">=3,<5".
    components: Sequence[str] = field(default=(), converter=_hashable)
    hints: Sequence[str] = ()
    location: str | None = None  # From `-D name=PATH`: look nowhere else.
    headers: Sequence[str] = field(default=(), converter=_hashable)
    libs: Sequence[str] = field(default=(), converter=_hashable)
    flavor: str | None = None  # Of MPI.
    is_interpreter: bool = False  # It stands for the headers of a Python.


@frozen
class Subbuild:
    """The build of a package from its sources, in a Ninja folder of its own. Paths are absolute."""

    owner: str  # The build folder that runs it.
    source_dir: str
    build_dir: str
    ninja: str
    goals: Sequence[str] = ()  # As its own Ninja spells them.
    files: Sequence[str] = ()  # The libraries and objects that it makes for its users.
    shared: Mapping[str, str] = Factory(dict)  # The real file of each that is loaded, by soname.
    needs: Sequence["Subbuild"] = ()  # Those of other packages, which must be built first.
    digest: str = ""  # Changes with its commands.
    inner_sources: Sequence[str] = ()  # The folders of the packages that it builds itself.

    @property
    def with_needs(self) -> list["Subbuild"]:
        """Itself last."""
        needs = (each for need in self.needs for each in need.with_needs)
        return list({each.build_dir: each for each in (*needs, self)}.values())


@frozen
class Package:
    usage: Usage
    origin: str  # How it was found: "pkg-config: /usr/lib/pkgconfig/zlib.pc".
    version: str | None = None
    prefix: str | None = None
    features: Mapping[str, Sequence[str]] = Factory(dict)
    # What it was built with: each language's `id`, `version` and `path`.
    compilers: Mapping[str, Mapping[str, str]] = Factory(dict)
    mpi: Mpi | None = None
    name: str | None = None  # An export's own spelling of its name.
    namespace: str = ""  # What CMake puts before the names of an export's targets.
    components: Sequence[str] = ()  # The targets of an export that are used.
    path: str | None = None  # Python's interpreter.
    module_suffix: str | None = None  # That of the modules which it imports.
    subbuild: Subbuild | None = None


@frozen
class ProgramRequest:
    names: Sequence[str]
    hints: Sequence[str] = ()
    version: str | None = None
    location: str | None = None  # From `-D name=PATH`: the file, or a folder that holds it.


@frozen
class Program:
    path: str
    version: str | None = None


@frozen
class ProbeRequest:
    language: str
    code: str
    settings: CompileSettings = CompileSettings()
    launcher: Sequence[str] = ()
    link: Sequence[str] | None = None  # The libraries, or None to compile only.
    attempts: Sequence[Sequence[str]] = ((),)
    timeout: float = limits.PROBE_SECONDS
    device: DeviceRequest | None = None  # Whose compiler to use, for a device's language.
    execute: bool = False


@frozen
class Probe:
    ok: bool
    flags: Sequence[str] | None  # The attempt that worked.
    log: str  # Each command, and what it printed.
    messages: Sequence[str] = ()  # Only the lines that were printed.
    output: str | None = None  # The stdout of the last attempt, if its program ran.
