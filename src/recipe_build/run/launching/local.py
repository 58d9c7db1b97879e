"""The local launcher: the library's own mpiexec, on this machine or on the hosts of a file."""

import contextlib
import functools
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.run.launching import hardware, mpi_check
from recipe_build.run.launching.hostfile import Host
from recipe_build.run.launching.hydra import Hydra, IntelHydra
from recipe_build.run.launching.launcher import (
    Launch,
    NoLauncher,
    Trial,
    demand_of,
    gpu_variables,
    gpus_here,
    ranks_by_node,
    usual_kind,
)
from recipe_build.run.launching.mpiexec import Mpiexec, MpiIdentity, PlacingMpiexec, identify
from recipe_build.run.launching.openmpi import OpenMpi4, OpenMpi5
from recipe_build.run.launching.pals import Pals, in_pbs_job
from recipe_build.run.packing.pool import Demand, Node, Seat
from recipe_build.state.manifest import Manifest, Test

_ONE_NODE, _TWO_NODES = "one node", "two nodes"  # What a launcher has been seen to start.
_FAMILIES: dict[str, type[Mpiexec]] = {"mpich": Hydra, "intel": IntelHydra, "openmpi": OpenMpi5}
_FAMILIES["pals"] = Pals


def _in_batch_job() -> bool:
    return in_pbs_job() or "SLURM_JOB_ID" in os.environ


