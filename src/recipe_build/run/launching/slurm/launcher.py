"""The Slurm launcher: each test is a step of this job, or of one that is made for the run."""

import contextlib
import functools
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import Note, RecipeError, counted
from recipe_build.run.launching import mpi_check
from recipe_build.run.launching.launcher import (
    Launch,
    Trial,
    demand_of,
    may_use_sycl_gpu,
    ranks_by_node,
)
from recipe_build.run.launching.mpiexec import MpiIdentity
from recipe_build.run.launching.site import Slurm, where_to_set
from recipe_build.run.launching.slurm import allocation, commands, queries, sizing
from recipe_build.run.launching.slurm.queries import Machine
from recipe_build.run.launching.slurm.steps import Steps
from recipe_build.run.packing.pool import Demand, Node, Seat
from recipe_build.state.manifest import Manifest, Test

# The likeliest first. With a wrong one, most libraries run separate jobs of one rank, and exit 0.
_PLUGINS = {"openmpi": ("pmix", "pmi2")}
_OTHER_PLUGINS = ("pmi2", "pmix", "cray_shasta")
_DEVICE_CHECKS = {"opencl": "an OpenCL device", "sycl": "a SYCL device"}
_FIND_DEVICE = """import sys
from recipe_build.run.launching import hardware
kind, compiler = sys.argv[1:]
found = hardware.has_opencl_device() if kind == "opencl" else hardware.has_sycl_device(compiler)
print("recipe-device", found)"""


