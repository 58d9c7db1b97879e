"""What the runner asks of a place where tests run: this machine, some hosts, or a cluster."""

import math
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import Factory, frozen

from recipe_build.base.proc_maps import node_count
from recipe_build.run.launching import hardware
from recipe_build.run.launching.hardware import VISIBLE_DEVICES
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, GpuDemand, Node, Seat
from recipe_build.run.packing.threads import setting
from recipe_build.run.results import NodeKind, Result
from recipe_build.state.manifest import Test

Trial = Callable[[Test], Result]  # Runs one test through the launcher, outside the reports.
_GPU_KINDS = {"cuda": "cuda", "hip-nvidia": "cuda", "hip": "hip"}


class NoLauncher(str):
    """Why a test is skipped, if that is only for want of a way to start its ranks."""


@frozen
class Launch:
    """How to start a test. Its command, or for MPI the command of each rank, follows `prefix`."""

    prefix: Sequence[str] = ()
    env: Mapping[str, str] = Factory(dict)  # For the first process. The test's own `env` wins.
    not_for_ranks: Sequence[str] = ()  # Names in `env` that only the launcher may see.
    rank_env: Sequence[Mapping[str, str]] = ()  # For the ranks on each seat, in order.
    nodes: NodeKind | None = None
    inherited: Mapping[str, str] | None = None  # In place of the runner's own variables.
    # Asked when a test on remote nodes is cut off, and now and then while it runs. A reason means
    # that they are gone, which is no fault of the test's, and ends the run.
    loss: Callable[[], str | None] | None = None
    # After a rank fails it takes seconds to end the job, and SIGTERM would crash it meanwhile.
    # Such a launcher is killed outright, so all that it starts must be on this machine.
    aborts_slowly: bool = False
    defaults: Mapping[str, str] = Factory(dict)  # For the ranks, where nothing else sets them.
    preload: str | None = None  # One more library for the ranks' LD_PRELOAD.
    # For each of a job's `programs` after the first, the launcher's words before it. Without
    # them, all ranks are started alike, and each picks its program.
    further: Sequence[Sequence[str]] = ()
    rank_lines: Sequence[str] = ()  # Shell text for each rank, after `rank_env`.
    picks_cpus: bool = False  # The launcher does, so the seats only count them.


class Launcher(Protocol):
    def open(self, tests: Sequence[Test]) -> AbstractContextManager[Sequence[Node]]:
        """Get nodes for these tests, and hold them. Ranks must see the build folder."""

    def check(self, tests: Sequence[Test], trial: Trial) -> None:
        """Raise a RecipeError if these tests would be started wrongly."""

    def demand(self, test: Test) -> Demand | str:
        """What a test needs of the nodes, or why it must be skipped."""

    def launch(self, test: Test, seats: Sequence[Seat], temporary: str) -> Launch:
        """`temporary` is an empty folder on this machine, with a short path, deleted afterwards.

        On remote seats `prefix` starts a test with no ranks too, once. SIGTERM to the first
        process must end the test on other machines too.
        """


def ranks_by_node(test: Test) -> list[int]:
    """`5:2` is 2, 2 and 1."""
    ranks = test.ranks or 1
    ppn = test.ppn or ranks
    return [min(ppn, ranks - node * ppn) for node in range(node_count(ranks, ppn))]


def gpu_kinds(test: Test) -> list[str]:
    """The kinds of GPU that a test names. It may want `gpus` and name none."""
    kinds = {_GPU_KINDS[device] for device in test.devices if device in _GPU_KINDS}
    return sorted(kinds) if test.gpus else []


def may_use_sycl_gpu(test: Test) -> bool:
    """SYCL takes a GPU where there is one, unless it is told to use something else."""
    selector = setting(test, "ONEAPI_DEVICE_SELECTOR") if "sycl" in test.devices else "none"
    return re.fullmatch(r"|(\*|level_zero|opencl):gpu|(\*|level_zero):\*", selector) is not None


def gpu_variables(seat: Seat, own: Collection[str] = ()) -> dict[str, str]:
    """What tells a process which GPUs of its node it was given, unless its `own` variables do."""
    variables: dict[str, str] = {}
    for kind, names in seat.gpus.items():
        its = {VISIBLE_DEVICES[kind]: ",".join(names)}
        if kind == "hip":  # These count within what ROCm's own variable leaves.
            numbers = ",".join(map(str, range(len(names))))
            its |= {"HIP_VISIBLE_DEVICES": numbers, "GPU_DEVICE_ORDINAL": numbers}
        variables |= its if its.keys().isdisjoint(own) else {}
    return variables


def gpus_here(tests: Sequence[Test]) -> dict[str, list[str]]:
    """This machine's GPUs, of each kind that one of the tests could use."""
    kinds = {kind for t in tests if t.gpus for kind in gpu_kinds(t) or VISIBLE_DEVICES}
    kinds |= {"intel" for test in tests if may_use_sycl_gpu(test)}
    return {kind: hardware.gpus(kind, os.environ) for kind in sorted(kinds)}


def usual_kind(test: Test, gpus: Mapping[str, Sequence[str]]) -> str:
    """The kind of these GPUs that a test gets if it names none."""
    kinds = list(gpus) if test.gpus else ["intel"]
    return next((kind for kind in kinds if gpus.get(kind)), "cuda")


def demand_of(test: Test, remote: bool, usual_gpu: str) -> Demand:
    """A test's demand on real nodes if `remote`, or else with all its ranks on this machine."""
    layout = ranks_by_node(test) if remote else [test.ranks or 1]
    gpus: tuple[GpuDemand, ...] = ()
    if usual_gpu == "intel" and not test.gpus and may_use_sycl_gpu(test):
        gpus = (GpuDemand("intel", 1, WHOLE_GPU),)
    if test.gpus:
        on_node = round(test.gpus_per_rank * layout[0], 6)
        devices = math.ceil(on_node or test.gpus / len(layout))
        share = max(1, int(min(on_node or test.gpus, 1) * WHOLE_GPU))
        gpus = tuple(GpuDemand(kind, devices, share) for kind in gpu_kinds(test) or [usual_gpu])
    cores = max(layout[0] * (test.threads or 1), test.cores // len(layout))
    return Demand(len(layout), cores, gpus, remote, test.exclusive)
