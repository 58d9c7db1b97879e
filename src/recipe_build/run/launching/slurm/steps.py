"""The steps of a running job: their command lines, what they find on the nodes, and their end.

Every step overlaps the others and sees all that the job has on its nodes, so Slurm never makes one
wait. The runner's scheduler does the packing, as on one machine, down to shares of a GPU.
"""

import itertools
import os
import re
import shlex
import time
from collections.abc import Collection, Mapping, Sequence

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.run.launching.launcher import gpu_variables
from recipe_build.run.launching.site import Slurm
from recipe_build.run.launching.slurm import commands, queries
from recipe_build.run.launching.slurm.slingshot import Slingshot
from recipe_build.run.packing.pool import Node, Seat
from recipe_build.state.manifest import Test

_SURVEY = (
    'seen=; [ -d "$1" ] && seen=folder; [ -e /dev/kfd ] && seen="$seen amd"; '
    '[ -e /dev/nvidiactl ] && seen="$seen nvidia"; '
    'grep -qs 0x8086 /sys/class/drm/renderD*/device/vendor && seen="$seen intel"; '
    'echo "recipe-node|$SLURMD_NODENAME|$SLURM_CPUS_ON_NODE|$seen'
    '|$CUDA_VISIBLE_DEVICES|$ROCR_VISIBLE_DEVICES|$ZE_AFFINITY_MASK"'
)
_DRIVERS = {"nvidia": "cuda", "amd": "hip", "intel": "intel"}  # In the survey's order.
_START_SECONDS = 600  # The first step on a node waits for the site's prolog.
_ENDINGS = {
    "CANCELLED": "was cancelled",
    **dict.fromkeys(["TIMEOUT", "TimeLimit"], "reached its time limit"),
    **dict.fromkeys(["NODE_FAIL", "NodeDown"], "lost a node"),
    "PREEMPTED": "was preempted",
}