class SlurmLauncher:
    _steps: Steps  # While it is open, unless no test fits.

    def __init__(
        self, manifest: Manifest, settings: Slurm, job: str | None, budget: int | None
    ) -> None:
        self._manifest = manifest
        self._settings = settings
        self._job = job
        self._budget = budget
        self._usual_gpu = settings.gpu_kind or "cuda"
        self._misfits: dict[tuple[int, ...], str] = {}
        self._absent: dict[str, str] = {}  # A kind of device -> why its tests are skipped.
        self._plugins: dict[str | None, str] = {}
        self._checking = False
        self._nodes: Sequence[Node] = ()
        self._inherited = commands.environment(os.environ)

    @contextlib.contextmanager
    def open(self, tests: Sequence[Test]) -> Iterator[Sequence[Node]]:
        with contextlib.ExitStack() as stack:
            if tests and self._job:
                _require_running(self._job)
            elif tests and (arguments := self._request(tests)):
                self._job = stack.enter_context(allocation.allocate(arguments))
            if not (tests and self._job):
                yield []
                return
            self._steps = Steps(self._job, self._settings)
            stack.callback(self._steps.close)
            self._nodes = self._survey(tests)
            yield self._nodes

    def check(self, tests: Sequence[Test], trial: Trial) -> None:
        self._checking = True
        try:
            for key, several_nodes in mpi_check.libraries(tests).items():
                self._choose_plugin(key, several_nodes, trial)
        finally:
            self._checking = False

    def demand(self, test: Test) -> Demand | str:
        demand = demand_of(test, True, self._usual_gpu)
        if self._nodes and self._steps.slingshot.is_used_by(test, demand.nodes):
            demand = evolve(demand, network=True)
        if self._checking:  # Its two ranks may have to share the job's one core.
            return demand
        if absent := [self._absent[kind] for kind in test.devices if kind in self._absent]:
            return absent[0]
        if reason := self._misfits.get(_shape(demand)):
            if demand.gpus and self._nodes and self._steps.gpus_refused:
                return f"Slurm gives steps no GPU of job {self._job}; run it on GPU nodes only"
            return evolve(demand, exclusive=True) if self._tight_fit(test) else reason
        if demand.gpus and demand.nodes > 1 and not self._steps.even_gpus:
            if demand.gpus[0].devices > self._steps.gpus_across_nodes:
                return (
                    f"needs {demand.gpus[0].devices} GPUs on each of {demand.nodes} nodes; a step "
                    f"gets {self._steps.gpus_across_nodes} unless the job has --gpus-per-node"
                )
            # Slurm picks its GPUs, and might pick another test's.
            return evolve(demand, exclusive=True)
        return demand

    def launch(self, test: Test, seats: Sequence[Seat], temporary: str) -> Launch:
        layout = ranks_by_node(test)
        if _shape(demand_of(test, True, self._usual_gpu)) in self._misfits:
            seats = self._tight_fit(test) or seats
        with_gpus = bool(test.gpus) or not _DEVICE_CHECKS.keys().isdisjoint(test.devices)
        prefix = self._steps.prefix(test, seats, layout, with_gpus)
        if test.ranks:
            prefix += [f"--mpi={self._plugins[test.mpi]}"] if test.mpi in self._plugins else []
            prefix += ["--overcommit"] * (layout[0] > seats[0].node.cores) + list(test.mpi_args)
        else:
            prefix += ["--mpi=none"]
        return Launch(
            prefix + self._steps.on_node(seats, sum(layout), test.env),
            # In a step, Open MPI refuses to start a job of its own.
            not_for_ranks=["SLURM_STEP_ID"] if test.lone_rank else [],
            nodes="real" if len(seats) > 1 else None,
            inherited=self._inherited,
            loss=functools.partial(self._steps.loss, seats),
        )

    def _tight_fit(self, test: Test) -> list[Seat]:
        """Seats for an uneven map in a job that is as uneven, like `3:2` in one of 3 cores."""
        nodes, seats = iter(self._nodes), []
        for ranks in ranks_by_node(test):
            node = next((n for n in nodes if n.cores >= ranks * (test.threads or 1)), None)
            if node is None or test.gpus or test.cores > 1:
                return []
            seats.append(Seat(node, {}))
        return seats

    def _request(self, tests: Sequence[Test]) -> list[str] | None:
        """Arguments for salloc, or None if the partition can hold none of the tests."""
        settings = self._settings
        named = settings.partition or os.environ.get("SALLOC_PARTITION")
        partition = queries.partition(named)
        place, most = f"the partition {partition.name}", partition.most_nodes
        if settings.nodes and settings.nodes > most:
            raise RecipeError(f"{settings.nodes} nodes were asked for, and {place} allows {most}")
        managed = not settings.gpus_per_node or queries.counts_gpus()
        machines = [_limited(machine, settings, managed) for machine in partition.machines]
        flags = {"partition": named, "account": settings.account, "time": settings.time}
        offered = place

        def words(request: sizing.Request) -> list[str]:
            return [
                f"--job-name=recipe-{self._manifest.project}",
                *request.arguments(managed),
                *(f"--{name}={value}" for name, value in flags.items() if value),
                *settings.salloc_args,
            ]

        if settings.nodes:
            self._rule_out(tests, machines, most, place)
            place, most = "the node count that was given", settings.nodes
        demands = self._rule_out(tests, machines, most, place)
        if not demands:
            return None
        request = sizing.request(demands, machines, settings.nodes, self._budget)
        if cores := sizing.most_granted(request, lambda less: queries.would_accept(words(less))):
            machines = [evolve(machine, cores=min(machine.cores, cores)) for machine in machines]
            if not (demands := self._rule_out(tests, machines, most, offered)):
                return None
            request = sizing.request(demands, machines, settings.nodes, self._budget)
        print(f"asking Slurm for {request} in the partition {partition.name}", file=sys.stderr)
        return words(request)

    def _survey(self, tests: Sequence[Test]) -> list[Node]:
        steps, place = self._steps, f"job {self._job}"
        with_gpus = any(test.gpus or may_use_sycl_gpu(test) for test in tests)
        nodes = steps.survey(list(steps.gpus), self._manifest.build_dir, with_gpus)
        kinds = Counter(kind for node in nodes for kind, names in node.gpus.items() if names)
        self._usual_gpu = max(kinds, key=kinds.__getitem__, default=self._usual_gpu)
        machines = [Machine(n.name, n.cores, sum(map(len, n.gpus.values()))) for n in nodes]
        self._rule_out(tests, machines, len(nodes), place)
        compiler = self._manifest.compilers.get("sycl", {}).get("path", "")
        for kind in _DEVICE_CHECKS.keys() & {kind for test in tests for kind in test.devices}:
            command = [sys.executable, "-Pc", _FIND_DEVICE, kind, compiler]
            # If the node can't run this Python, the tests themselves will tell.
            if "recipe-device False" in steps.ask([nodes[0].name], command, True).output:
                self._absent[kind] = f"needs {_DEVICE_CHECKS[kind]}; none found on {nodes[0].name}"
        size = [counted(len(nodes), "node"), counted(sum(m.cores for m in machines), "core")]
        size += [counted(sum(m.gpus for m in machines), "GPU")] * with_gpus
        print(f"running in Slurm {place}: {', '.join(size)}", file=sys.stderr)
        return nodes

    def _rule_out(
        self, tests: Sequence[Test], machines: Sequence[Machine], most_nodes: int, place: str
    ) -> dict[Demand, int]:
        """Note the demands that can never be met. Returns the others, with how often they occur."""
        demands = Counter(demand_of(test, True, self._usual_gpu) for test in tests)
        for demand in demands:
            if reason := sizing.misfit(demand, machines, most_nodes, place):
                self._misfits.setdefault(_shape(demand), reason)
        return {d: count for d, count in demands.items() if _shape(d) not in self._misfits}

    def _choose_plugin(self, key: str, several_nodes: bool, trial: Trial) -> None:
        mpi = self._manifest.mpis[key]
        likely = _PLUGINS.get(mpi.flavor, _OTHER_PLUGINS)
        if self._settings.mpi:
            candidates = [self._settings.mpi]
        elif not mpi.check and [*map(os.path.basename, mpi.launcher)] == ["srun"]:
            return  # A CTest suite's own srun commands rely on the cluster's default.
        else:
            offered = queries.mpi_plugins()
            # Some vendors' libraries start with no plug-in.
            candidates = [name for name in likely if name in offered] + ["none"]
        notes = []
        for plugin in candidates:
            self._plugins[key] = plugin
            if not (program := mpi_check.program_of(self._manifest, key)):
                return
            seen = self._start_two_ranks(trial, key, program, several_nodes)
            if seen.one_job or self._steps.lost:
                return
            notes.append(Note(f"--mpi={plugin} {_what_happened(seen)}"))
        raise RecipeError(
            f"srun cannot start two ranks of a program linked with "
            f"{MpiIdentity(mpi.flavor, mpi.version)}",
            notes=notes,
            help=f"the library usually needs --mpi={likely[0]}; `mpi` under [slurm] names a "
            f"plug-in, and [template] can use the library's mpiexec, in {where_to_set(os.environ)}",
        )

    def _start_two_ranks(
        self, trial: Trial, key: str, program: str, several_nodes: bool
    ) -> mpi_check.CheckResult:
        """On Slingshot, some libraries need a VNI even on one node. The others do without."""
        start = functools.partial(mpi_check.start_two_ranks, trial, key, program)
        slingshot = self._steps.slingshot
        slingshot.needing_one_node_vni.discard(key)
        seen = start(apart=several_nodes)
        if not slingshot.grants_one_node_vni or (several_nodes and not seen.one_job):
            return seen
        seen = start(apart=False) if several_nodes else seen
        if seen.failure:
            slingshot.needing_one_node_vni.add(key)
            return start(apart=False)
        return seen


def _shape(demand: Demand) -> tuple[int, ...]:
    """Without the kinds of GPU, which are known only once there are nodes to look at."""
    return (demand.nodes, demand.cores, *(need.devices for need in demand.gpus))


def _limited(machine: Machine, settings: Slurm, gpus_are_counted: bool) -> Machine:
    cores = min(machine.cores, settings.cores_per_node or machine.cores)
    gpus = machine.gpus if settings.gpus_per_node is None else settings.gpus_per_node
    return Machine(machine.name, cores, min(gpus, machine.gpus) if gpus_are_counted else gpus)


def _require_running(job: str) -> None:
    found = queries.job_state(job)
    if found and found.state != "RUNNING":
        raise RecipeError(
            f"SLURM_JOB_ID names job {job}, which is not running",
            help="unset it, or run the tests on this machine with `--launcher local`",
        )


def _what_happened(seen: mpi_check.CheckResult) -> str:
    if seen.separate_jobs:
        return "gave two separate jobs of one rank"
    lines = [line for line in seen.output.splitlines() if any(map(str.isalpha, line))][:5]
    return "\n    ".join([f"failed: {seen.failure or 'the ranks printed nothing'}", *lines])
