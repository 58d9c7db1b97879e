"""HPE's Slingshot network, on which each step that gets a VNI reserves a part of the node's cards.

A step too many fails with "Error configuring interconnect".
"""

import os
import re
from collections.abc import Mapping

from recipe_build.run.launching.site import Slurm
from recipe_build.state.manifest import Test

_DEEPEST = 1024


class Slingshot:
    """On a cluster with another network, it adds no flag and counts no step."""

    def __init__(self, configuration: Mapping[str, str], settings: Slurm) -> None:
        self._present = "slingshot" in configuration.get("SwitchType", "")
        found = re.search(r"single_node_vni(=\w+)?", configuration.get("SwitchParameters", ""))
        self._on_one_node = (found[1] or "=all")[1:] if found else "none"
        self._knows_no_vni = configuration.get("SLURM_VERSION", "") >= "23"
        self._inherited = os.environ.get("SLURM_NETWORK", "")
        self._chosen = " ".join([self._inherited, *settings.salloc_args, *settings.srun_args])
        self.needing_one_node_vni: set[str | None] = set()  # Keys of MPI libraries.

    @property
    def grants_one_node_vni(self) -> bool:
        """Whether a step on one node has none unless it asks."""
        return self._present and self._on_one_node == "user"

    @property
    def without_network(self) -> list[str]:
        return ["--network=no_vni"] if self._present and self._knows_no_vni else []

    def is_used_by(self, test: Test, nodes: int) -> bool:
        chosen = " ".join([self._chosen, *test.mpi_args])
        if not self._present or "no_vni" in chosen:
            return False
        if nodes > 1 or "single_node_vni" in chosen or test.mpi in self.needing_one_node_vni:
            return True
        return self._on_one_node == "all" and bool(
            test.ranks or test.lone_rank or not self._knows_no_vni
        )

    def flags(self, test: Test, nodes: int, cores: int) -> list[str]:
        """A `--network` of the site's or the test's own comes later, and so wins."""
        if not self.is_used_by(test, nodes):
            return self.without_network
        # Otherwise it reserves by the CPUs that it may use, which are all of the job's.
        words = [f"depth={min(cores, _DEEPEST)}", self._inherited]
        words += ["single_node_vni"] * (nodes == 1 and test.mpi in self.needing_one_node_vni)
        return [f"--network={','.join(filter(None, words))}"]
