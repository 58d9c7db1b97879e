"""How many threads a test's ranks start, and whether they pin themselves to CPUs."""

import enum
import os
import re
from collections.abc import Iterable

from attrs import evolve

from recipe_build.run.packing.pool import Demand
from recipe_build.run.packing.runtimes import OPENMP, loads
from recipe_build.state.manifest import Test

_WHOLE_NODE = 1 << 20  # Cores, which the pool cuts down to what a node has.
_BINDS_RANKS = re.compile(r"(?:^| )--?(?:bind-to|cpu-bind)[ =](?!no)")


class Pinning(enum.Enum):
    NONE = enum.auto()
    WITHIN_MASK = enum.auto()  # To the first of whatever CPUs the process may use.
    FIXED = enum.auto()  # To CPUs that the runner has no say in.


def setting(test: Test, name: str) -> str:
    """A variable as its user has chosen it, in the recipe, the preset or the shell."""
    return test.env.get(name, test.preset_env.get(name, os.environ.get(name, "")))


def sets_any(test: Test, names: Iterable[str]) -> bool:
    return any(setting(test, name) for name in names)


def thread_count(test: Test) -> int | None:
    """Of each rank. None if it is left to OpenMP, which takes every CPU that it sees."""
    if test.threads:
        return test.threads
    outermost = re.match(r"\s*([1-9][0-9]{0,5})\b", setting(test, "OMP_NUM_THREADS"))
    return int(outermost[1]) if outermost else None


def pinning(test: Test) -> Pinning:
    if _BINDS_RANKS.search(" ".join(test.mpi_args)):
        return Pinning.FIXED
    names = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
    bind, places, gnu, llvm = (setting(test, name).strip().lower() for name in names)
    by_llvm = re.search("compact|scatter|balanced|explicit", llvm)
    if not by_llvm and (bind == "false" or not (bind or places or gnu)):
        return Pinning.NONE
    # What the shell exports reaches tests that have no use for it, too.
    if not (test.threads or test.env.keys() & names or loads(test, OPENMP)):
        return Pinning.NONE
    names_cpus = gnu or re.match(r"[{!0-9]", places) or re.search("explicit|norespect", llvm)
    return Pinning.FIXED if names_cpus else Pinning.WITHIN_MASK


def with_pinning(demand: Demand, test: Test) -> Demand:
    """Pinned threads can't move to an idle CPU, so each of them needs its own."""
    how = pinning(test)
    if how is Pinning.NONE:
        return demand
    threads = thread_count(test)
    if how is Pinning.FIXED or threads is None:
        return evolve(demand, cores=_WHOLE_NODE)
    ranks = (test.ppn if demand.nodes > 1 else test.ranks) or 1
    return evolve(demand, cores=max(demand.cores, ranks * threads), pinned=True)
