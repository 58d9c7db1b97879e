"""Run Slurm's programs, free of the variables that would change what their flags mean."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from attrs import frozen

from recipe_build.base.diagnostics import RecipeError

_SECONDS = 120
# sbatch exports the job's shape (SLURM_NTASKS, SLURM_MEM_PER_CPU, ...), and srun would take it for
# each step's. The list grows with every release, so those to keep are named instead.
_INPUTS = re.compile(
    r"(SLURM|SLURMD|SRUN|SQUEUE|SINFO|SCANCEL|SCONTROL|PMI|PMIX)_|OMPI_COMM_WORLD_"
    r"|((CUDA|HIP|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)$"
)
_KEPT = re.compile(
    r"SLURM_(CONF|JWT|CLUSTER|WORKING_CLUSTER|NETWORK|PMI|SPANK|SUBMIT_|ARRAY_|STEPMGR)"
    r"|SRUN_CONTAINER|PMIX_(MCA_|\w*PREFIX$)"
)


@frozen
class Reply:
    output: str
    failure: str | None = None  # What the program said was wrong.


def environment(inherited: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in inherited.items() if _KEPT.match(k) or not _INPUTS.match(k)}


def path_of(program: str) -> str:
    found = shutil.which(program)
    if not found:
        raise RecipeError(
            f"the Slurm launcher needs `{program}`, which is not on the PATH",
            help="`--launcher local` runs the tests on this machine",
        )
    return os.path.abspath(found)


def start(command: Sequence[str], stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only the runner."""
    return subprocess.Popen(
        [path_of(command[0]), *command[1:]],
        env=environment(os.environ),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def ask(*command: str, seconds: float = _SECONDS) -> Reply:
    process = start(command)
    try:
        output = process.communicate(timeout=seconds)[0].decode(errors="replace")
    except subprocess.TimeoutExpired:
        return Reply("", f"`{command[0]}` had no answer in {seconds:g} s")
    finally:
        end(process)
    return Reply(output, complaint(output) if process.returncode else None)


def answer(*command: str) -> str:
    reply = ask(*command)
    if reply.failure:
        raise RecipeError(f"`{command[0]}` failed: {reply.failure}")
    return reply.output


def end(process: subprocess.Popen[bytes], patience: float = 0) -> None:
    """SIGTERM makes srun cancel its step, and salloc its request. SIGKILL would leave them."""
    for seconds, action in [(patience, process.terminate), (10, process.kill)]:
        try:
            process.wait(seconds)
            break
        except subprocess.TimeoutExpired:
            action()
    process.wait()
    if process.stdout:
        process.stdout.close()


def complaint(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"error:|fatal:|unrecognized|invalid", line)]
    said = [re.sub(r"^s\w+: (error: |fatal: )?", "", line) for line in errors or lines[-1:]]
    return "; ".join(list(dict.fromkeys(said))[:3]) or "it gave no reason"
