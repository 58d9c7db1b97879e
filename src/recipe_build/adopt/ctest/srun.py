"""Read the arguments of Slurm's `srun`, where a CTest suite has it in place of `mpiexec`."""

import re
from collections.abc import Sequence

from recipe_build.run.launching.mpiexec_line import MpiexecLine, Part, count_in

SRUN = "srun"
_LONG = {"n": "ntasks", "N": "nodes", "c": "cpus-per-task", "m": "distribution", "t": "time"}
_LONG |= {"p": "partition", "A": "account", "J": "job-name", "C": "constraint", "q": "qos"}
# What the runner decides for itself, but for `--mpi`, with and without a value.
_REPLACED = {*_LONG.values(), "ntasks-per-node", "mpi", "cpu-bind", "cpu_bind", "hint", "mem"}
_SWITCHES = {"overlap", "exact", "exclusive", "oversubscribe", "overcommit", "label", "unbuffered"}
_SWITCHES |= {"kill-on-bad-exit", "quiet", "l", "u", "K", "O", "s", "Q"}


def read_srun(arguments: Sequence[str]) -> MpiexecLine:
    part = Part(words=list(arguments))
    line, counts = MpiexecLine([part]), dict[str, int]()
    while part.words and (flag := re.fullmatch(r"--([^=]+)=?(.*)|-(\w)(.*)", part.words[0])):
        del part.words[0]
        option, value = flag[1] or _LONG.get(flag[3], flag[3]), flag[2] or flag[4]
        if option in _REPLACED:
            value = value or "".join(part.words.pop(0) for _ in part.words[:1])
            counts[option] = count_in(value)
            line.passed_on += [f"--mpi={value}"] * (option == "mpi")
        elif option not in _SWITCHES:
            line.unknown.append(flag[0])
            if not value and part.words and not re.match(r"-|.*/", part.words[0]):
                del part.words[0]
    nodes, line.ppn = counts.get("nodes", 0), counts.get("ntasks-per-node", 0)
    part.ranks = counts.get("ntasks") or nodes * (line.ppn or 1)
    line.ppn = line.ppn or (nodes and -(-part.ranks // nodes))
    return line
