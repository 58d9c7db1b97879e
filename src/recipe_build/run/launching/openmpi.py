"""The launchers of Open MPI 4 and 5.

Settings go in variables, so that the same setting in `mpi_args` is no conflict.
"""

import os
import shlex
from collections.abc import Mapping, Sequence

from attrs import evolve

from recipe_build.run.launching import namespaces
from recipe_build.run.launching.launcher import Launch
from recipe_build.run.launching.mpiexec import (
    PlacingMpiexec,
    loopback_hosts,
    unless_set,
    write_agent,
)

_LOOPBACK = "127.0.0.0/8"
_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# mpiexec and each daemon would read the PCI bus, start every GPU runtime and try ten X displays.
# That takes a third of a short test's time, and serves only to pin ranks.
_NO_DEVICE_SURVEY = {
    "HWLOC_PLUGINS_PATH": os.devnull,
    "HWLOC_COMPONENTS": "-linuxio,-pci,-opencl,-cuda,-nvml,-rsmi,-levelzero,-gl",
}


class OpenMpi4(PlacingMpiexec):
    _RUNTIME = "OMPI_MCA_"
    _REMOTE_SHELL = "rsh"
    _BETWEEN_NODES = _LOOPBACK
    _ON_NODE = ""  # Shell text that goes before a simulated node's daemon.
    _ONE_SIDED = "^ucx,rdma"
    _SEGMENT_FOLDERS: Sequence[str] = ("btl_vader", "osc_sm", "osc_rdma")
    _SESSION_FOLDER = "OMPI_MCA_orte_tmpdir_base"

    def one_node(self, ranks: int, temporary: str) -> Launch:
        folders = dict.fromkeys(self._folder_variables(), temporary)
        return self._here({"localhost": ranks}, _LOOPBACK, folders)

    def simulated(self, layout: Sequence[int], temporary: str) -> Launch:
        # Nodes that shared their folders would take each other's files.
        folders = " ".join(f'{name}="$TMPDIR"' for name in self._folder_variables())
        agent = write_agent(
            temporary,
            f'node=$1\nshift\nexport TMPDIR={shlex.quote(temporary)}/"$node"\n'
            f'mkdir -p "$TMPDIR"\nexport {folders}\nexec {self._ON_NODE}/bin/sh -c "$*"',
        )
        plm = f"{self._RUNTIME}plm"
        start = {
            plm: self._REMOTE_SHELL,
            f"{plm}_{self._REMOTE_SHELL}_agent": f"/bin/sh {agent}",  # /tmp may be noexec.
            f"{plm}_{self._REMOTE_SHELL}_no_tree_spawn": "1",
        }
        return self._here(loopback_hosts(layout, first=2), self._BETWEEN_NODES, start)

    def real(self, hosts: Mapping[str, int]) -> Launch:
        paths = [name for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ]
        forwarded = [word for name in paths for word in ("-x", name)]
        return Launch([*self._command, *forwarded, *_placement(hosts)], self._settings(len(hosts)))

    def _for_each_part(self, launch: Launch) -> Sequence[str]:
        return launch.prefix[-4:-2]  # The hosts.

    def _here(self, hosts: Mapping[str, int], subnet: str, more: Mapping[str, str]) -> Launch:
        network = {
            f"{self._RUNTIME}ras": "^slurm,tm,lsf,gridengine,pbs",  # Not the batch job's nodes.
            **self._runtime_network(subnet),
            **_kept_to(subnet, "OMPI_MCA_btl_tcp"),
        }
        # Looking for fast networks takes a third of the start-up time.
        transports = {
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "^openib,ofi,uct,usnic,ugni,portals4",
            "OMPI_MCA_osc": self._ONE_SIDED,
            "UCX_NET_DEVICES": "lo",
        }
        quick = unless_set(_NO_DEVICE_SURVEY)
        return Launch(
            [*self._command, *_placement(hosts)],
            {**self._settings(len(hosts)), **network, **unless_set(transports), **quick, **more},
            not_for_ranks=list(quick),  # A test may use hwloc itself, to find its GPU.
            aborts_slowly=True,
        )

    def _settings(self, nodes: int) -> dict[str, str]:
        return _AS_ROOT | {
            "OMPI_MCA_rmaps_base_mapping_policy": "slot",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
        }

    def _folder_variables(self) -> list[str]:
        segments = [f"OMPI_MCA_{part}_backing_directory" for part in self._SEGMENT_FOLDERS]
        return [self._SESSION_FOLDER, *segments]

    def _runtime_network(self, subnet: str) -> dict[str, str]:
        return _kept_to(subnet, "OMPI_MCA_oob_tcp")


class OpenMpi5(OpenMpi4):
    """Its runtime is PRRTE, which has other names for the same things."""

    _RUNTIME = "PRTE_MCA_"
    _REMOTE_SHELL = "ssh"
    _BETWEEN_NODES = namespaces.SUBNET
    _ON_NODE = f'{shlex.join(namespaces.WITH_HOST_NAME)} "$node" '
    _ONE_SIDED = "^ucx"
    _SEGMENT_FOLDERS = ("btl_sm", "osc_sm", "osc_rdma")
    _SESSION_FOLDER = "PRTE_MCA_prte_tmpdir_base"

    def simulated(self, layout: Sequence[int], temporary: str) -> Launch:
        launch = super().simulated(layout, temporary)
        return evolve(launch, prefix=[*namespaces.WITH_NETWORK, *launch.prefix])

    def _settings(self, nodes: int) -> dict[str, str]:
        settings = _AS_ROOT | {
            "PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe",
            "PRTE_MCA_hwloc_default_binding_policy": "none",
        }
        # Else only the first of the ranks that lose a peer says so, and the others get the blame.
        each_speaks = unless_set({"OMPI_MCA_opal_base_help_aggregate": "0"})
        return settings | each_speaks if nodes > 1 else settings

    def _runtime_network(self, subnet: str) -> dict[str, str]:
        # Kept to loopback, mpiexec won't start on a machine that has any other interface.
        return {} if subnet == _LOOPBACK else _kept_to(subnet, "PRTE_MCA_prte")


def _placement(hosts: Mapping[str, int]) -> list[str]:
    slots = ",".join(f"{host}:{ranks}" for host, ranks in hosts.items())
    return ["--host", slots, "-n", str(sum(hosts.values()))]


def _kept_to(subnet: str, component: str) -> dict[str, str]:
    """Open MPI refuses a list of interfaces to include beside one to exclude."""
    if f"{component}_if_exclude" in os.environ:
        return {f"{component}_if_include": subnet, f"{component}_if_exclude": ""}
    return {f"{component}_if_include": subnet}
