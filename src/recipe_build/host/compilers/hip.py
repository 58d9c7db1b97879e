"""The HIP compilers: hipcc or clang for AMD, and nvcc with HIP's headers for NVIDIA."""

import contextlib
import os
import re

from attrs import evolve

from recipe_build.base.files import read_text
from recipe_build.host.compilers.cuda import Nvcc
from recipe_build.host.compilers.gnu import OffloadClang
from recipe_build.host.compilers.identity import Command, Identity, Toolkit, Unusable, identify
from recipe_build.host.libraries import beyond_system, library_flags, library_folders
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, FindCompiler, LinkSettings, Missing

# Without an architecture hipcc asks the machine for its GPUs, even to link or preprocess.
_ANY_ARCH = "--offload-arch=gfx90a"


class Hipcc(OffloadClang):
    platform_define = "__HIP_PLATFORM_AMD__"

    def __init__(self, machine: Machine, identity: Identity, toolkit: Toolkit) -> None:
        super().__init__(machine, "hip", identity, toolkit)
        self.fingerprint += f" {toolkit.version}"
        # hipcc tells its clang where HIP is. amdclang++, or Cray's CC, may find another ROCm.
        told = (*identity.command.arguments, *self.user_flags)
        knows = self._is_hipcc() or any(flag.startswith("--rocm-path") for flag in told)
        self._root = [] if knows else [f"--rocm-path={toolkit.root}"]

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [
            "clang++",
            f"--rocm-path={self.toolkit.root}",
            f"--hip-version={self.toolkit.version}",
            "--cuda-host-only",
            "-nogpulib",
            f"-D{self.platform_define}",
            *self._flags(evolve(settings, arch=()), force_language),
        ]

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        flags = ["-x", "hip", *self._root, *(f"--offload-arch={arch}" for arch in settings.arch)]
        return [*flags, "-fgpu-rdc"] if settings.separable else flags

    def _standard(self, settings: CompileSettings) -> list[str]:
        # An old hipcc's default is C++11, too old for the libraries that HIP code includes.
        chosen = any(flag.startswith("-std=") for flag in self.user_flags)
        return super()._standard(
            evolve(settings, standard=settings.standard or (None if chosen else 17))
        )

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        flags = [f"--offload-arch={arch}" for arch in settings.arch] or [_ANY_ARCH]
        if settings.separable:
            # The object that holds the device code asks for an executable stack.
            flags += [*self._root, "-fgpu-rdc", "--hip-link", "-Wl,-z,noexecstack"]
        return [*super()._link_flags(settings), *flags]


class HipOnNvcc(Nvcc):
    """For NVIDIA, hipcc only adds a folder and calls nvcc, but garbles flags for the host."""

    platform_define = "__HIP_PLATFORM_NVIDIA__"

    def compile_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return super().compile_command(self._with_hip(settings), force_language)

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return super().editor_command(self._with_hip(settings), force_language)

    def _with_hip(self, settings: CompileSettings) -> CompileSettings:
        return evolve(
            settings,
            defines=[*dict.fromkeys([self.platform_define, *settings.defines])],
            system_includes=[*dict.fromkeys([*settings.system_includes, *self.toolkit.includes])],
        )


def examine_hip(
    machine: Machine, command: Command, backend: str | None, find: FindCompiler
) -> Hipcc | HipOnNvcc:
    if (backend or machine.getenv("HIP_PLATFORM")) in ("nvidia", "nvcc"):
        return _on_nvcc(machine, command, find)
    root, version = _headers(machine, command)
    folders = [f for f in library_folders(root) if machine.inputs.kind(f"{f}/libamdhip64.so")]
    if not folders:
        raise Unusable(f"libamdhip64.so is not under {root}")
    link = library_flags(folders[:1], "-lamdhip64")
    toolkit = Toolkit(root, version, beyond_system([f"{root}/include"]), link)
    return Hipcc(machine, _identify_for_amd(machine, command), toolkit)


def _identify_for_amd(machine: Machine, command: Command) -> Identity:
    flags = (_ANY_ARCH, "-v")  # hipcc starts slowly, so this run also shows its toolchain.
    machine.getenv("HIP_PLATFORM")
    with contextlib.suppress(Unusable):
        if (identity := identify(machine, command, "c", *flags)).id == "clang":
            return identity
    # hipcc turns to nvcc when it sees one, unless it is told otherwise.
    identity = identify(machine, command.with_environment("HIP_PLATFORM=amd"), "c", *flags)
    if identity.id != "clang":
        raise Unusable(f"it is {identity.id}, and only hipcc and clang compile HIP for AMD")
    return identity


def _on_nvcc(machine: Machine, command: Command, find: FindCompiler) -> HipOnNvcc:
    root, version = _headers(machine, command)
    names_nvcc = "nvcc" in os.path.basename(command.path)
    nvcc = find("cuda", command.path if names_nvcc else None)
    if not isinstance(nvcc, Nvcc):
        reason = nvcc.reason if isinstance(nvcc, Missing) else f"CUDACXX is {nvcc.id}"
        raise Unusable(f"its NVIDIA back end needs nvcc, but {reason}")
    includes = [*beyond_system([f"{root}/include"]), *nvcc.toolkit.includes]
    toolkit = evolve(nvcc.toolkit, version=version, includes=includes)
    return HipOnNvcc(machine, "hip", nvcc.identity, toolkit, nvcc.host)


def _headers(machine: Machine, command: Command) -> tuple[str, str]:
    """The root of the HIP installation that a compiler belongs to, and its version."""
    beside = os.path.dirname(os.path.dirname(os.path.realpath(command.path)))
    above = [os.path.normpath(f"{beside}/{up}") for up in (".", "..", "../..")]
    named = filter(None, map(machine.getenv, ["HIP_PATH", "ROCM_PATH"]))
    for root in [*above, *named, "/opt/rocm", "/usr"]:
        header = f"{root}/include/hip/hip_version.h"
        if machine.inputs.kind(header):
            machine.inputs.watch(header)
            numbers = re.findall(
                r"define HIP_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)", read_text(header)
            )
            return root, ".".join(numbers)
    raise Unusable(f"include/hip/hip_version.h is not under {beside}, ROCM_PATH or /opt/rocm")
