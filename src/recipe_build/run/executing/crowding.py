"""For tests that have company on their node: idle ones give way, and pinned ones keep apart."""

import re
from collections.abc import Sequence

from attrs import evolve

from recipe_build.run.executing.monitor import Monitor
from recipe_build.run.executing.rank_script import RANK_MARK
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.launching.launcher import Launch, ranks_by_node
from recipe_build.run.packing import threads
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Test

# A user who has set one of these has chosen how to wait.
_OPENMP_WAITS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY")
_MPI_WAITS = (
    *("OMPI_MCA_mpi_yield_when_idle", "MPIR_CVAR_POLLS_BEFORE_YIELD"),
    *("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "I_MPI_WAIT_MODE", "I_MPI_THREAD_YIELD"),
    *("I_MPI_SPIN_COUNT", "MV2_USE_BLOCKING"),
)
# Some versions sleep under these, so they are only for ranks that are sure to lack cores.
_WHEN_CROWDED = {
    "intel": {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"},
    "mpich": {
        "MPIR_CVAR_POLLS_BEFORE_YIELD": "1",
        "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
        "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "10",
    },
}


def without_spinning(
    launch: Launch, test: Test, seats: Sequence[Seat], context: RunContext
) -> Launch:
    """Have its idle threads and ranks leave their cores to others."""
    seat, ranks, count = seats[0], _layout(test, seats)[0], threads.thread_count(test)
    cpus = seat.node.cpus or seat.node.cores
    # A `-j` above the machine's cores leaves each of a test's own with less than one.
    own = cpus if seat.alone else seat.cores * min(1, cpus / seat.node.cores)
    defaults, preload = dict(launch.defaults), None
    if ranks * (count or cpus) > own and not threads.sets_any(test, _OPENMP_WAITS):
        defaults["OMP_WAIT_POLICY"] = "passive"
    crowded = ranks * (count or 1) > own
    # Yielding costs next to nothing, and this machine may have other work that we know nothing of.
    may_share = crowded or not (seat.node.remote or test.exclusive)
    mpi = context.manifest.mpi_of(test)
    if mpi and may_share and not threads.sets_any(test, _MPI_WAITS):
        defaults |= _WHEN_CROWDED.get(mpi.flavor, {}) if crowded else {}
        if mpi.flavor == "openmpi":
            defaults["OMPI_MCA_mpi_yield_when_idle"] = "1"
        elif context.monitor:
            hook = context.monitor.yield_hook(seat.node.remote)
            preload = None if re.search(r"[ :$]", hook) else hook  # LD_PRELOAD has no quoting.
    return evolve(launch, defaults=defaults, preload=preload)


def own_cpus(test: Test, seats: Sequence[Seat], monitor: Monitor | None) -> list[str]:
    """A prefix that gives each rank CPUs of its own, if its threads would all pick the same."""
    if not monitor or threads.pinning(test) is not threads.Pinning.WITHIN_MASK:
        return []
    entries = []
    for seat, ranks in zip(seats, _layout(test, seats), strict=True):
        total, slots = (ranks, range(ranks)) if seat.alone else (seat.node.cores, seat.slots)
        for rank in range(ranks):
            first, end = (n * len(slots) // ranks for n in (rank, rank + 1))
            entries.append(f"{total}/{','.join(map(str, slots[first : max(end, first + 1)]))}")
    return [monitor.pin, RANK_MARK if test.ranks else "0", ":".join(entries)]


def _layout(test: Test, seats: Sequence[Seat]) -> list[int]:
    """Simulated nodes are all on one seat."""
    return ranks_by_node(test) if len(seats) > 1 else [test.ranks or 1]
