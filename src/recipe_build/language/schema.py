"""The kinds of declaration, with the attributes that their specs declare, and the fields of values.

It drives validation, suggestions, the editor, the reference page and the highlighters' word lists.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from recipe_build.model import specs
from recipe_build.model.specs import DEVICE_KINDS as DEVICE_KINDS
from recipe_build.model.specs import LANGUAGES as LANGUAGES
from recipe_build.model.specs import base
from recipe_build.model.specs.base import Attribute as Attribute

FILE_NAME = "build.recipe"
EXTENDED_PROFILES = ("debug", "release", "relwithdebinfo", "coverage", "asan")  # If declared.
REPLACED_PROFILES = ("ubsan", "tsan")  # A recipe's own profile of such a name has no flags yet.
PROFILES = (*EXTENDED_PROFILES, *REPLACED_PROFILES)
DEFAULT_PROFILE = "release"


class Kind(NamedTuple):
    help: str
    spec: type[specs.Spec]
    fields: Mapping[str, str] = {}  # Besides `.name`.
    named: bool = True
    binds: bool = True  # Whether a bare name in its header becomes a name in the recipe.
    inside: tuple[str, ...] = ("",)  # The kinds that may hold it; "" is the top level.
    defaults: str | None = None  # The `defaults` that it starts from.

    @property
    def attributes(self) -> Mapping[str, Attribute]:
        declaring: type = self.spec
        return base.attributes_of(declaring)


COMPILE = base.attributes_of(specs.CompileAttributes)
LINK = base.attributes_of(specs.LinkAttributes)

_COMPILED = ("executable", "library")

KINDS: Mapping[str, Kind] = {
    "project": Kind(
        "Names the project. It is the first declaration",
        specs.Header,
        {"version": "Its version"},
        binds=False,
    ),
    "option": Kind(
        "A value that `-D name=value` sets. Its name stands for the value",
        specs.Option,
    ),
    "profile": Kind(
        "Chosen with `--profile`. It adds to a built-in one, but replaces `ubsan` or `tsan`",
        specs.Profile,
    ),
    "preset": Kind(
        "A whole build that `--preset` chooses. Its loop variables are axes of all its tests",
        specs.Preset,
        binds=False,
    ),
    "defaults": Kind(
        "Starting values for each later `target`, `test` or `job` in this scope and below",
        specs.Spec,  # It gets no spec: see `DEFAULTS`.
        binds=False,
        inside=("", *_COMPILED),
    ),
    "device": Kind(
        "A kind of processor, with its toolchain. It is also a switch",
        specs.Device,
        {
            "kind": "What it is",
            "arch": "The architectures compiled for",
            "backend": "HIP's back end",
            "offload": "The GPUs that it offloads to",
            "enabled": "Whether it is on, and its toolchain is here",
        },
    ),
    "package": Kind(
        "A library from outside the project, and a `-D` switch",
        specs.Package,
        {
            "found": "Whether it was found",
            "version": "The version found",
            "prefix": "Where it is installed",
            "path": "For `python`, the interpreter",
            "features": "What it was built with, as a record of lists",
            "compiler": "The compilers that built it, by language",
            "includes": "Its include folders",
            "libs": "Its libraries and other link flags, in order",
        },
    ),
    "program": Kind(
        "A program from outside the project, and a `-D` switch",
        specs.Program,
        {
            "found": "Whether it was found",
            "path": "Its file",
            "version": "The version that it states",
        },
    ),
    "probe": Kind(
        "Tries to compile, link or run some code",
        specs.Probe,
        {
            "ok": "Whether an attempt worked",
            "flags": "The attempt that worked",
            "log": "Each command and its output",
            "output": "With `execute`, the program's stdout",
        },
    ),
    "executable": Kind("A program, built into `bin/`", specs.Executable, defaults="target"),
    "library": Kind(
        "A library, built into `lib/`. With no sources it is header-only",
        specs.Library,
        defaults="target",
    ),
    "public": Kind(
        "What also applies to the target's users, transitively",
        specs.Public,
        named=False,
        binds=False,
        inside=(*_COMPILED, "defaults"),
    ),
    "source": Kind(
        "Compile settings for one of the target's sources",
        specs.Source,
        binds=False,
        inside=_COMPILED,
    ),
    "command": Kind(
        "Runs a program in `gen/NAME/`, to make files. With no `outputs` it is a task",
        specs.Command,
    ),
    "configure": Kind(
        "Fills in `@NAME@`, `#cmakedefine` and `#cmakedefine01`, into `gen/NAME/`",
        specs.Configure,
    ),
    "test": Kind(
        "A test. Inside an executable it runs that; elsewhere it has `run`",
        specs.Test,
        binds=False,
        inside=("", *_COMPILED),
        defaults="test",
    ),
    "metric": Kind(
        "A number that a test prints or writes, to check, to show and to compare with a baseline",
        specs.Metric,
        binds=False,
        inside=("test", "defaults"),
    ),
    "install": Kind(
        "Files for `recipe install`",
        specs.Install,
        binds=False,
    ),
    "export": Kind(
        "Installs targets as a package for recipe, CMake and pkg-config",
        specs.Export,
        binds=False,
    ),
    "pipeline": Kind(
        "Settings for all CI jobs",
        specs.Pipeline,
        named=False,
        binds=False,
    ),
    "job": Kind("A CI job", specs.Job, binds=False, defaults="job"),
}

# What `defaults NAME { … }` may hold.
DEFAULTS = {
    "target": KINDS["library"].attributes,
    "test": KINDS["test"].attributes,
    "job": KINDS["job"].attributes,
}

PATH_FIELDS = {
    "name": "The last part",
    "stem": "The name without its suffix",
    "suffix": "The suffix, with its dot",
    "dir": "The folder that holds it",
}
PROC_MAP_FIELDS = {"ranks": "Ranks in all", "ppn": "Ranks per node", "nodes": "Nodes, rounded up"}
COMPILER_FIELDS = {
    "id": "gcc, clang, intel-llvm, nvcc, nvhpc, …",
    "version": "Its version",
    "path": "Its file",
}
HOST_FIELDS = {"os": "linux, darwin, …", "arch": "x86_64, aarch64, …"}
PREDEFINED = {
    "project": "The project: `.name`, `.version`",
    "devices": "All devices declared so far",
    "presets": "All presets declared so far",
    "profile": "The chosen profile",
    "debug": "The profile with no optimisation, and debug information",
    "release": "The profile with full optimisation, and NDEBUG",
    "relwithdebinfo": "The profile with optimisation, debug information and NDEBUG",
    "coverage": "The profile that counts the lines run",
    "asan": "The profile with AddressSanitizer",
    "ubsan": "The profile with UndefinedBehaviorSanitizer",
    "tsan": "The profile with ThreadSanitizer",
    "compiler": "By language (`.c .cxx .cuda .hip .sycl .fortran`): `.id`, `.version`, `.path`",
    "host": "This machine: `.os`, `.arch`",
    "install_prefix": "Where the project will be installed, as `-D install_prefix` sets it",
    "install_libdir": "The library folder in that prefix, as `-D install_libdir` sets it",
    "here": "The folder of the file that holds this text",
    "self": "The enclosing declaration",
}
STATEMENTS = {
    "include": ("path", "Run a file in this scope, or a folder's build.recipe in a child scope"),
    "error": ("text", "Stop with an error"),
    "warning": ("text", "Show a warning"),
    "print": ("text", "Show a line while generating"),
}


def built_in_name(profile: specs.Profile) -> str | None:
    """The built-in profile that it is or extends."""
    names = EXTENDED_PROFILES if profile.origin.node else PROFILES
    return profile.name if profile.name in names else None


def attributes_of(kind: str, name: str = "") -> Mapping[str, Attribute]:
    """What a block may set. The name matters only for `defaults`."""
    return DEFAULTS[name] if kind == "defaults" else KINDS[kind].attributes
