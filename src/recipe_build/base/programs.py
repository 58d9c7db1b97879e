"""Running a program to its end, to read what it prints."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Completed(NamedTuple):
    """A finished program. One that couldn't start, or ran out of time, says so in `stderr`."""

    status: int | None  # None if it couldn't start.
    stdout: str
    stderr: str
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.status == 0


def run_program(
    command: Sequence[str],
    *,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    timeout: float | None = None,
) -> Completed:
    """With a `timeout` it gets a session of its own, so that its children end with it."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=env,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=timeout is not None,
        )
    except OSError as error:
        return Completed(None, "", f"cannot run {command[0]}: {error.strerror}")
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException as error:
            (os.kill if timeout is None else os.killpg)(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                return Completed(-signal.SIGKILL, "", f"no answer within {timeout:g} s", True)
            raise
    return Completed(process.returncode, stdout, stderr)
