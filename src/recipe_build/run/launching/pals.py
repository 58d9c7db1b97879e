"""HPE's PALS inside a PBS job, where its `mpiexec` places each test on the job's nodes."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching import hardware, site
from recipe_build.run.launching.hostfile import Host, read_hosts
from recipe_build.run.launching.launcher import Launch, gpus_here, ranks_by_node
from recipe_build.run.launching.mpiexec import Mpiexec, identify
from recipe_build.run.launching.template import TemplateLauncher
from recipe_build.run.packing.pool import Demand, Node
from recipe_build.state.manifest import Manifest, Mpi, Test

# It would pin every job from the first core on, and copy the program to each node.
_AS_IT_IS = ("--cpu-bind", "none", "--no-transfer")


class Pals(Mpiexec):
    """For the local launcher."""

    def one_node(self, ranks: int, temporary: str) -> Launch:
        return Launch([*self._command, *_AS_IT_IS, "--ppn", str(ranks), "-n", str(ranks)])


def in_pbs_job() -> bool:
    return bool(os.environ.get("PBS_JOBID") and os.environ.get("PBS_NODEFILE"))


def starts_all_ranks(mpis: Mapping[str, Mpi]) -> bool:
    """Whether PALS is the launcher of every MPI library."""
    launchers = {tuple(mpi.launcher[:1]) for mpi in mpis.values()}
    said = (each and hardware.output_of([*each, "--version"]) for each in launchers)
    return bool(launchers) and all(identify(text or "").flavor == "pals" for text in said)


class PalsLauncher(TemplateLauncher):
    """The runner is on the job's first node, and takes the others to be like it."""

    def __init__(
        self, manifest: Manifest, settings: site.Pals, hosts: Sequence[Host], nodes: int | None
    ) -> None:
        if not (hosts or in_pbs_job()):
            raise RecipeError(
                "the pals launcher works only inside a PBS job",
                help="`--launcher local` runs the tests on this machine",
            )
        # That file has a line for each rank that the job asked for, which says nothing of cores.
        hosts = hosts or [Host(host.name) for host in read_hosts(os.environ["PBS_NODEFILE"])]
        launchers = (mpi.launcher for mpi in manifest.mpis.values() if mpi.launcher)
        program, *own = next(launchers, ["mpiexec"])
        placement = ["--hosts", "{hosts}", "--ppn", "{ppn}", "-n", "{ranks}"]
        command = [program, *placement, *_AS_IT_IS, *map(site.verbatim, [*own, *settings.args])]
        super().__init__(manifest, site.Template(command), hosts[:nodes], table="pals")
        self._settings = settings

    @contextlib.contextmanager
    def open(self, tests: Sequence[Test]) -> Iterator[Sequence[Node]]:
        here, settings = gpus_here(tests), self._settings
        cores = settings.cores_per_node or hardware.usable_cores()
        self._nodes = [
            evolve(host.as_node(cores, here), network_places=settings.network_tests_per_node)
            for host in self._hosts
        ]
        yield self._nodes

    def demand(self, test: Test) -> Demand | str:
        demand = super().demand(test)
        if isinstance(demand, str):
            return demand
        # On Slingshot, each launch that has a VNI reserves a part of its nodes' cards.
        asks = "--single-node-vni" in [*self._settings.args, *test.mpi_args]
        return evolve(demand, network=asks or len(ranks_by_node(test)) > 1)
