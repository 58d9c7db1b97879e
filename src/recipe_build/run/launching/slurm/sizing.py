"""Which tests a set of nodes can hold, and how much of a partition to ask for. Runs nothing."""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve, frozen

from recipe_build.base.diagnostics import counted
from recipe_build.run.launching.slurm.queries import Machine
from recipe_build.run.packing.pool import Demand


@frozen
class Request:
    nodes: int
    cores: int = 0  # On each node, like `gpus`.
    gpus: int = 0
    whole: Sequence[str] = ()  # If the nodes differ too much for that: those to have, whole.

    def arguments(self, gpus_are_counted: bool) -> list[str]:
        if self.whole:
            return [f"--nodes={self.nodes}", f"--nodelist={','.join(self.whole)}", "--exclusive"]
        gres = [f"--gres=gpu:{self.gpus}"] if self.gpus and gpus_are_counted else []
        return [f"--nodes={self.nodes}", f"--ntasks-per-node={self.cores}", *gres]

    def __str__(self) -> str:
        if self.whole:
            return counted(self.nodes, "whole node")
        gpus = f" and {counted(self.gpus, 'GPU')}" if self.gpus else ""
        return f"{counted(self.nodes, 'node')} with {counted(self.cores, 'core')}{gpus}"


def misfit(demand: Demand, machines: Sequence[Machine], most_nodes: int, place: str) -> str | None:
    """Why `place`, which has these machines, can never hold a test."""
    if demand.nodes > most_nodes:
        return f"needs {counted(demand.nodes, 'node')}; {place} allows {most_nodes}"
    gpus = _gpus(demand)
    able = len(_holders(machines, demand.cores, gpus))
    if able >= demand.nodes:
        return None
    where = "on a node" if demand.nodes == 1 else f"on each of {demand.nodes} nodes"
    for noun, wanted, most in [
        ("GPU", gpus, max(machine.gpus for machine in machines)),
        ("core", demand.cores, max(machine.cores for machine in machines)),
    ]:
        if wanted > most:
            has = f"at most {most}" if most else "none"
            return f"needs {counted(wanted, noun)} {where}; {place} has {has}"
    both = counted(demand.cores, "core") + f" and {counted(gpus, 'GPU')}" * bool(gpus)
    return f"needs {both} {where}; {place} has {counted(able, 'such node')}"


def request(
    demands: Mapping[Demand, int],
    machines: Sequence[Machine],
    nodes: int | None,
    budget: int | None,
) -> Request:
    """Nodes for the widest test, with as much of each as the tests could use at once.

    `demands` has the number of tests with each demand, and none of them is a misfit.
    """
    nodes = nodes or max(demand.nodes for demand in demands)
    cores, gpus = max(demand.cores for demand in demands), max(map(_gpus, demands))
    able = _holders(machines, cores, gpus)
    if len(able) < nodes:
        preferred = sorted(machines, key=lambda machine: bool(gpus) and not machine.gpus)
        chosen: dict[Machine, None] = {}
        for demand in sorted(demands, key=lambda d: (_gpus(d), d.cores), reverse=True):
            order = list(dict.fromkeys([*chosen, *preferred]))
            chosen |= dict.fromkeys(_holders(order, demand.cores, _gpus(demand))[: demand.nodes])
        return Request(max(nodes, len(chosen)), whole=[machine.name for machine in chosen])
    all_cores = sum(count * demand.nodes * demand.cores for demand, count in demands.items())
    all_gpus = sum(count * demand.nodes * _gpus(demand) for demand, count in demands.items())
    # No more than the least of the able nodes has, so that any of them will do.
    more_cores = min(
        math.ceil(min(all_cores, budget or all_cores) / nodes), *(m.cores for m in able)
    )
    more_gpus = min(math.ceil(all_gpus / nodes), more_cores, *(m.gpus for m in able))
    return Request(nodes, max(cores, more_cores), max(gpus, more_gpus))


def most_granted(request: Request, accepts: Callable[[Request], bool]) -> int | None:
    """How many cores of a node a job can have, if that is what is wrong with the request.

    Reserved cores, limits of a partition, rules for a core's threads and a site's own plug-ins all
    take some away, so Slurm is asked.
    """
    if request.cores <= 1 or accepts(request) or not accepts(evolve(request, cores=1)):
        return None
    more = range(2, request.cores + 1)
    return 1 + bisect.bisect(more, False, key=lambda n: not accepts(evolve(request, cores=n)))


def _gpus(demand: Demand) -> int:
    return max((need.devices for need in demand.gpus), default=0)


def _holders(machines: Sequence[Machine], cores: int, gpus: int) -> list[Machine]:
    return [machine for machine in machines if machine.cores >= cores and machine.gpus >= gpus]
