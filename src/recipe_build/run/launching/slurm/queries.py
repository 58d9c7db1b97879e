"""What Slurm says of partitions, jobs and MPI plug-ins, in forms that all its versions share."""

import re
from collections.abc import Mapping, Sequence

from attrs import Factory, frozen

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.run.launching.slurm import commands

# A suffix such as `*` (not responding) or `$` (maintenance) makes a node unusable. `~`, `#`, `%`
# and `!` are about power saving, and `+` and `-` mean only that it is busy.
_USABLE = re.compile(r"(idle|mix|alloc|comp|plnd|resv|block|cloud|pow)\w*[-+~#%!]?")


@frozen
class Machine:
    """A node as Slurm counts it."""

    name: str
    cores: int
    gpus: int


@frozen
class Partition:
    name: str
    machines: Sequence[Machine]
    most_nodes: int  # In one job.


@frozen
class JobState:
    state: str  # PENDING, RUNNING, CANCELLED, ...; ENDED once Slurm has forgotten the job.
    reason: str = ""


@frozen
class JobNodes:
    gpus: Mapping[str, int]  # For each node, in Slurm's order.
    gpus_in_total: bool = False  # Whether they were asked for with --gpus, and not for each node.
    cpus: Mapping[str, int] = Factory(dict)  # Slurm's count, with every thread of a core.
    threads_per_core: int | None = None  # How many of those the job may use, if it is limited.


def partition(name: str | None) -> Partition:
    """The working nodes of a partition, of several with commas, or of the default one."""
    listing = commands.answer("sinfo", "--all", "--noheader", "--Node", "-o", "%P|%N|%c|%t|%s|%G")
    rows = [row for line in listing.splitlines() if len(row := line.split("|")) == 6]
    known = list(dict.fromkeys(row[0].rstrip("*") for row in rows))
    choices = f"there are {', '.join(known)}"
    name = name or next((row[0][:-1] for row in rows if row[0].endswith("*")), None)
    if name is None:
        raise RecipeError("this cluster has no default partition: give --partition", help=choices)
    for part in name.split(","):
        if part not in known:
            raise unknown_name(f"Slurm has no partition `{part}`", part, known, None, choices)
    machines, most = {}, 0
    for part, node, cores, state, sizes, gres in rows:
        if part.rstrip("*") in name.split(",") and _USABLE.fullmatch(state):
            machines[node] = Machine(node, int(cores.rstrip("+")), gpu_count(gres))
            limit = sizes.rpartition("-")[2]
            most = max(most, int(limit) if limit.isdecimal() else len(rows))
    if not machines:
        raise RecipeError(f"no node of the partition {name} is in service", help="see `sinfo -R`")
    return Partition(name, list(machines.values()), min(most, len(machines)))


def counts_gpus() -> bool:
    """Whether GPUs are something that Slurm hands out on this cluster."""
    return bool(gpu_count(commands.answer("sinfo", "--all", "--noheader", "-o", "%G")))


def configuration() -> dict[str, str]:
    """Empty if the site keeps it from its users."""
    listing = commands.ask("scontrol", "show", "config").output
    return dict(re.findall(r"^(\w+) += (.*)", listing, re.MULTILINE))


def would_accept(request: Sequence[str]) -> bool:
    """Whether Slurm could ever give this allocation. It submits nothing."""
    return not commands.ask("srun", "--test-only", *request, "true").failure


