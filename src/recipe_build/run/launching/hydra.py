"""Hydra: the launcher of MPICH, and of the libraries derived from it."""

from collections.abc import Mapping, Sequence

from recipe_build.run.launching.launcher import Launch
from recipe_build.run.launching.mpiexec import (
    PlacingMpiexec,
    loopback_hosts,
    unless_set,
    write_agent,
)


class Hydra(PlacingMpiexec):
    _EVERYWHERE: Mapping[str, str] = {}
    # The ch3 device is told its address by Hydra, and refuses to be told an interface too.
    _ON_THIS_MACHINE: Mapping[str, str] = {
        "UCX_NET_DEVICES": "lo",
        "FI_TCP_IFACE": "lo",
        "FI_SOCKETS_IFACE": "lo",
        "MV2_ENABLE_AFFINITY": "0",
    }

    def one_node(self, ranks: int, temporary: str) -> Launch:
        return self.simulated([ranks], temporary)

    def simulated(self, layout: Sequence[int], temporary: str) -> Launch:
        start = [*self._start_here(len(layout), temporary), "-localhost", "127.0.0.1"]
        prefix = [*self._command, *start, *_placement(loopback_hosts(layout, first=1))]
        return Launch(prefix, unless_set({**self._EVERYWHERE, **self._ON_THIS_MACHINE}))

    def real(self, hosts: Mapping[str, int]) -> Launch:
        return Launch([*self._command, *_placement(hosts)], unless_set(self._EVERYWHERE))

    def _start_here(self, nodes: int, temporary: str) -> list[str]:
        return ["-launcher", "fork"]


class IntelHydra(Hydra):
    # Inside a batch job it would otherwise ignore -ppn.
    _EVERYWHERE: Mapping[str, str] = {
        "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT": "off",
        "I_MPI_PIN": "off",
    }
    _ON_THIS_MACHINE: Mapping[str, str] = {
        **Hydra._ON_THIS_MACHINE,
        "I_MPI_HYDRA_IFACE": "lo",
        "FI_PROVIDER": "tcp",
    }

    def _start_here(self, nodes: int, temporary: str) -> list[str]:
        if nodes == 1:
            return super()._start_here(nodes, temporary)
        # Its `fork` starts the first host only, and then waits.
        script = 'while [ "${1#-}" != "$1" ]; do shift; done\nshift\nexec /bin/sh -c "$*"'
        return ["-launcher", "ssh", "-launcher-exec", write_agent(temporary, script)]


def _placement(hosts: Mapping[str, int]) -> list[str]:
    ranks, ppn = sum(hosts.values()), max(hosts.values())
    return ["-hosts", ",".join(hosts), "-ppn", str(ppn), "-n", str(ranks)]
