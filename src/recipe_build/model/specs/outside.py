"""What a project asks of the machine."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated

import attrs

from recipe_build.base import limits
from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import ITS_NAME, NO_ITEMS, Attribute, File, Items, Spec, Uses
from recipe_build.model.specs.settings import LANGUAGE, CompileAttributes, LinkAttributes, Words
from recipe_build.model.values import Path, Value

INSTALLED = "installed"  # A package's switch: take the machine's, and never build it.
DEVICE_KINDS = ("cpu", "openmp", "openacc", "cuda", "hip", "opencl", "sycl")
MPI_FLAVORS = {
    "mpich": "MPICH",
    "openmpi": "Open MPI",
    "intel": "Intel MPI",
    "mvapich": "MVAPICH",
    "cray": "Cray MPICH",
}

A = Attribute
_Switch = Annotated[str, A(t.SWITCH, "The state of its switch when no `-D` sets it")]
_Version = Annotated[str | None, A(t.REQUIREMENT, 'The versions that will do, as in ">=3,<5"')]
_Required = Annotated[bool, A(t.BOOLEAN, "If false, a miss disables its users and is no error")]


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Device(Spec):
    keyword = "device"

    kind: Annotated[str, A(t.one_of(*DEVICE_KINDS), "What it is")] = ITS_NAME
    arch: Annotated[
        Items[str], A(t.TEXT_OR_TEXTS, 'Architectures to compile for, as in ["sm_80"]')
    ] = NO_ITEMS
    backend: Annotated[str | None, A(t.one_of("amd", "nvidia"), "HIP's back end", '"amd"')] = None
    offload: Annotated[
        str | None, A(t.one_of("cuda", "hip"), "For OpenMP and OpenACC: the GPUs to offload to")
    ] = None
    compiler: Annotated[
        Value, A(t.ANY, "The compiler for its language: a name, path or program")
    ] = None
    default: _Switch = "auto"
    compile: CompileAttributes = CompileAttributes()
    link: LinkAttributes = LinkAttributes()

    @property
    def required(self) -> bool:
        """Only its switch makes a device required."""
        return False


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Package(Spec):
    keyword = "package"

    version: _Version = None
    required: _Required = True
    default: _Switch = "auto"
    package_name: Annotated[str, A(t.TEXT, "The name to look for")] = ITS_NAME
    kind: Annotated[str | None, A(t.one_of("mpi"), "It is an MPI library, whatever its name")] = (
        None
    )
    flavor: Annotated[str | None, A(t.one_of(*MPI_FLAVORS), "Which MPI library it must be")] = None
    components: Annotated[Items[str], A(t.TEXTS, "The parts needed")] = NO_ITEMS
    hints: Annotated[Items[File], A(t.HINTS, "Prefixes to look in first")] = NO_ITEMS
    features: Annotated[
        Mapping[str, Sequence[str]], A(t.FEATURES, "What it must have been built with")
    ] = MappingProxyType({})
    headers: Annotated[Items[str], A(t.TEXTS, "Find it by hand: headers that it has")] = NO_ITEMS
    libs: Annotated[Items[str], A(t.TEXTS, "Find it by hand: libraries that it has")] = NO_ITEMS
    folder: Annotated[
        Path | None, A(t.SOURCE_FOLDER, "Build it from the recipe or CMake project here")
    ] = None
    url: Annotated[str | None, A(t.LINE, "Build it from this tar or zip archive")] = None
    sha256: Annotated[str | None, A(t.hexadecimal(64), "The hash of the archive")] = None
    git: Annotated[str | None, A(t.LINE, "Build it from this repository")] = None
    commit: Annotated[str | None, A(t.hexadecimal(40, 64), "The commit, in full")] = None
    options: Annotated[
        Mapping[str, Value], A(t.PLAIN_RECORD, "The `-D` values with which it is built")
    ] = MappingProxyType({})
    prefer_installed: Annotated[bool, A(t.BOOLEAN, "Build it only if this machine lacks it")] = (
        False
    )

    @property
    def has_sources(self) -> bool:
        return bool(self.folder or self.url or self.git)

    @property
    def is_interpreter(self) -> bool:
        """Whether it is a plain `package python`, and not a library that is sought by that name."""
        is_sought = self.components or self.headers or self.libs
        is_renamed = "package_name" in self.origin.stated
        return self.name.lower() == "python" and not (is_sought or is_renamed)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Program(Spec):
    keyword = "program"

    names: Annotated[Items[str], A(t.TEXTS, "The names to look for", "its name")] = NO_ITEMS
    hints: Annotated[Items[File], A(t.HINTS, "Folders to look in first, each also with `bin/`")] = (
        NO_ITEMS
    )
    required: _Required = True
    version: _Version = None
    default: _Switch = "auto"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Probe(Spec):
    keyword = "probe"

    language: Annotated[str, A(LANGUAGE, "The code's language")] = "cxx"
    code: Annotated[str, A(t.TEXT, "The source text")]
    uses: Uses = NO_ITEMS
    flags: Annotated[Words, A(t.ARGUMENTS, "Flags for every attempt")] = NO_ITEMS
    compiler_launcher: Annotated[Words, A(t.ARGUMENTS, "A command put before the compiler")] = (
        NO_ITEMS
    )
    link: Annotated[bool, A(t.BOOLEAN, "Link it too")] = False
    execute: Annotated[bool, A(t.BOOLEAN, "Link it and run it; it must exit with code 0")] = False
    attempts: Annotated[
        Sequence[Sequence[str]], A(t.TEXT_LISTS, "Lists of flags, tried in turn")
    ] = ((),)
    timeout: Annotated[float, A(t.SECONDS, "Seconds for each attempt")] = limits.PROBE_SECONDS


Outside = Device | Package | Program
