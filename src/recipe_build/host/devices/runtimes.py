"""The devices that need no compiler of their own: OpenMP and OpenCL."""

import os
import re
import tempfile
from collections.abc import Iterator

from attrs import evolve

from recipe_build.host.compilers import find_compiler
from recipe_build.host.compilers.identity import Unusable, complaint
from recipe_build.host.libraries import beyond_system, library_flags, library_folders
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    CompileSettings,
    Device,
    DeviceRequest,
    LinkSettings,
    Missing,
    Usage,
)

_OPENMP_PROGRAM = """
#include <omp.h>
#define TEXT(x) #x
#define VALUE(x) TEXT(x)
const char *version = "recipe_version " VALUE(_OPENMP);
int main(void) { return omp_get_max_threads() + version[0]; }
"""
_OPENMP_VERSIONS = {
    202411: "6.0",
    202111: "5.2",
    202011: "5.1",
    201811: "5.0",
    201511: "4.5",
    201307: "4.0",
    0: "3.1",
}
_OPENCL_PROGRAM = """
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#if defined CL_VERSION_3_0
const char *version = "recipe_version 3.0";
#elif defined CL_VERSION_2_0
const char *version = "recipe_version 2.0";
#else
const char *version = "recipe_version 1.2";
#endif
int main(void) { return clGetPlatformIDs(0, 0, 0) + version[0]; }
"""


def find_openmp(machine: Machine, request: DeviceRequest) -> Device | Missing:
    compiler = _host_compiler(machine)
    if isinstance(compiler, Missing):
        return compiler
    usage = Usage(openmp=True)
    try:
        date = int(_build(machine, compiler, _OPENMP_PROGRAM, usage) or 0)
    except Unusable as problem:
        watch_installed_software(machine)
        return Missing(
            f"{compiler.id} {compiler.version} cannot build OpenMP programs here",
            [f"{compiler.path}: {problem}"],
            "install the compiler's OpenMP runtime (libomp-dev for clang), or use gcc",
        )
    return Device(
        "openmp", usage, version=next(v for d, v in _OPENMP_VERSIONS.items() if date >= d)
    )


def find_opencl(machine: Machine, request: DeviceRequest) -> Device | Missing:
    compiler = _host_compiler(machine)
    if isinstance(compiler, Missing):
        return compiler
    tried: list[str] = []
    for place, usage in _opencl_places(machine, tried):
        try:
            version = _build(machine, compiler, _OPENCL_PROGRAM, usage)
            return Device("opencl", evolve(usage, devices=["opencl"]), version=version)
        except Unusable as problem:
            tried.append(f"{place}: {problem}")
    watch_installed_software(machine)
    return Missing(
        "OpenCL's headers and library were not found",
        tried,
        "install ocl-icd-opencl-dev (and pocl-opencl-icd, to run on the CPU), or set OpenCL_ROOT",
    )


def _opencl_places(machine: Machine, tried: list[str]) -> Iterator[tuple[str, Usage]]:
    def under(roots: list[str]) -> Iterator[tuple[str, Usage]]:
        for root in roots:
            folders = [f for f in library_folders(root) if machine.inputs.kind(f"{f}/libOpenCL.so")]
            if folders:
                includes = beyond_system([f"{root}/include"])
                yield root, Usage(includes=includes, link=library_flags(folders[:1], "-lOpenCL"))
            else:
                tried.append(f"{root}: it has no libOpenCL.so")

    def named(*variables: str) -> list[str]:
        return [root for variable in variables for root in machine.path_list(variable)]

    yield from under(named("OpenCL_ROOT", "OPENCL_ROOT", "CMAKE_PREFIX_PATH"))
    yield "the compiler's own folders", Usage(link=["-lOpenCL"])
    yield from under(
        [*named("CUDA_PATH", "CUDA_HOME", "ROCM_PATH"), "/usr/local/cuda", "/opt/rocm"]
    )


def _host_compiler(machine: Machine) -> Compiler | Missing:
    compiler = find_compiler(machine, "cxx")
    return find_compiler(machine, "c") if isinstance(compiler, Missing) else compiler


def watch_installed_software(machine: Machine) -> None:
    """Seek again after something is installed."""
    for path in ("/etc/ld.so.cache", "/usr/include", "/usr/local/include"):
        machine.inputs.watch(path)


def _build(machine: Machine, compiler: Compiler, code: str, usage: Usage) -> str | None:
    """Compile and link a program, never run, and give the version that is written in it."""
    settings = CompileSettings(openmp=usage.openmp, system_includes=usage.includes)
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        source = "check.c" if compiler.language == "c" else "check.cpp"
        with open(os.path.join(folder, source), "w") as file:
            file.write(code)
        link = compiler.link_command(LinkSettings(openmp=usage.openmp))
        for command in (
            [*compiler.compile_command(settings, False), "-w", "-c", source, "-o", "check.o"],
            [*link, "-o", "check", "check.o", *usage.link],
        ):
            if not (done := machine.run(command, cwd=folder)).ok:
                raise Unusable(complaint(done))
        with open(os.path.join(folder, "check"), "rb") as program:
            match = re.search(rb"recipe_version ([0-9.]+)", program.read())
    return match[1].decode() if match else None
