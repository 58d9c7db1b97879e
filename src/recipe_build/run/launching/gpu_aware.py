"""`gpu_aware_mpi`: see whether two ranks exchange device memory, where and as a test would run."""

import re

from recipe_build.run.launching.launcher import Trial, ranks_by_node
from recipe_build.run.launching.mpi_check import program_of
from recipe_build.run.packing.pool import Demand
from recipe_build.state.manifest import Manifest, Test

_TIMEOUT = 60
_KINDS = {"cuda": "CUDA", "hip": "HIP"}
# A test's variables that may switch the support on or off. Others would only repeat the check.
_STEERING = re.compile(r"(OMPI|OPAL|MPI|I_MPI|MV2|MVP|UCX|UCC|FI|PSM\d?|PAMI|CRAY|HSA|LD)\w+")


class GpuAwareness:
    """What a library says of itself is no proof: its transport and its settings have a say too."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._seen: dict[str, str | None] = {}

    def why_not(self, test: Test, demand: Demand, trial: Trial) -> str | None:
        layout = ranks_by_node(test)
        # Between nodes and within one, a library takes different ways.
        ways = [1] * (len(layout) > 1) + [2] * (len(layout) == 1 or layout[0] > 1)
        kinds = [need.kind for need in demand.gpus]
        problems = (self._problem(test, kind, ppn, trial) for kind in kinds for ppn in ways)
        problem = next(filter(None, problems), None)
        return problem and f"needs GPU-aware MPI; {problem}"

    def _problem(self, test: Test, kind: str, ppn: int, trial: Trial) -> str | None:
        if kind not in _KINDS:
            return "recipe can check that only for CUDA and HIP"
        check = Test(
            ".gpu-aware-check",
            [program_of(self._manifest, str(test.mpi)) or "", kind],
            env={name: value for name, value in test.env.items() if _STEERING.fullmatch(name)}
            | {"LSAN_OPTIONS": "detect_leaks=0"},
            ranks=2,
            ppn=ppn,
            mpi=test.mpi,
            mpi_args=test.mpi_args,
            devices=[kind],
            gpus=1,
            timeout=_TIMEOUT,
            preset_env=test.preset_env,
            preset_unset=test.preset_unset,
        )
        if (key := repr(check)) not in self._seen:
            result, where = trial(check), "two nodes" if ppn == 1 else "one node"
            problem = f"ranks on {where} could not exchange {_KINDS[kind]} memory: {result.reason}"
            self._seen[key] = None if result.status == "passed" else problem
        return self._seen[key]
