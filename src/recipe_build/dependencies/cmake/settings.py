"""Say to CMake how the outer project builds: its compilers, flags, profile, MPI and GPUs."""

import os
import shlex
from collections.abc import Iterator, Mapping

from attrs import evolve

from recipe_build.base.variables import LANGUAGE_FLAGS
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.model import Compiler, CompileSettings, LinkSettings, Missing, Package
from recipe_build.host.packages.cmake.probe import LANGUAGES
from recipe_build.language import schema
from recipe_build.model import specs
from recipe_build.model.values import Path, Value, text_of

_BUILD_TYPES = {"release": "Release", "debug": "Debug", "coverage": "Debug"}
_DEFAULTS = {
    "BUILD_TESTING": "OFF",
    "CMAKE_POSITION_INDEPENDENT_CODE": "ON",  # It may end up in a shared library.
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses older projects otherwise.
    "CMAKE_BUILD_RPATH": "$ORIGIN",  # Its shared libraries are copied into one folder.
    "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
    "CMAKE_EXPORT_NO_PACKAGE_REGISTRY": "ON",
}


def compilers_of(request: BuildRequest) -> dict[str, Compiler]:
    found = {each: request.lookups.default_compiler(each) for each in ("c", "cxx", "fortran")}
    for kind in ("cuda", "hip"):
        device = request.device(kind)
        # CMake refuses hipcc, and then finds the compiler behind it.
        if device and device.compiler and "hipcc" not in os.path.basename(device.compiler.path):
            found[kind] = device.compiler
    return {language: each for language, each in found.items() if not isinstance(each, Missing)}


def cache_entries(request: BuildRequest, compilers: Mapping[str, Compiler]) -> dict[str, str]:
    options = {n: _as_typed(each) for n, each in request.spec.options.items() if each is not None}
    build_type = _BUILD_TYPES.get(request.profile.name, "RelWithDebInfo")
    build_type = options.get("CMAKE_BUILD_TYPE", build_type)
    entries = _DEFAULTS | {"CMAKE_BUILD_TYPE": build_type}
    for language, compiler in compilers.items():
        entries.update(_compiler_entries(request, language, compiler, build_type.upper()))
    if linker := compilers.get("cxx") or compilers.get("c"):
        own = LinkSettings(
            (schema.built_in_name(request.profile) or "",), flags=request.profile_link_flags()
        )
        plain = linker.link_command(LinkSettings())
        flags = shlex.join(flag for flag in linker.link_command(own) if flag not in plain)
        for kind in ("EXE", "SHARED", "MODULE"):
            entries[f"CMAKE_{kind}_LINKER_FLAGS_{build_type.upper()}"] = flags
    for kind in ("cuda", "hip"):
        if (device := request.device(kind)) and device.arch:
            architectures = map(_architecture, device.arch)
            entries[f"CMAKE_{kind.upper()}_ARCHITECTURES"] = ";".join(architectures)
    entries.update(_mpi_entries(request.mpi()))
    if prefixes := list(_stated_prefixes(request)):
        entries["CMAKE_PREFIX_PATH"] = ";".join(prefixes)
    return entries | options


def _as_typed(value: Value) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return ";".join(map(text_of, value)) if isinstance(value, list) else text_of(value)


def _compiler_entries(
    request: BuildRequest, language: str, compiler: Compiler, build_type: str
) -> Iterator[tuple[str, str]]:
    stem = f"CMAKE_{LANGUAGES[language]}"
    profile = evolve(
        request.profile_settings(language), profile=schema.built_in_name(request.profile)
    )
    environment = request.lookups.machine.inputs.environment
    stated = " ".join(environment.get(name, "") for name in LANGUAGE_FLAGS[language])
    yield f"{stem}_COMPILER", compiler.path
    # Many projects overwrite the first of these, so the second repeats it.
    for key, settings in (("FLAGS", CompileSettings()), (f"FLAGS_{build_type}", profile)):
        words = compiler.compile_command(settings, False)
        place = words.index(compiler.path)
        launcher, flags = words[:place], words[place + 1 :]
        if "-ccbin" in flags:
            place = flags.index("-ccbin")
            yield f"{stem}_HOST_COMPILER", flags[place + 1]
            del flags[place : place + 2]
        # The standard is the package's to choose, unless the user has.
        yield f"{stem}_{key}", shlex.join(f for f in flags if f[:5] != "-std=" or f in stated)
    if launcher:
        yield f"{stem}_COMPILER_LAUNCHER", ";".join(launcher)


def _architecture(name: str) -> str:
    kind, _, number = name.partition("_")
    return {"sm": number, "compute": f"{number}-virtual"}.get(kind, name)


def _mpi_entries(mpi: Package | None) -> Iterator[tuple[str, str]]:
    if mpi and mpi.mpi:
        for language, wrapper in mpi.compilers.items():
            yield f"MPI_{LANGUAGES[language]}_COMPILER", wrapper["path"]
        if mpi.mpi.launcher:
            yield "MPIEXEC_EXECUTABLE", mpi.mpi.launcher[0]


def _stated_prefixes(request: BuildRequest) -> Iterator[str]:
    """So that it finds the same installed packages as the outer project."""
    for lookups in request.lookups.outermost_first:
        for package in lookups.project.named(specs.Package).values():
            switch = lookups.switch(package)
            places = [switch] if isinstance(switch, Path) else package.hints
            yield from (each.absolute for each in places if isinstance(each, Path))
