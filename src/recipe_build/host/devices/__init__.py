"""Finding the toolchain of each kind of device. The hardware is sought only when tests run."""

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.host.devices import directives, gpus, runtimes
from recipe_build.host.machine import Machine
from recipe_build.host.model import Device, DeviceRequest, Missing

_FINDERS = {
    "openmp": runtimes.find_openmp,
    "cuda": gpus.find_cuda,
    "hip": gpus.find_hip,
    "opencl": runtimes.find_opencl,
    "sycl": gpus.find_sycl,
    "openacc": directives.find_directives,
}
KINDS = ("cpu", *_FINDERS)


def find_device(machine: Machine, request: DeviceRequest) -> Device | Missing:
    _check(request)
    if request.kind == "cpu":
        return Device("cpu")
    find = directives.find_directives if request.offload else _FINDERS[request.kind]
    return machine.cached(request, lambda: find(machine, request))


def _check(request: DeviceRequest) -> None:
    kind = request.kind
    if kind not in KINDS:
        kinds = f"set `kind` to one of {', '.join(KINDS)}"
        raise unknown_name(f"unknown kind of device `{kind}`", kind, KINDS, None, kinds)
    if request.backend and kind != "hip":
        raise RecipeError(f"`backend` is for hip devices, and `{request.name}` is {kind}")
    if request.offload and kind not in ("openmp", "openacc"):
        raise RecipeError(
            f"`offload` is for openmp and openacc devices, and `{request.name}` is {kind}"
        )
    if kind in ("cuda", "hip", "sycl"):
        return
    if request.compiler or (request.arch and not request.offload):
        advice = "CC, CXX and FC choose its compilers, and its `flags` can hold -march"
        if kind in ("openmp", "openacc") and not request.compiler:
            advice = 'for a GPU, add `offload = "cuda"` or `"hip"`'
        raise RecipeError(
            f"`{'compiler' if request.compiler else 'arch'}` is for cuda, hip and sycl devices, "
            f"and `{request.name}` is {kind}",
            help=advice,
        )
