"""What this machine has that a checkup can try."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.lookups import Lookups
from recipe_build.host.compilers import find_compiler
from recipe_build.host.devices import KINDS, find_device
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    Device,
    DeviceRequest,
    Missing,
    Package,
    PackageRequest,
)
from recipe_build.host.packages import find_package
from recipe_build.model import specs
from recipe_build.model.toolsets import MPI_FLAVORS

T = TypeVar("T")


class Found(NamedTuple):
    compilers: Mapping[str, Compiler]  # By language.
    devices: Mapping[DeviceRequest, Device]
    mpi: Package | None  # The one that `package mpi` gives.
    other_mpis: Mapping[str, Package]  # By flavor.
    broken: Mapping[str, str]  # What was chosen and doesn't work, with why.
    # With these, another project finds the same.
    settings: Sequence[str]
    environment: Mapping[str, str]


def survey(lookups: Lookups) -> Found:
    machine = lookups.machine
    broken: dict[str, str] = {}

    def sought(name: str, find: Callable[[Machine, Any], T | Missing], request: object) -> T | None:
        try:
            found = find(machine, request)
        except RecipeError as error:
            broken.setdefault(name, error.diagnostics[0].message)
            return None
        return None if isinstance(found, Missing) else found

    languages = ("c", "cxx", "fortran")
    compilers = {name: each for name in languages if (each := sought(name, find_compiler, name))}
    requests = _device_requests(lookups) if "cxx" in compilers else ()
    devices = {each: found for each in requests if (found := sought(each.name, find_device, each))}
    usual = sought("mpi", find_package, PackageRequest("mpi"))
    flavors = {f: sought("mpi", find_package, PackageRequest("mpi", flavor=f)) for f in MPI_FLAVORS}
    others = {f: each for f, each in flavors.items() if each and not _is_same(each, usual)}
    toolset = machine.toolset
    chosen = {"compiler": toolset.compiler, "mpi": toolset.mpi_location or toolset.mpi_flavor}
    settings = [f"-D{name}={value}" for name, value in chosen.items() if value]
    return Found(compilers, devices, usual, others, broken, settings, machine.inputs.environment)


def _device_requests(lookups: Lookups) -> Iterator[DeviceRequest]:
    """The recipe's own, and a plain one of each other kind."""
    declared = lookups.project.named(specs.Device).values()
    for spec in declared:
        request = lookups.device_request(spec)
        if isinstance(request, DeviceRequest) and spec.kind != "cpu":
            yield from [request] if lookups.switch(spec) != "off" else []
    covered = {("cpu", None), *((spec.kind, spec.offload) for spec in declared)}
    offloaded = [(kind, gpu) for kind in ("openmp", "openacc") for gpu in ("cuda", "hip")]
    for kind, gpu in [*((kind, None) for kind in KINDS), *offloaded]:
        if (kind, gpu) not in covered:
            yield DeviceRequest(f"{kind} offload" if gpu else kind, kind, offload=gpu)


def _is_same(one: Package, other: Package | None) -> bool:
    return other is not None and (one.mpi, one.prefix) == (other.mpi, other.prefix)