class Steps:
    def __init__(self, job: str, settings: Slurm) -> None:
        self.job = job
        nodes = queries.job_nodes(job)
        self.gpus, in_total = nodes.gpus, nodes.gpus_in_total
        counts = set(self.gpus.values())
        self._refuses_gres = in_total or 0 in counts  # The job has no count for each node.
        # A step of several nodes can have all their GPUs only if the job has as many on each.
        self.even_gpus = len(counts) == 1 and not in_total
        self.gpus_across_nodes = 1 if self._refuses_gres else min(counts)
        self.gpus_refused = False
        self.lost: str | None = None
        self.slingshot = Slingshot(queries.configuration(), settings)
        self._task_places = queries.task_places(nodes)
        self._settings = settings
        self._order = {name: index for index, name in enumerate(self.gpus)}
        self._token = f"recipe-{os.urandom(4).hex()}"
        self._temporary = f'"${{TMPDIR:-/tmp}}/{self._token}.$SLURMD_NODENAME"'
        self._used: set[str] = set()
        self._serials = itertools.count(1)
        self._binding = ["--cpu-bind=none"]  # Or overlapping steps would get the same cores.

    def survey(self, names: Sequence[str], folder: str, with_gpus: bool) -> list[Node]:
        """The cores and GPUs of some of the job's nodes, as a step sees them."""
        groups: dict[tuple[int, str], list[str]] = {}
        for name in names:
            gpus = self.gpus[name] * with_gpus
            groups.setdefault((gpus, name if gpus and not self.even_gpus else ""), []).append(name)
        stated = self._settings.gpus_per_node if with_gpus else None
        unmanaged = bool(stated) and not queries.counts_gpus()
        nodes = {}
        for (gpus, _), group in groups.items():
            reply = self.ask(group, ["/bin/sh", "-c", _SURVEY, "sh", folder], bool(gpus))
            if gpus and "(gres)" in (reply.failure or ""):
                # Slurm 22.05 does this in an exclusive job that also has nodes with no GPU.
                self.gpus_refused = True
                self.gpus = dict.fromkeys(self.gpus, 0)
                return self.survey(names, folder, with_gpus=False)
            if "lacks support for cpu binding" in reply.output:  # It would say so in every log.
                self._binding = []
            for row in re.findall(r"recipe-node\|(.*)\|(\d+)" + r"\|(.*)" * 4, reply.output):
                name, cores, seen, *lists = row
                visible = dict(zip(_DRIVERS.values(), lists, strict=True))
                if "folder" not in seen:
                    raise RecipeError(
                        f"the node {name} cannot see the build folder {shown_path(folder)}",
                        help="use -B to build on a file system that the nodes share",
                    )
                kind = self._settings.gpu_kind or _gpu_kind(seen, visible)
                devices = [str(n) for n in range(stated or 0 if unmanaged else gpus)]
                if gpus and visible[kind]:
                    devices = visible[kind].split(",")
                limits = [int(cores), self._settings.cores_per_node, self._task_places.get(name)]
                nodes[name] = Node(
                    name,
                    min(filter(None, limits)),
                    {kind: devices[:stated]},
                    remote=True,
                    network_places=self._settings.network_tests_per_node,
                )
            if silent := [name for name in group if name not in nodes]:
                why = reply.failure or f"{silent[0]} gave no answer"
                raise RecipeError(f"cannot start a step in job {self.job}: {why}")
        return [nodes[name] for name in names]

    def ask(
        self,
        names: Sequence[str],
        command: Sequence[str],
        with_gpus: bool = False,
        seconds: float = _START_SECONDS,
    ) -> commands.Reply:
        """Run a command once on each of some nodes."""
        srun = self._srun(dict.fromkeys(names, 1), self._token, with_gpus)
        srun += self.slingshot.without_network
        return commands.ask(*srun, "--mpi=none", "--chdir=/", *command, seconds=seconds)

    def prefix(
        self, test: Test, seats: Sequence[Seat], layout: Sequence[int], with_gpus: bool
    ) -> list[str]:
        """An srun command, to which flags can be added and then `on_node`."""
        names = sorted((seat.node.name for seat in seats), key=self._order.__getitem__)
        self._used.update(names)
        label = f"{re.sub(r'[^A-Za-z0-9_.+-]', '_', test.name)[:80]}@{self._token}"
        srun, *flags = self._srun(dict(zip(names, layout, strict=True)), label, with_gpus)
        network = self.slingshot.flags(test, len(layout), layout[0] * (test.threads or 1))
        return [srun, *network, *flags]

    def on_node(self, seats: Sequence[Seat], ranks: int, own: Collection[str] = ()) -> list[str]:
        """A prefix for each rank, which gives it its node's GPUs and temporary folder."""
        folder = f"{self._temporary}/{next(self._serials)}"
        lines = [f"export TMPDIR={folder}", '(umask 77; mkdir -p "$TMPDIR")']
        for seat in seats if self.even_gpus or len(seats) == 1 else ():
            here = f'[ "$SLURMD_NODENAME" = {shlex.quote(seat.node.name)} ]'
            for name, devices in gpu_variables(seat, own).items():
                lines += [f"{here} && export {name}={shlex.quote(devices)}"]
        if ranks == 1:
            lines += ['"$@"', "status=$?", 'rm -rf "$TMPDIR"', "exit $status"]
        else:  # Slurm kills the other ranks at once, and they may be writing their reports.
            lines += ['"$@" && exit', "status=$?", "sleep 1", "exit $status"]
        return ["/bin/sh", "-c", "; ".join(lines), "sh"]

    def loss(self, seats: Sequence[Seat]) -> str | None:
        """Whether the job has ended or one of these nodes has died, and how."""
        self.lost = self.lost or self._find_loss([seat.node.name for seat in seats])
        return self.lost

    def close(self) -> None:
        """Cancel any step that outlived its srun, and delete the temporary folders."""
        left = [step for step, name in queries.steps(self.job).items() if self._token in name]
        if left:
            commands.ask("scancel", "--quiet", "--signal=KILL", *left, seconds=30)
        if self._used and not self.lost:
            self.ask(sorted(self._used), ["/bin/sh", "-c", f"rm -rf {self._temporary}"], seconds=20)

    def _find_loss(self, names: Sequence[str]) -> str | None:
        failure = None
        for _ in range(2):  # One step may fail by chance, or because the job ended meanwhile.
            found = queries.job_state(self.job)
            if found is None or found.state in ("SUSPENDED", "RESIZING"):
                return None  # Steps outlive a controller that is restarted.
            if found.state != "RUNNING":
                return f"Slurm job {self.job} {self._ending(found)}"
            # Slurm takes minutes to notice a dead node, unless it is asked to use it.
            if not (failure := self.ask(names, ["true"], seconds=60).failure):
                return None
            if dead := re.findall(r"failed on node ([^\s:]+)", failure):  # srun has retried.
                return f"the node {dead[0]} of Slurm job {self.job} does not answer"
        if "already completing" in (failure or ""):  # It may stay RUNNING for half a minute more.
            return f"Slurm job {self.job} {_ENDINGS['TIMEOUT']}"
        return f"Slurm job {self.job} starts no more steps on {', '.join(names)}: {failure}"

    def _ending(self, found: queries.JobState) -> str:
        for _ in range(3):
            # While a job completes, the cause may be hidden.
            if found.state == "COMPLETING" and found.reason not in _ENDINGS:
                time.sleep(1)
                found = queries.job_state(self.job) or found
        return _ENDINGS.get(found.reason) or _ENDINGS.get(found.state, "has ended")

    def _gres(self, names: Sequence[str], with_gpus: bool) -> str:
        """Left unsaid, a step asks for what the job did, which may be more than its nodes have."""
        gpus = min(self.gpus[name] for name in names) * with_gpus
        if not gpus:
            return "--gres=none"
        if len(names) == 1 and not self.even_gpus:
            return f"--gpus={gpus}"
        if self._refuses_gres:  # Of a larger total, Slurm 22.05 gives some nodes only one.
            return f"--gpus={len(names)}"
        return f"--gres=gpu:{self.gpus_across_nodes}"

    def _srun(self, ranks: Mapping[str, int], label: str, with_gpus: bool) -> list[str]:
        ppn = max(ranks.values())
        if ppn == min(ranks.values()):
            layout = [f"--ntasks-per-node={ppn}", "--distribution=block"]
        else:  # srun would even these out. With `arbitrary`, MPICH misses who shares a node.
            layout = [f"--distribution=plane={ppn}"]
        return [
            commands.path_of("srun"),
            *(f"--jobid={self.job}", f"--job-name={label}", f"--ntasks={sum(ranks.values())}"),
            *(f"--nodes={len(ranks)}", f"--nodelist={','.join(ranks)}", *layout),
            *(self._gres(list(ranks), with_gpus), "--overlap", *self._binding, "--export=ALL"),
            *("--kill-on-bad-exit=1", "--wait=0", "--input=none"),
            *self._settings.srun_args,
        ]


def _gpu_kind(seen: str, visible: Mapping[str, str]) -> str:
    """Unless gres.conf says which it has, Slurm sets the variables of every vendor."""
    by_driver = [kind for driver, kind in _DRIVERS.items() if driver in seen]
    named = [kind for kind in visible if visible[kind]]
    return [*(kind for kind in by_driver if kind in named or not named), *named, "cuda"][0]
