"""OpenACC, and OpenMP that is offloaded: devices whose code each host compiler builds itself."""

import tempfile

from attrs import evolve

from recipe_build.host.compilers import find_compiler
from recipe_build.host.compilers.candidates import LANGUAGES
from recipe_build.host.compilers.description import Directives, Unsupported
from recipe_build.host.compilers.gnu import Gcc
from recipe_build.host.compilers.identity import complaint
from recipe_build.host.devices import check_programs
from recipe_build.host.devices.architectures import offload_architectures
from recipe_build.host.devices.runtimes import watch_installed_software
from recipe_build.host.machine import Machine
from recipe_build.host.model import Device, DeviceRequest, LinkSettings, Missing, Offload, Usage

_SUFFIXES = {"c": "c", "cxx": "cpp", "fortran": "f90"}
_GPUS = {"cuda": "NVIDIA", "hip": "AMD"}
_HELP = (
    "use a compiler that has it: gcc with its offload compiler (Debian: gcc-offload-nvptx or"
    " gcc-offload-amdgcn), clang with LLVM's offload runtime, NVHPC, ROCm's or Cray's"
)


def find_directives(machine: Machine, request: DeviceRequest) -> Device | Missing:
    """It is here if any language has it. Targets with sources of the others are disabled."""
    arch, notice = offload_architectures(machine, request) if request.offload else ([], None)
    flags: dict[str, tuple[str, ...]] = {}
    lacking: dict[str, Missing] = {}
    checks: list[Offload] = []
    for language in _SUFFIXES:
        compiler = find_compiler(machine, language)
        if isinstance(compiler, Missing):
            lacking[language] = compiler
            continue
        assert isinstance(compiler, Gcc)
        version = compiler.major_version
        asked = Directives(request.kind, request.offload, arch, language, version, machine.getenv)
        try:
            own = tuple(compiler.dialect.directive_flags(asked))
            checks.append(_built_check(machine, compiler, asked, own))
            flags[language] = own
        except Unsupported as problem:
            title = LANGUAGES[language].title
            reason = f"{compiler.id} {compiler.version} cannot build {_title(request)} in {title}"
            lacking[language] = Missing(reason, [f"{compiler.path}: {problem}"], _HELP)
    if lacking:
        watch_installed_software(machine)
    if not flags:
        tried = [each for missing in lacking.values() for each in missing.tried]
        return Missing(f"no compiler here can build {_title(request)}", tried, _HELP)
    usage = Usage(language_flags=flags, openmp=request.kind == "openmp", lacking=lacking)
    if request.offload:
        usage = evolve(usage, devices=[request.offload], offloads=_one_for_each_runtime(checks))
    return Device(request.kind, usage, arch, notice=notice, offload=request.offload)


def _title(request: DeviceRequest) -> str:
    title = "OpenMP" if request.kind == "openmp" else "OpenACC"
    return f"{title} for {_GPUS[request.offload]} GPUs" if request.offload else title


def _built_check(
    machine: Machine, compiler: Gcc, asked: Directives, flags: tuple[str, ...]
) -> Offload:
    """It is built to see that the compiler can, but not run: the GPU may be on another node."""
    settings = LinkSettings(openmp=asked.kind == "openmp", flags=flags)
    check = Offload(
        compiler.openmp_library,
        _test_variables(compiler, asked),
        tuple(compiler.link_command(settings)),
        (*compiler.link_variables, f"RECIPE_LINKER={compiler.fingerprint}"),
        _SUFFIXES[asked.language],
        check_programs.text(asked.kind, asked.language),
    )
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        with open(f"{folder}/check.{check.suffix}", "w") as file:
            file.write(check.code)
        done = machine.run([*check.command, "-o", "check", f"check.{check.suffix}"], cwd=folder)
    if not done.ok:
        raise Unsupported(complaint(done))
    return check


def _test_variables(compiler: Gcc, asked: Directives) -> tuple[tuple[str, str], ...]:
    if asked.kind == "openmp":
        return (("OMP_TARGET_OFFLOAD", "MANDATORY"),)
    device = compiler.dialect.openacc_devices.get(asked.offload or "")
    return (("ACC_DEVICE_TYPE", device),) if device else ()


def _one_for_each_runtime(checks: list[Offload]) -> list[Offload]:
    return list({check.runtime: check for check in reversed(checks)}.values())
