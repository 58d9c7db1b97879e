"""The one table of kinds, attributes and fields.

It drives validation, suggestions, the editor, the reference page and the highlighters' word lists.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from recipe_build.model import attribute_types as t

FILE_NAME = "build.recipe"
LANGUAGES = ("c", "cxx", "cuda", "hip", "sycl", "fortran")
DEVICE_KINDS = ("cpu", "openmp", "cuda", "hip", "opencl", "sycl")
OPTION_TYPES = ("bool", "int", "string", "path", "list", "proc_map")
PROFILES = ("debug", "release", "relwithdebinfo", "coverage", "asan")
DEFAULT_PROFILE = "release"


class Attribute(NamedTuple):
    type: t.Type
    help: str
    default: str | None = None  # For readers. The stage that uses the attribute applies it.
    required: bool = False


class Kind(NamedTuple):
    help: str
    attributes: Mapping[str, Attribute]
    fields: Mapping[str, str] = {}  # Besides `.name`.
    named: bool = True
    binds: bool = True  # Whether a bare name in its header becomes a name in the recipe.
    inside: tuple[str, ...] = ("",)  # The kinds that may hold it; "" is the top level.
    defaults: str | None = None  # The `defaults` that it starts from.


A = Attribute
_LANGUAGE = t.one_of(*LANGUAGES)
_SKIP = A(t.REASON, "Disable it, and say why")
_SWITCH = A(t.SWITCH, "The state of its switch when no `-D` sets it", '"auto"')
_ENV = A(t.ENVIRONMENT, "Environment variables")
_VERSION = A(t.REQUIREMENT, 'The versions that will do, as in ">=3,<5"')
_REQUIRED = A(t.BOOLEAN, "If false, a miss disables its users and is no error", "true")
_USES = A(t.USES, "Targets, packages and devices that it builds on; a string names a target")

COMPILE = {
    "includes": A(t.FILES, "Include folders"),
    "defines": A(t.DEFINES, 'Macros, as "NAME" or "NAME=value"'),
    "flags": A(t.ARGUMENTS, "Flags for all C-family languages; for the host compiler under nvcc"),
    "c_flags": A(t.ARGUMENTS, "Flags for C"),
    "cxx_flags": A(t.ARGUMENTS, "Flags for C++"),
    "cuda_flags": A(t.ARGUMENTS, "Flags for CUDA"),
    "hip_flags": A(t.ARGUMENTS, "Flags for HIP"),
    "sycl_flags": A(t.ARGUMENTS, "Flags for SYCL"),
    "fortran_flags": A(t.ARGUMENTS, "Flags for Fortran"),
    "c_std": A(t.one_of("89", "90", "99", "11", "17", "23", store=int), "The C standard"),
    "cxx_std": A(
        t.one_of("98", "11", "14", "17", "20", "23", "26", store=int),
        "The C++ standard, also for CUDA, HIP and SYCL",
    ),
    "extensions": A(t.BOOLEAN, "Allow GNU extensions to the standard", "false"),
    "language": A(_LANGUAGE, "The sources' language", "by suffix"),
    "separable": A(t.BOOLEAN, "Make relocatable device code", "false"),
    "compiler_launcher": A(t.ARGUMENTS, "A command put before the compiler", "ccache, if found"),
}
LINK = {
    "uses": _USES,
    "libs": A(t.LIBRARIES, 'Libraries to link, by name ("m") or by path'),
    "link_flags": A(t.ARGUMENTS, "Flags for the link"),
    "linker_launcher": A(t.ARGUMENTS, "A command put before the linker"),
}
_TARGET = {
    "sources": A(t.FILES, "Source files, and commands that generate some"),
    **COMPILE,
    **LINK,
    "profile": A(t.TEXT, "The profile for its own sources", "the chosen one"),
    "output_name": A(t.TEXT, "The file's name, without `lib` or a suffix", "its name"),
    "by_default": A(t.BOOLEAN, "Whether a plain `recipe build` builds it", "true"),
    "install": A(t.BOOLEAN, "Whether `recipe install` installs it", "false"),
    "skip": _SKIP,
}
_LIBRARY = {
    **_TARGET,
    "linkage": A(t.one_of("static", "shared", "object"), "How it is linked", '"static"'),
    "version": A(t.TEXT, "A shared library's version; the first number goes in its soname"),
}
_TEST = {
    "run": A(t.ARGUMENTS, "The command: a target, program or path, then arguments"),
    "args": A(t.ARGUMENTS, "More arguments"),
    "env": _ENV,
    "procs": A(t.PROCS, 'MPI ranks: 4, "4:2" or an item of `proc_map`', "no launcher"),
    "mpi_args": A(t.ARGUMENTS, "Extra arguments for the launcher"),
    "threads": A(t.whole_number(1), "Threads per rank; sets OMP_NUM_THREADS"),
    "gpus": A(
        t.NOT_NEGATIVE, "GPUs in all; 0.25 shares one, 0 drops the need", "1 for CUDA or HIP"
    ),
    "timeout": A(t.SECONDS, "Seconds until it is stopped", "600"),
    "retries": A(t.whole_number(0), "Further tries after a failure; a late pass is flaky", "0"),
    "labels": A(t.TEXTS, "Labels for `--label`"),
    "allow_failure": A(t.BOOLEAN, "Its failure doesn't fail the run", "false"),
    "skip": _SKIP,
    "by_default": A(t.BOOLEAN, "If false, it runs only when selected", "true"),
    "exit_code": A(t.whole_number(0, 255), "The exit code of a pass; 77 means skipped", "0"),
    "pass_regex": A(t.REGEXES, "Must be found in the output"),
    "fail_regex": A(t.REGEXES, "Must not be found in the output"),
    "expected_output": A(t.FILE, "A file that stdout must equal"),
    "tolerance": A(t.NOT_NEGATIVE, "Relative tolerance for numbers in `expected_output`"),
    "framework": A(t.one_of("gtest", "catch2"), "Collect and merge each rank's report"),
    "data": A(t.DATA, "Files copied into its working folder; a record's keys are new names"),
    "cwd": A(t.FILE, "A folder to run in", "a fresh one"),
    "after": A(t.TEXTS, "Tests that must pass first, and are selected with it"),
    "locks": A(t.TEXTS, "Tests that share one of these names never overlap"),
    "exclusive": A(t.BOOLEAN, "Run it alone", "false"),
}
_JOB = {
    "script": A(t.TEXTS, "Shell lines"),
    "image": A(t.TEXT, "The container image"),
    "tags": A(t.TEXTS, "Runner tags"),
    "env": _ENV,
    "stage": A(t.TEXT, "Its stage", '"test"'),
    "needs": A(t.TEXTS, "Jobs that must finish first"),
    "extends": A(t.TEXTS, "GitLab templates that it starts from"),
    "branches": A(t.TEXTS, "Run it only on these branches"),
    "artifacts": A(t.TEXTS, "Paths to keep"),
    "junit": A(t.TEXT, "A JUnit report to publish"),
    "allow_failure": A(t.BOOLEAN, "Its failure doesn't fail the pipeline", "false"),
    "interruptible": A(t.BOOLEAN, "A newer pipeline may cancel it", "false"),
    "timeout": A(t.SECONDS, "Seconds until it is stopped"),
    "shards": A(t.whole_number(1, 200), "Split its `recipe test` over this many jobs", "1"),
    "extra": A(t.PLAIN_RECORD, "Keys passed through to the CI service"),
}
_COMPILED = ("executable", "library")

KINDS: Mapping[str, Kind] = {
    "project": Kind(
        "Names the project. It is the first declaration",
        {
            "version": A(t.LINE, "The project's version"),
            "recipe": A(t.REQUIREMENT, "The versions of recipe that it needs"),
        },
        {"version": "Its version"},
        binds=False,
    ),
    "option": Kind(
        "A value that `-D name=value` sets. Its name stands for the value",
        {
            "default": A(t.ANY, "The value when no `-D` sets it"),
            "type": A(t.one_of(*OPTION_TYPES), "How `-D` text is read", "that of the default"),
            "choices": A(t.VALUES, "The values allowed"),
            "help": A(t.TEXT, "One line for `recipe options`"),
        },
    ),
    "profile": Kind(
        "Settings chosen with `--profile`. On a built-in profile, it extends that",
        {**COMPILE, **LINK},
    ),
    "defaults": Kind(
        "Starting values for each later `target`, `test` or `job` in this scope and below",
        {},
        binds=False,
        inside=("", *_COMPILED),
    ),
    "device": Kind(
        "A kind of processor, with its toolchain. It is also a switch",
        {
            "kind": A(t.one_of(*DEVICE_KINDS), "What it is", "its name"),
            "arch": A(t.TEXT_OR_TEXTS, 'Architectures to compile for, as in ["sm_80"]'),
            "backend": A(t.one_of("amd", "nvidia"), "HIP's back end", '"amd"'),
            "compiler": A(t.ANY, "The compiler for its language: a name, path or program"),
            "default": _SWITCH,
            **COMPILE,
            **LINK,
        },
        {
            "kind": "What it is",
            "arch": "The architectures compiled for",
            "backend": "HIP's back end",
            "enabled": "Whether it is on, and its toolchain is here",
        },
    ),
    "package": Kind(
        "A library from outside the project. If optional, it is also a switch",
        {
            "version": _VERSION,
            "required": _REQUIRED,
            "default": _SWITCH,
            "package_name": A(t.TEXT, "The name to look for", "its name"),
            "components": A(t.TEXTS, "The parts needed"),
            "hints": A(t.HINTS, "Prefixes to look in first"),
            "features": A(t.FEATURES, "What it must have been built with"),
            "headers": A(t.TEXTS, "Find it by hand: headers that it has"),
            "libs": A(t.TEXTS, "Find it by hand: libraries that it has"),
        },
        {
            "found": "Whether it was found",
            "version": "The version found",
            "prefix": "Where it is installed",
            "features": "What it was built with, as a record of lists",
            "compiler": "The compilers that built it, by language",
        },
    ),
    "program": Kind(
        "A program from outside the project. If optional, it is also a switch",
        {
            "names": A(t.TEXTS, "The names to look for", "its name"),
            "hints": A(t.HINTS, "Folders to look in first, each also with `bin/`"),
            "required": _REQUIRED,
            "version": _VERSION,
            "default": _SWITCH,
        },
        {"found": "Whether it was found", "path": "Its file"},
    ),
    "probe": Kind(
        "Tries to compile some code",
        {
            "language": A(_LANGUAGE, "The code's language", '"cxx"'),
            "code": A(t.TEXT, "The source text", required=True),
            "uses": _USES,
            "flags": A(t.ARGUMENTS, "Flags for every attempt"),
            "compiler_launcher": A(t.ARGUMENTS, "A command put before the compiler"),
            "link": A(t.BOOLEAN, "Link it too", "false"),
            "attempts": A(t.TEXT_LISTS, "Lists of flags, tried in turn", "[[]]"),
            "timeout": A(t.SECONDS, "Seconds for each attempt", "60"),
        },
        {
            "ok": "Whether an attempt worked",
            "flags": "The attempt that worked",
            "log": "Each command and its output",
        },
    ),
    "executable": Kind("A program, built into `bin/`", _TARGET, defaults="target"),
    "library": Kind(
        "A library, built into `lib/`. With no sources it is header-only",
        _LIBRARY,
        defaults="target",
    ),
    "public": Kind(
        "What also applies to the target's users, transitively",
        {**COMPILE, **LINK},
        named=False,
        binds=False,
        inside=(*_COMPILED, "defaults"),
    ),
    "source": Kind(
        "Compile settings for one of the target's sources", COMPILE, binds=False, inside=_COMPILED
    ),
    "command": Kind(
        "Runs a program in `gen/NAME/`, to make files",
        {
            "run": A(t.ARGUMENTS, "A target, program or path, then arguments", required=True),
            "inputs": A(t.FILES, "Files that it reads, besides those in `run`"),
            "outputs": A(t.TEXTS, "Files that it writes, relative to its folder", required=True),
            "depfile": A(t.TEXT, "A file in which it lists more inputs, in gcc's form"),
            "capture": A(t.BOOLEAN, "Write its stdout to the first output", "false"),
            "env": _ENV,
            "by_default": A(t.BOOLEAN, "Whether a plain `recipe build` runs it", "false"),
        },
    ),
    "configure": Kind(
        "Fills in `@NAME@`, `#cmakedefine` and `#cmakedefine01`, into `gen/NAME/`",
        {
            "input": A(t.FILE, "The template", required=True),
            "output": A(t.TEXT, "The file to write", "the input's name without `.in`"),
            "values": A(t.SUBSTITUTES, "The values by name"),
        },
    ),
    "test": Kind(
        "A test. Inside an executable it runs that; elsewhere it has `run`",
        _TEST,
        binds=False,
        inside=("", *_COMPILED),
        defaults="test",
    ),
    "install": Kind(
        "Files for `recipe install`",
        {
            "files": A(t.FILES, "Files, folders and targets", required=True),
            "to": A(t.TEXT, "The folder, relative to the prefix", required=True),
            "from": A(t.FILE, "Keep the layout below this folder"),
        },
        binds=False,
    ),
    "export": Kind(
        "Installs targets as a package for recipe, CMake and pkg-config",
        {
            "targets": A(t.USES, "The targets", required=True),
            "features": A(t.FEATURES, "What it was built with, for its users to check"),
            "cmake_files": A(t.FILES, "Helpers that its CMake package includes"),
        },
        binds=False,
    ),
    "pipeline": Kind(
        "Settings for all CI jobs",
        {
            "include": A(t.PLAIN_LIST, "GitLab files to include"),
            "stages": A(t.TEXTS, "The stages, in order"),
            "env": _ENV,
        },
        named=False,
        binds=False,
    ),
    "job": Kind("A CI job", _JOB, binds=False, defaults="job"),
}

# What `defaults NAME { … }` may hold.
DEFAULTS: Mapping[str, Mapping[str, Attribute]] = {"target": _LIBRARY, "test": _TEST, "job": _JOB}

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
    "profile": "The chosen profile",
    "debug": "The profile with no optimisation, and debug information",
    "release": "The profile with full optimisation, and NDEBUG",
    "relwithdebinfo": "The profile with optimisation, debug information and NDEBUG",
    "coverage": "The profile that counts the lines run",
    "asan": "The profile with AddressSanitizer",
    "compiler": "By language (`.c .cxx .cuda .hip .sycl .fortran`): `.id`, `.version`, `.path`",
    "host": "This machine: `.os`, `.arch`",
    "here": "The folder of the file that holds this text",
    "self": "The enclosing declaration",
}
STATEMENTS = {
    "include": ("path", "Run a file in this scope, or a folder's build.recipe in a child scope"),
    "error": ("text", "Stop with an error"),
    "warning": ("text", "Show a warning"),
    "print": ("text", "Show a line while generating"),
}


def attributes_of(kind: str, name: str = "") -> Mapping[str, Attribute]:
    """What a block may set. The name matters only for `defaults`."""
    return DEFAULTS[name] if kind == "defaults" else KINDS[kind].attributes