class LocalLauncher:
    def __init__(
        self, manifest: Manifest, state_dir: str, cores: int | None, hosts: Sequence[Host] = ()
    ) -> None:
        self._manifest = manifest
        self._cache = mpi_check.CheckCache(state_dir)
        self._cores = cores
        self._hosts = hosts
        self._gpus: dict[str, list[str]] = {}
        self._owners: dict[str, MpiIdentity] = {}
        self._cannot_simulate: set[str] = set()

    @contextlib.contextmanager
    def open(self, tests: Sequence[Test]) -> Iterator[Sequence[Node]]:
        self._gpus = gpus = gpus_here(tests)
        usable = hardware.usable_cores()
        nodes = [
            Node("localhost", usable if self._hosts else self._cores or usable, gpus, cpus=usable)
        ]
        yield [*nodes, *(host.as_node(usable, gpus) for host in self._hosts)]

    def check(self, tests: Sequence[Test], trial: Trial) -> None:
        for key, several_nodes in mpi_check.libraries(tests).items():
            self._check(
                key, several_nodes and isinstance(self._mpiexec(key), PlacingMpiexec), trial
            )

    def demand(self, test: Test) -> Demand | str:
        if test.ranks and not self._launcher(test.mpi):
            return NoLauncher("needs an MPI launcher; none found (set MPIEXEC)")
        if test.ranks and self._owner(test.mpi).flavor == "pals" and not _in_batch_job():
            return NoLauncher("needs a batch job, since PALS's mpiexec works only inside one")
        if "opencl" in test.devices and not self._has_opencl:
            return "needs an OpenCL device; none found"
        if "sycl" in test.devices and not self._has_sycl:
            return "needs a SYCL device; none found"
        return demand_of(test, bool(self._hosts and test.ranks), usual_kind(test, self._gpus))

    def launch(self, test: Test, seats: Sequence[Seat], temporary: str) -> Launch:
        if not test.ranks:
            return Launch(env={"TMPDIR": temporary, **gpu_variables(seats[0], test.env)})
        if self._hosts:
            launch = self._on_hosts(test, seats)
        else:
            launch = self._here(test, temporary)
            launch = evolve(launch, env={**launch.env, "TMPDIR": temporary})
        if test.programs:
            launch = self._mpiexec(test.mpi).in_parts(launch, [p["ranks"] for p in test.programs])
        gpus = [gpu_variables(seat, test.env) for seat in seats]
        return evolve(launch, prefix=[*launch.prefix, *test.mpi_args], rank_env=gpus)

    def _on_hosts(self, test: Test, seats: Sequence[Seat]) -> Launch:
        mpiexec = self._mpiexec(test.mpi)
        if not isinstance(mpiexec, PlacingMpiexec):
            raise RecipeError(
                f"--hostfile needs the launcher of MPICH, Intel MPI or Open MPI, "
                f"and `{shlex.join(self._launcher(test.mpi))}` is none of them"
            )
        hosts = dict(zip([seat.node.name for seat in seats], ranks_by_node(test), strict=True))
        return evolve(mpiexec.real(hosts), nodes="real" if len(hosts) > 1 else None)

    def _here(self, test: Test, temporary: str) -> Launch:
        mpiexec, layout = self._mpiexec(test.mpi), ranks_by_node(test)
        if len(layout) == 1:
            return mpiexec.one_node(layout[0], temporary)
        if isinstance(mpiexec, PlacingMpiexec) and test.mpi not in self._cannot_simulate:
            return evolve(mpiexec.simulated(layout, temporary), nodes="simulated")
        return evolve(mpiexec.one_node(sum(layout), temporary), nodes="unavailable")

    def _check(self, key: str, several_nodes: bool, trial: Trial) -> None:
        mpi = self._manifest.mpis[key]
        program = mpi_check.program_of(self._manifest, key)
        if not program or key in self._cannot_simulate:  # The latter has been checked just now.
            return
        launcher = shlex.join(mpi.launcher)
        paths = [program, shutil.which(mpi.launcher[0]) or ""]
        question = f"{launcher} starts {program} on {[host.name for host in self._hosts[:2]]}"
        known = self._cache.get(question, paths)
        if known == _TWO_NODES or (known and not several_nodes):
            return
        seen = mpi_check.start_two_ranks(trial, key, program, apart=several_nodes)
        if several_nodes and not self._hosts and not seen.two_nodes:
            self._cannot_simulate.add(key)
            cause = "".join(f" ({c})" for c in re.findall("^recipe: (.*)", seen.output, re.M))
            if not seen.one_job:
                seen = mpi_check.start_two_ranks(trial, key, program, apart=False)
            if seen.one_job:
                problem = f"`{launcher}` cannot simulate nodes here{cause}"
                warn(f"{problem}; each test will run on one node")
        if not seen.one_job:
            raise mpi_check.refusal(mpi, launcher, self._owner(key), seen)
        self._cache.put(question, paths, _TWO_NODES if seen.two_nodes else _ONE_NODE)

    def _launcher(self, key: str | None) -> Sequence[str]:
        mpi = self._manifest.mpis.get(key or "")
        return mpi.launcher if mpi else ()

    def _mpiexec(self, key: str | None) -> Mpiexec:
        """Arguments must suit the launcher, whichever library the tests are linked with."""
        owner, command = self._owner(key), self._launcher(key)
        # Spectrum MPI 10 is made from Open MPI 4.
        if owner.flavor == "openmpi" and re.match(r"([1-4]|10)\.", owner.version or ""):
            return OpenMpi4(command)
        return _FAMILIES.get(owner.flavor, Mpiexec)(command)

    def _owner(self, key: str | None) -> MpiIdentity:
        launcher = self._launcher(key)
        question = f"{shlex.join(launcher)} --version"
        if question not in self._owners:
            paths = [shutil.which(launcher[0]) or ""]
            output = self._cache.get(question, paths)
            if output is None:
                # One from a preset's module may start only with that preset's variables.
                variables = next((t.preset_env for t in self._manifest.tests if t.mpi == key), {})
                command = [*launcher, "--version"]
                output = hardware.output_of(command, {**os.environ, **variables}) or ""
                if identify(output).flavor != "unknown":
                    self._cache.put(question, paths, output[:1000])
            self._owners[question] = identify(output)
        return self._owners[question]

    @functools.cached_property
    def _has_opencl(self) -> bool:
        return hardware.has_opencl_device()

    @functools.cached_property
    def _has_sycl(self) -> bool:
        return hardware.has_sycl_device(self._manifest.compilers.get("sycl", {}).get("path"))
