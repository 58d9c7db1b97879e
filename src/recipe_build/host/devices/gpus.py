"""The devices that have a compiler of their own: CUDA, HIP and SYCL."""

import os

from attrs import evolve

from recipe_build.base.diagnostics import unknown_name
from recipe_build.host.compilers import find_compiler
from recipe_build.host.compilers.cuda import ClangCuda, Nvcc
from recipe_build.host.compilers.hip import Hipcc, HipOnNvcc
from recipe_build.host.compilers.identity import complaint
from recipe_build.host.compilers.sycl import Dpcpp
from recipe_build.host.devices.architectures import amd_architectures, nvidia_architectures
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, Device, DeviceRequest, Missing, Usage

_BACKENDS = ("amd", "nvidia")


def find_cuda(machine: Machine, request: DeviceRequest) -> Device | Missing:
    compiler = find_compiler(machine, "cuda", request.compiler)
    if isinstance(compiler, Missing):
        return compiler
    assert isinstance(compiler, Nvcc | ClangCuda)
    arch, notice = nvidia_architectures(machine, request, compiler)
    toolkit = compiler.toolkit
    usage = Usage(includes=toolkit.includes, link=toolkit.link, devices=["cuda"])
    return Device("cuda", usage, arch, None, compiler, toolkit.version, notice)


def find_hip(machine: Machine, request: DeviceRequest) -> Device | Missing:
    if request.backend not in (None, *_BACKENDS):
        name = str(request.backend)
        raise unknown_name(f"unknown backend `{name}`", name, _BACKENDS, None, "use amd or nvidia")
    compiler = find_compiler(machine, "hip", request.compiler, request.backend)
    if isinstance(compiler, Missing):
        return compiler
    assert isinstance(compiler, Hipcc | HipOnNvcc)
    toolkit = compiler.toolkit
    usage = Usage(toolkit.includes, [compiler.platform_define], link=toolkit.link, devices=["hip"])
    if isinstance(compiler, Hipcc):
        arch, notice = amd_architectures(machine, request, compiler)
        return Device("hip", usage, arch, "amd", compiler, toolkit.version, notice)
    arch, notice = nvidia_architectures(machine, request, compiler)
    usage = evolve(usage, devices=["hip-nvidia"])
    return _mismatch(machine, compiler) or Device(
        "hip", usage, arch, "nvidia", compiler, toolkit.version, notice
    )


def _mismatch(machine: Machine, compiler: HipOnNvcc) -> Missing | None:
    """HIP's headers for NVIDIA call CUDA's functions by name, and each release drops some."""
    settings = CompileSettings(
        defines=[compiler.platform_define], system_includes=compiler.toolkit.includes
    )
    command = compiler.host.compile_command(settings, force_language=True)
    done = machine.run(
        [*command, "-w", "-fsyntax-only", "-include", "hip/hip_runtime.h", os.devnull]
    )
    if done.ok:
        return None
    return Missing(
        f"HIP {compiler.toolkit.version} doesn't compile with CUDA {compiler.version}",
        [complaint(done)],
        "set CUDACXX to the nvcc of a toolkit that this HIP supports, or update HIP",
    )


def find_sycl(machine: Machine, request: DeviceRequest) -> Device | Missing:
    compiler = find_compiler(machine, "sycl", request.compiler)
    if isinstance(compiler, Missing):
        return compiler
    assert isinstance(compiler, Dpcpp)
    toolkit = compiler.toolkit
    usage = Usage(includes=toolkit.includes, link=toolkit.link, cxx_std=17, devices=["sycl"])
    return Device("sycl", usage, request.arch, None, compiler, toolkit.version)
