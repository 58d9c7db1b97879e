"""Running a program to its end, to read what it prints."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.base import limits

_LOOK_SECONDS = 0.1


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
    interrupted: threading.Event | None = None,
) -> Completed:
    """With a `timeout` it gets a session of its own, so that its children end with it.

    `interrupted` stands for Ctrl-C, which only the main thread gets.
    """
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
            stdout, stderr = (
                process.communicate(stdin, timeout)
                if stdin
                else _read(process, timeout, interrupted)
            )
        except BaseException as error:
            (os.kill if timeout is None else os.killpg)(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                return Completed(-signal.SIGKILL, "", f"no answer within {timeout:g} s", True)
            raise
    return Completed(process.returncode, stdout, stderr)


def _read(
    process: "subprocess.Popen[str]", timeout: float | None, interrupted: threading.Event | None
) -> tuple[str, str]:
    """Like `communicate`, but one that prints without end is stopped before memory runs out."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        try:
            return process.communicate(None, min(_LOOK_SECONDS, deadline - time.monotonic()))
        except subprocess.TimeoutExpired as late:
            if len(late.stdout or b"") + len(late.stderr or b"") > limits.OUTPUT_BYTES:
                raise limits.LimitError("a program prints too much", limits.OUTPUT_BYTES) from None
            if interrupted and interrupted.is_set():
                raise KeyboardInterrupt from None
            if time.monotonic() >= deadline:
                raise
