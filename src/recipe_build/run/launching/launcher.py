"""What the runner asks of a place where tests run: this machine, some hosts, or a cluster."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import Factory, frozen

from recipe_build.base.proc_maps import node_count
from recipe_build.run.launching.hardware import VISIBLE_DEVICES
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, GpuDemand, Node, Seat
from recipe_build.run.results import NodeKind, Result
from recipe_build.state.manifest import Test

Trial = Callable[[Test], Result]  # Runs one test through the launcher, outside the reports.
_GPU_KINDS = {"cuda": "cuda", "hip-nvidia": "cuda", "hip": "hip"}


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


def gpu_variables(seat: Seat) -> dict[str, str]:
    """What tells a process which GPUs of its node it was given."""
    return {VISIBLE_DEVICES[kind]: ",".join(names) for kind, names in seat.gpus.items()}


def demand_of(test: Test, remote: bool, usual_gpu: str) -> Demand:
    """A test's demand on real nodes if `remote`, or else with all its ranks on this machine."""
    layout = ranks_by_node(test) if remote else [test.ranks or 1]
    gpus: tuple[GpuDemand, ...] = ()
    if test.gpus:
        devices = math.ceil(test.gpus / len(layout))
        share = max(1, int(min(test.gpus, 1) * WHOLE_GPU))
        gpus = tuple(GpuDemand(kind, devices, share) for kind in gpu_kinds(test) or [usual_gpu])
    cores = max(layout[0] * (test.threads or 1), test.cores // len(layout))
    return Demand(len(layout), cores, gpus, remote, test.exclusive)
