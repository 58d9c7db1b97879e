"""The steps of a running job: their command lines, what they find on the nodes, and their end.

Every step overlaps the others and sees all that the job has on its nodes, so Slurm never makes one
wait. The runner's scheduler does the packing, as on one machine, down to shares of a GPU.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from recipe_build.diagnostics import RecipeError, shown_path
from recipe_build.run import hardware
from recipe_build.run.pool import Node, Seat
from recipe_build.run.site import Slurm
from recipe_build.run.slurm import commands, queries

_SURVEY = (
    'seen=; [ -d "$1" ] && seen=folder; [ -e /dev/kfd ] && seen="$seen amd"; '
    '[ -e /dev/nvidiactl ] && seen="$seen nvidia"; '
    'echo "recipe-node|$SLURMD_NODENAME|$SLURM_CPUS_ON_NODE|$seen'
    '|$CUDA_VISIBLE_DEVICES|$ROCR_VISIBLE_DEVICES"'
)
_START_SECONDS = 600  # The first step on a node waits for the site's prolog.
_ENDINGS = {
    "CANCELLED": "was cancelled",
    "TIMEOUT": "reached its time limit",
    "NODE_FAIL": "lost a node",
    "PREEMPTED": "was preempted",
}


class Steps:
    def __init__(self, job: str, settings: Slurm) -> None:
        self.job = job
        self.gpus = queries.job_gpus(job)
        self.lost: str | None = None
        self._settings = settings
        self._order = {name: index for index, name in enumerate(self.gpus)}
        self._token = f"recipe-{os.urandom(4).hex()}"
        self._temporary = f'"${{TMPDIR:-/tmp}}/{self._token}.$SLURMD_NODENAME"'
        self._used: set[str] = set()
        self._count = 0

    def survey(self, names: Sequence[str], folder: str, with_gpus: bool) -> list[Node]:
        """The cores and GPUs of some of the job's nodes, as a step sees them."""
        groups: dict[int, list[str]] = {}
        for name in names:
            groups.setdefault(self.gpus[name] * with_gpus, []).append(name)
        stated = self._settings.gpus_per_node if with_gpus else None
        unmanaged = bool(stated) and not queries.counts_gpus()
        nodes = {}
        for gpus, group in groups.items():
            reply = self.ask(group, ["/bin/sh", "-c", _SURVEY, "sh", folder], bool(gpus))
            for row in re.findall(r"recipe-node\|(.*)\|(\d+)\|(.*)\|(.*)\|(.*)", reply.output):
                name, cores, seen, cuda, rocr = row
                if "folder" not in seen:
                    raise RecipeError(
                        f"the node {name} cannot see the build folder {shown_path(folder)}",
                        help="use -B to build on a file system that the nodes share",
                    )
                kind = self._settings.gpu_kind or _gpu_kind(seen, cuda, rocr)
                devices = [str(n) for n in range(stated or 0 if unmanaged else gpus)]
                if gpus and cuda and kind == "cuda":  # HIP numbers those that ROCm lets it see.
                    devices = cuda.split(",")
                most = min(int(cores), self._settings.cores_per_node or int(cores))
                nodes[name] = Node(name, most, {kind: devices[:stated]}, remote=True)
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
        return commands.ask(*srun, "--mpi=none", "--chdir=/", *command, seconds=seconds)

    def prefix(
        self, name: str, seats: Sequence[Seat], layout: Sequence[int], with_gpus: bool
    ) -> list[str]:
        """An srun command, to which flags can be added and then `on_node`."""
        names = sorted((seat.node.name for seat in seats), key=self._order.__getitem__)
        self._used.update(names)
        label = f"{re.sub(r'[^A-Za-z0-9_.+-]', '_', name)[:80]}@{self._token}"
        return self._srun(dict(zip(names, layout, strict=True)), label, with_gpus)

    def on_node(self, seats: Sequence[Seat], ranks: int) -> list[str]:
        """A prefix for each rank, which gives it its node's GPUs and temporary folder."""
        self._count += 1
        lines = [f"export TMPDIR={self._temporary}/{self._count}", '(umask 77; mkdir -p "$TMPDIR")']
        for seat in seats:
            for kind, devices in seat.gpus.items():
                setting = f"{hardware.VISIBLE_DEVICES[kind]}={shlex.quote(','.join(devices))}"
                node = shlex.quote(seat.node.name)
                lines += [f'[ "$SLURMD_NODENAME" = {node} ] && export {setting}']
        if ranks == 1:
            lines += ['"$@"', "status=$?", 'rm -rf "$TMPDIR"', "exit $status"]
        else:  # Slurm kills the other ranks at once, and they may be writing their reports.
            lines += ['"$@" && exit', "status=$?", "sleep 1", "exit $status"]
        return ["/bin/sh", "-c", "; ".join(lines), "sh"]

    def loss(self, seats: Sequence[Seat]) -> str | None:
        """Whether a step was cut off by the end of the job or the death of a node, and how."""
        self.lost = self.lost or self._ending()
        if not self.lost:
            # Slurm takes minutes to notice a dead node, unless it is asked to use it.
            names = [seat.node.name for seat in seats]
            if failure := self.ask(names, ["true"], seconds=60).failure:
                self.lost = self._ending() or f"no step starts on {', '.join(names)}: {failure}"
        return self.lost

    def close(self) -> None:
        """Cancel any step that outlived its srun, and delete the temporary folders."""
        left = [step for step, name in queries.steps(self.job).items() if self._token in name]
        if left:
            commands.ask("scancel", "--quiet", "--signal=KILL", *left, seconds=30)
        if self._used and not self.lost:
            self.ask(sorted(self._used), ["/bin/sh", "-c", f"rm -rf {self._temporary}"], seconds=20)

    def _ending(self) -> str | None:
        found = queries.job_state(self.job)
        if found is None or found.state in ("RUNNING", "SUSPENDED", "RESIZING"):
            return None
        state = {"TimeLimit": "TIMEOUT", "NodeDown": "NODE_FAIL"}.get(found.reason, found.state)
        return f"Slurm job {self.job} {_ENDINGS.get(state, 'has ended')}"

    def _srun(self, ranks: Mapping[str, int], label: str, with_gpus: bool) -> list[str]:
        counts = set(ranks.values())
        if len(counts) == 1:
            nodes = [f"--nodelist={','.join(ranks)}", f"--nodes={len(ranks)}"]
            layout = [*nodes, f"--ntasks-per-node={min(counts)}", "--distribution=block"]
        else:  # srun ignores --ntasks-per-node unless it divides --ntasks.
            hosts = ",".join(name for name, count in ranks.items() for _ in range(count))
            layout = [f"--nodelist={hosts}", "--distribution=arbitrary"]
        # Left unsaid, a step asks for what the job did, which may be more than its nodes have.
        gpus = [self.gpus[name] * with_gpus for name in ranks]
        if not all(gpus):
            gres = "--gres=none"
        else:
            gres = f"--gres=gpu:{gpus[0]}" if len(set(gpus)) == 1 else f"--gpus={sum(gpus)}"
        return [
            commands.path_of("srun"),
            *(f"--jobid={self.job}", f"--job-name={label}", f"--ntasks={sum(ranks.values())}"),
            *layout,
            *(gres, "--overlap", "--cpu-bind=none", "--export=ALL"),
            *("--kill-on-bad-exit=1", "--wait=0", "--input=none"),
            *self._settings.srun_args,
        ]


def _gpu_kind(seen: str, cuda: str, rocr: str) -> str:
    """Unless gres.conf says which it has, Slurm sets the variables of every vendor."""
    if "nvidia" in seen:
        return "cuda"
    return "hip" if "amd" in seen or (rocr and not cuda) else "cuda"
