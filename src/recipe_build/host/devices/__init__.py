"""Finding the toolchain of each kind of device. The hardware is sought only when tests run."""

from __future__ import annotations

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.host.context import Context
from recipe_build.host.model import Device, DeviceRequest, Missing

KINDS = ("cpu", "openmp", "cuda", "hip", "opencl", "sycl")


def find_device(context: Context, request: DeviceRequest) -> Device | Missing:
    request = request._replace(arch=tuple(request.arch))
    _check(request)
    if request.kind == "cpu":
        return Device("cpu")
    return context.cached(("device", *request), lambda: _search(context, request))


def _check(request: DeviceRequest) -> None:
    kind = request.kind
    if kind not in KINDS:
        kinds = f"set `kind` to one of {', '.join(KINDS)}"
        raise unknown_name(f"unknown kind of device `{kind}`", kind, KINDS, None, kinds)
    if request.backend and kind != "hip":
        raise RecipeError(f"`backend` is for hip devices, and `{request.name}` is {kind}")
    if kind not in ("cuda", "hip", "sycl") and (request.arch or request.compiler):
        raise RecipeError(
            f"`{'arch' if request.arch else 'compiler'}` is for cuda, hip and sycl devices, "
            f"and `{request.name}` is {kind}",
            help="CC, CXX and FC choose its compilers, and its `flags` can hold -march",
        )


def _search(context: Context, request: DeviceRequest) -> Device | Missing:
    from recipe_build.host.devices import gpus, runtimes

    finders = {
        "openmp": runtimes.find_openmp,
        "opencl": runtimes.find_opencl,
        "cuda": gpus.find_cuda,
        "hip": gpus.find_hip,
        "sycl": gpus.find_sycl,
    }
    return finders[request.kind](context, request)
