"""`flux run` inside a Flux allocation.

Flux is told each test's nodes, and binds nothing. The runner packs cores and GPUs, as under Slurm,
so no job waits in Flux's queue with its timeout running.
"""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.programs import run_program
from recipe_build.run.launching import site
from recipe_build.run.launching.hostfile import Host
from recipe_build.run.launching.launcher import gpus_here, ranks_by_node
from recipe_build.run.launching.template import TemplateLauncher
from recipe_build.run.packing.pool import Node
from recipe_build.state.manifest import Manifest, Test

_SECONDS = 120
# Left alone, Flux would end a job 30 s after its first rank, and not at once when a rank fails.
_ENDING = ("-oexit-timeout=none", "-oexit-on-error")
_UNBOUND = ("-ocpu-affinity=off", "-ogpu-affinity=off", "-ompibind=off")


def in_allocation() -> bool:
    """A task of `flux run` has FLUX_URI too, but new jobs would not get its cores."""
    inside = os.environ.get("FLUX_URI") and not os.environ.get("FLUX_JOB_ID")
    return bool(inside and shutil.which("flux"))


class FluxLauncher(TemplateLauncher):
    """A node's name is the rank of its broker."""

    def __init__(self, manifest: Manifest, settings: site.Flux, nodes: int | None) -> None:
        if not in_allocation():
            raise RecipeError(
                "the flux launcher works only inside a Flux allocation",
                help="start it with `flux alloc` or `flux batch`, or use `--launcher local`",
            )
        self._resources = dict(sorted(_resources())[:nodes])
        self._job_name = f"recipe-{os.urandom(4).hex()}"
        command = ["flux", "run", "-N{nodes}", "-n{ranks}", "--requires=rank:{hosts}"]
        command += [f"--job-name={self._job_name}", *_UNBOUND, *_ENDING]
        template = site.Template([*command, *map(site.verbatim, settings.args)])
        super().__init__(manifest, template, [Host(str(n)) for n in self._resources], table="flux")

    @contextlib.contextmanager
    def open(self, tests: Sequence[Test]) -> Iterator[Sequence[Node]]:
        # Flux doesn't say whose its GPUs are, but the runner is on one of its nodes.
        here = gpus_here(tests)
        kind = next((kind for kind in here if here[kind]), None)
        self._nodes = [
            Node(str(rank), cores, {kind: gpus} if kind else {}, remote=True)
            for rank, (cores, gpus) in self._resources.items()
        ]
        try:
            yield self._nodes
        finally:
            self._cancel_leftovers()

    def _more_words(self, test: Test) -> list[str]:
        """Flux would even out the ranks of an uneven map."""
        *full, last = ranks_by_node(test)
        if not full or last == full[0]:
            return []
        blocks = [[0, len(full), full[0], 1], [len(full), 1, last, 1]]
        return [f"--taskmap=manual:{json.dumps(blocks)}"]

    def _cancel_leftovers(self) -> None:
        """A job outlives a `flux run` that was killed before it could pass the signal on."""
        listing = ["flux", "jobs", "--no-header", "--format={id.dec}", f"--name={self._job_name}"]
        if left := run_program(listing, timeout=_SECONDS).stdout.split():
            run_program(["flux", "cancel", *left], timeout=_SECONDS)


def _resources() -> Iterator[tuple[int, tuple[int, list[str]]]]:
    """The rank of each node that is up, with the number of its cores and the names of its GPUs."""
    done = run_program(["flux", "resource", "R", "--states=up"], timeout=_SECONDS)
    try:
        groups = json.loads(done.stdout)["execution"]["R_lite"]
    except (ValueError, KeyError, TypeError):
        groups = []
    if not groups:
        said = done.stderr.strip().rpartition("\n")[2] or "it has none that is up"
        raise RecipeError(f"`flux resource R` names no node: {said}")
    for group in groups:
        cores, gpus = (_ids(group["children"].get(part, "")) for part in ("core", "gpu"))
        for rank in _ids(group["rank"]):
            yield rank, (len(cores), list(map(str, gpus)))


def _ids(idset: str) -> list[int]:
    """`0-2,5` as four numbers."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", idset)
    return [n for first, last in spans for n in range(int(first), int(last or first) + 1)]
