"""Which GPUs to compile for: as asked, or else a default that is stated."""

import glob
import os
import re
from collections.abc import Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import text_or_empty
from recipe_build.host.compilers.cuda import ClangCuda, Nvcc
from recipe_build.host.compilers.hip import Hipcc
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, DeviceRequest

Choice = tuple[list[str], str | None]  # The architectures, and a notice if they are a default.

_AMD_DEFAULT = "gfx90a"
_AMD_NODES = "/sys/class/kfd/kfd/topology/nodes"
_AMD_HELP = "write names such as gfx90a or gfx942:xnack-; rocminfo shows those of a machine"
_ARCH_FLAG = re.compile(r"--?(arch|gencode|generate-code|(cuda-)?gpu-arch|offload-arch)")


def nvidia_architectures(
    machine: Machine, request: DeviceRequest, compiler: Nvcc | ClangCuda
) -> Choice:
    """The default doesn't depend on the machine, so a login node builds what a GPU node would."""
    asked = request.arch or re.findall(r"[^;, ]+", machine.getenv("CUDAARCHS") or "")
    if not asked and any(map(_ARCH_FLAG.match, compiler.user_flags)):
        return [], None
    nvcc = compiler.path if isinstance(compiler, Nvcc) else f"{compiler.toolkit.programs}/nvcc"
    listed = re.findall(r"compute_(\d+)", machine.run([nvcc, "--list-gpu-arch"]).stdout)
    known = sorted(set(map(int, listed)))
    default = [f"sm_{next((number for number in known if number >= 75), 75)}"]
    stated = f"compiling for {default[0]}"
    if isinstance(compiler, Nvcc):  # clang leaves the PTX out of relocatable code.
        stated += ", with PTX that newer GPUs compile when they load it"
    if not asked:
        return default, f"device `{request.name}` has no `arch`: {stated}"
    arch, notice = [], None
    for name in asked:
        if name == "native":
            found = _nvidia_gpus(machine)
            arch += found or default
            if not found:
                notice = f"device `{request.name}` asks for `native`, with no GPU here: {stated}"
        elif name in ("all", "all-major"):
            arch += [f"sm_{n}" for n in known if name == "all" or n % 10 == 0 or n == known[0]]
        else:
            arch.append(_nvidia_name(name))
    for name in arch:
        if known and int(re.sub(r"\D", "", name)) not in known:
            raise RecipeError(
                f"the CUDA toolkit in {compiler.toolkit.root} cannot compile for {name}",
                help=f"it knows {', '.join(f'sm_{number}' for number in known)}; "
                f"`-D {request.name}=off` builds without this device",
            )
    return list(dict.fromkeys(arch)), notice


def _nvidia_name(name: str) -> str:
    """Also takes CMake's `80` and `80-virtual`, and the `8.0` of data sheets."""
    match = re.fullmatch(r"(sm_|compute_|)(\d{1,2}\.?\d[af]?)(-real|-virtual|)", name)
    if not match:
        raise RecipeError(
            f"`{name}` is not an NVIDIA architecture",
            help="write sm_80 for machine code or compute_80 for PTX, or native, all or all-major",
        )
    virtual = match[1] == "compute_" or match[3] == "-virtual"
    return f"{'compute' if virtual else 'sm'}_{match[2].replace('.', '')}"


def _nvidia_gpus(machine: Machine) -> list[str]:
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = re.findall(r"^(\d+)\.(\d)$", machine.run(query, timeout=30).stdout, re.MULTILINE)
    if not found:  # Ask again on a node that has one. Once found, the answer stays.
        machine.inputs.kind("/dev/nvidiactl")
    return [f"sm_{major}{minor}" for major, minor in found]


def amd_architectures(machine: Machine, request: DeviceRequest, compiler: Hipcc) -> Choice:
    """AMD has nothing like PTX, so the default is this machine's GPUs where it has any."""
    if not request.arch and any(map(_ARCH_FLAG.match, compiler.user_flags)):
        return [], None
    arch, notice = [name for name in request.arch if name != "native"], None
    if not arch or "native" in request.arch:
        found = _amd_gpus(machine)
        arch += found or [_AMD_DEFAULT]
        why = "asks for `native`" if request.arch else "has no `arch`"
        if not found:
            notice = (
                f"device `{request.name}` {why}, with no GPU here: compiling for {_AMD_DEFAULT}"
            )
        elif not request.arch:
            notice = (
                f"device `{request.name}` {why}: compiling for this machine's {', '.join(found)}"
            )
    if request.arch:
        _check_amd(machine, compiler, arch)
    return list(dict.fromkeys(arch)), notice


def _check_amd(machine: Machine, compiler: Hipcc, arch: Sequence[str]) -> None:
    _check_amd_names(arch)
    command = compiler.compile_command(CompileSettings(arch=arch), force_language=True)
    done = machine.run([*command, "-###", "-c", os.devnull])
    if problem := re.search(r"error: (.*)", done.stderr):
        raise RecipeError(
            f"HIP {compiler.toolkit.version} cannot compile for {', '.join(arch)}: "
            f"{problem[1].partition(';')[0]}",
            help=_AMD_HELP,
        )


def _check_amd_names(arch: Sequence[str]) -> None:
    for name in arch:
        if not re.fullmatch(r"gfx[\w-]+(:\w+[+-])*", name):
            raise RecipeError(f"`{name}` is not an AMD architecture", help=_AMD_HELP)


def _amd_gpus(machine: Machine) -> list[str]:
    found = []
    for path in sorted(glob.glob(f"{_AMD_NODES}/*/properties")):
        if match := re.search(r"(?m)^gfx_target_version ([1-9]\d*)", text_or_empty(path)):
            number = int(match[1])  # 90010 is gfx90a.
            found.append(f"gfx{number // 10000}{number // 100 % 100:x}{number % 100:x}")
    if not found:
        machine.inputs.kind("/dev/kfd")
    return list(dict.fromkeys(found))


def offload_architectures(machine: Machine, request: DeviceRequest) -> Choice:
    """Not every compiler adds PTX to offloaded code, so the default is for the GPUs at hand."""
    is_amd = request.offload == "hip"
    arch, notice = [name for name in request.arch if name != "native"], None
    if not arch or "native" in request.arch:
        found = _cray_target(machine, is_amd) or (_amd_gpus if is_amd else _nvidia_gpus)(machine)
        chosen = list(dict.fromkeys(found)) or [_AMD_DEFAULT if is_amd else "sm_75"]
        arch += chosen
        if not (found and request.arch):
            why = "asks for `native`" if request.arch else "has no `arch`"
            why += "" if found else ", with no GPU here"
            notice = f"device `{request.name}` {why}: compiling for {', '.join(chosen)}"
    if is_amd:
        _check_amd_names(arch)
    elif several := {"all", "all-major"}.intersection(arch):
        raise RecipeError(f"`{min(several)}` is not for `offload`", help="name each, as in sm_80")
    return list(dict.fromkeys(arch if is_amd else map(_nvidia_name, arch))), notice


def _cray_target(machine: Machine, is_amd: bool) -> list[str]:
    """The GPU that a `craype-accel` module names, which a login node may not have."""
    pattern = r"amd_(gfx\w+)" if is_amd else r"nvidia(\d+)"
    found = re.fullmatch(pattern, machine.getenv("CRAY_ACCEL_TARGET") or "")
    return [found[1] if is_amd else f"sm_{found[1]}"] if found else []
