"""Ask Slurm for one allocation, wait for it, and give it back however the run ends."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching.slurm import commands, queries

# salloc holds the job while this runs. Its input ends with the runner, even one that is killed.
_HOLDER = 'echo "recipe-holds $SLURM_JOB_ID"; read -r line; exit 0'
# Reasons for waiting that time doesn't cure. Most clusters queue such a job and say nothing.
_HOPELESS = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)"
    r"|(Account|QOS)NotAllowed|QOSMin|(QOS|Assoc)Max\w*Per(Job|Node)"
)
_FIRST_LOOK, _LONGEST_GAP = 2.0, 60.0


@contextlib.contextmanager
def allocate(arguments: Sequence[str]) -> Iterator[str]:
    """Yields the id of a running job."""
    command = ["salloc", *arguments, "/bin/sh", "-c", _HOLDER]
    with _signals_interrupt():
        salloc = _Salloc(commands.start(command, stdin=subprocess.PIPE))
        try:
            yield salloc.wait()
        finally:
            salloc.release()


class _Salloc:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._said = ""
        self._reason = ""

    def wait(self) -> str:
        assert self._process.stdout
        output = self._process.stdout.fileno()
        gap = _FIRST_LOOK
        look_at = time.monotonic() + gap
        while not (job := self._held()):
            if select.select([output], [], [], max(0, look_at - time.monotonic()))[0]:
                more = os.read(output, 65536)
                if not more:
                    raise RecipeError(f"Slurm gave no allocation: {commands.complaint(self._said)}")
                self._said += more.decode(errors="replace")
            else:
                self._look_at_queue()
                gap = min(2 * gap, _LONGEST_GAP)
                look_at = time.monotonic() + gap
        return job

    def release(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            commands.end(self._process, patience=10 if self._held() else 0)
        finally:
            if self._process.returncode and (job := self._job()):
                commands.ask("scancel", "--quiet", job, seconds=30)

    def _look_at_queue(self) -> None:
        job = self._job()
        found = queries.job_state(job) if job else None
        if not found or found.state != "PENDING" or found.reason == self._reason:
            return
        self._reason = found.reason
        if _HOPELESS.match(found.reason):
            raise RecipeError(
                f"Slurm would never start job {job}: {found.reason}",
                help="change --time, --nodes, --partition or --account to suit the limits",
            )
        why = "" if found.reason == "None" else f" ({found.reason})"
        print(f"job {job} waits in the queue{why}; Ctrl-C withdraws it", file=sys.stderr)

    def _held(self) -> str | None:
        found = re.search(r"recipe-holds (\d+)\n", self._said)
        return found[1] if found else None

    def _job(self) -> str | None:
        found = re.search(r"job allocation (\d+)\s", self._said)
        return found[1] if found else self._held()


@contextlib.contextmanager
def _signals_interrupt() -> Iterator[None]:
    """By default these would end the runner at once, and leave its request in the queue."""
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