def task_places(nodes: JobNodes) -> dict[str, int]:
    """How many tasks fit on each node, in a job that may use only some threads of each core."""
    if not nodes.threads_per_core:
        return {}
    listing = commands.answer("sinfo", "--all", "--noheader", "--Node", "-o", "%N|%Z")
    threads = {name: int(count) for name, count in re.findall(r"(\S+)\|([1-9]\d*)", listing)}
    return {
        name: min(cpus, max(1, cpus * nodes.threads_per_core // threads[name]))
        for name, cpus in nodes.cpus.items()
        if name in threads
    }


def job_state(job: str) -> JobState | None:
    """None if the controller doesn't answer."""
    reply = commands.ask("squeue", "--noheader", "--states=all", "-j", job, "-o", "%A|%T|%r")
    if reply.failure and "Invalid job id" not in reply.failure:
        return None
    found = re.search(rf"^{re.escape(job)}\|(\w+)\|(.*)", reply.output, re.MULTILINE)
    return JobState(found[1], found[2]) if found else JobState("ENDED")


def job_nodes(job: str) -> JobNodes:
    return parse_job(commands.answer("scontrol", "--details", "show", "job", job), job)


def parse_job(text: str, job: str) -> JobNodes:
    # The other tasks of an array, or the other parts of a heterogeneous job, may be listed too.
    records = re.split(r"^(?=JobId=)", text, flags=re.MULTILINE)
    record = next((record for record in records if record.startswith(f"JobId={job} ")), "")
    listed = re.search(r"^ +NodeList=(\S+)", record, re.MULTILINE)
    if not listed:
        raise RecipeError(f"`scontrol show job {job}` names no nodes")
    gpus = dict.fromkeys(host_names(listed[1]), 0)
    # An exclusive job holds all of a node's GPUs, but only those it asked for are sure to be had.
    asked = re.search(r"^ +TresPerNode=(\S+)", record, re.MULTILINE)
    most = gpu_count(re.sub(r"gres[:/]", "", asked[1]).replace("=", ":")) if asked else 0
    for nodes, gres in re.findall(r"^ +Nodes=(\S+) .*\bGRES=(\S*)", record, re.MULTILINE):
        gpus.update(dict.fromkeys(host_names(nodes), min(gpu_count(gres), most or 1 << 20)))
    cpus = {
        name: len(_numbers(ids))
        for nodes, ids in re.findall(r"^ +Nodes=(\S+) CPU_IDs=([\d,-]+)", record, re.MULTILINE)
        for name in host_names(nodes)
    }
    threads = re.search(r"\bReqB:S:C:T=\S*:([1-9]\d*)\s", record)
    in_total = bool(re.search(r"^ +TresPerJob=\S*gpu", record, re.MULTILINE))
    return JobNodes(gpus, in_total, cpus, int(threads[1]) if threads else None)


def steps(job: str) -> dict[str, str]:
    """The name of each step of a job that is still there, by its id."""
    listing = commands.ask("squeue", "--noheader", "--steps", "-j", job, "-o", "%i|%j").output
    return dict(re.findall(r"^([\d_+]+\.\d+)\|(.*)", listing, re.MULTILINE))


def mpi_plugins() -> list[str]:
    listing = commands.ask("srun", "--mpi=list").output
    return re.findall(r"^(?:srun:)?\s+(\w+)$", listing, re.MULTILINE)


def gpu_count(gres: str) -> int:
    """`gpu:a100:2(S:0,1),gpu:v100:1,shard:8` is 3."""
    plain = re.sub(r"\([^)]*\)", "", gres)
    return sum(map(int, re.findall(r"(?:^|[,\s])gpu(?::[^:,\s]+)*?:(\d+)(?=$|[,\s])", plain)))


def host_names(hostlist: str) -> list[str]:
    """`n[08-10,12],gpu1` as five names."""
    names = []
    for item in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", hostlist):
        found = [""]
        for text, ranges in re.findall(r"([^\[]+|(?=\[))(?:\[([^\]]*)\])?", item):
            found = [start + text + number for start in found for number in _numbers(ranges)]
        names += found
    return names


def _numbers(ranges: str) -> list[str]:
    numbers = []
    for piece in ranges.split(","):
        first, _, last = piece.partition("-")
        span = range(int(first), int(last) + 1) if last else None
        numbers += [str(n).zfill(len(first)) for n in span] if span else [first]
    return numbers
