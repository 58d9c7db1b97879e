"""Find Ninja, and run it on chosen outputs."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Mapping, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import write_if_changed
from recipe_build.state.location import PRIVATE

RUNNING = f"{PRIVATE}/building"  # There, and locked, while Ninja or one of its commands may run.
_GOAL = f"{PRIVATE}/goal"
_CLOCK_SLACK = 2_000_000_000  # In nanoseconds.


def find_ninja(remembered: str | None, environment: Mapping[str, str]) -> str:
    """The one on the PATH comes before the bundled one, so that a plain `ninja` agrees with it."""
    chosen = environment.get("NINJA")
    if remembered and not chosen and os.access(remembered, os.X_OK):
        return remembered
    import shutil

    found = shutil.which(chosen or "ninja", path=environment.get("PATH"))
    if found and (chosen or _is_native(found)) and is_at_least(found, "1.11"):
        return os.path.abspath(found)
    if chosen:
        raise RecipeError(f"NINJA={chosen} is not Ninja 1.11 or later", help="-U NINJA forgets it")
    try:
        import ninja
    except ImportError:
        raise RecipeError("Ninja 1.11 or later was not found", help="pip install ninja") from None
    return os.path.join(ninja.BIN_DIR, "ninja")


def is_at_least(program: str, version: str) -> bool:
    import subprocess

    from recipe_build.base.versions import satisfies

    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return satisfies(said, f">={version}")


def _is_native(program: str) -> bool:
    """A wrapper script would add its start to every build."""
    with open(program, "rb") as file:
        return file.read(2) != b"#!"


class Ninja:
    def __init__(self, program: str, build_dir: str) -> None:
        self._program = program
        self._build_dir = build_dir

    def _command(self, outputs: Sequence[str] | None, flags: Sequence[str]) -> list[str]:
        """Ninja regenerates only the file that it is given, and recipe has done that already."""
        file, text, goal = f"{PRIVATE}/all.ninja", "include build.ninja\n", []
        if outputs is not None:
            from recipe_build.state.ninja_text import paths

            file, goal = f"{_GOAL}.ninja", [_GOAL]
            text += f"build {_GOAL}: phony {paths(outputs)}\n"
        write_if_changed(f"{self._build_dir}/{file}", text)
        return [self._program, "-C", self._build_dir, "-f", file, *flags, *goal]

    def run(self, outputs: Sequence[str] | None, flags: Sequence[str], to_stderr: bool) -> bool:
        import fcntl  # Not on Windows, where the commands that build nothing import this module.

        command = self._command(outputs, flags)
        path = f"{self._build_dir}/{RUNNING}"
        with open(path, "wb", buffering=0) as marker:
            with contextlib.suppress(OSError):
                fcntl.flock(marker, fcntl.LOCK_EX)
            os.set_inheritable(marker.fileno(), True)
            started = os.fstat(marker.fileno()).st_mtime_ns  # By the file server's clock.
            logged = self.distrust_future_outputs(started)
            status, interrupted = self._wait_for(command, to_stderr)
        if status > 0 or self._log_date() != logged:
            from recipe_build.state import recovery

            recovery.date_log_by_its_entries(self._build_dir)
            if status > 0:
                recovery.remove_unfinished(self._build_dir, started)
        if status >= 0:
            os.unlink(path)  # A server that a compiler has started may keep its lock.
        if interrupted:
            raise KeyboardInterrupt
        if status == -signal.SIGPIPE:
            raise BrokenPipeError
        if status < 0:
            print(f"error: Ninja was killed: {signal.strsignal(-status)}", file=sys.stderr)
        return status == 0

    def distrust_future_outputs(self, now: int) -> int:
        """Call it before anything touches the log, whose date shows that a clock was ahead."""
        logged = self._log_date()
        if logged > now + _CLOCK_SLACK:
            from recipe_build.state.recovery import remove_future_outputs

            remove_future_outputs(self._build_dir, now + _CLOCK_SLACK)
        return logged

    def _log_date(self) -> int:
        try:
            return os.stat(f"{self._build_dir}/.ninja_log").st_mtime_ns
        except OSError:
            return 0

    def _wait_for(self, command: Sequence[str], to_stderr: bool) -> tuple[int, bool]:
        """The exit status, and whether a signal was passed on."""
        sys.stdout.flush()
        process = os.posix_spawn(
            self._program,
            list(command),
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)] if to_stderr else [],
            setsigdef=[signal.SIGPIPE],
        )
        received: list[int] = []

        def pass_on(number: int, frame: object) -> None:
            received.append(number)
            os.kill(process, number)

        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        handlers = [
            (n, signal.signal(n, pass_on)) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
        ]
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        finally:
            for number, handler in handlers:
                signal.signal(number, handler)
        return status, bool(received)

    def output_of(self, outputs: Sequence[str] | None, *flags: str) -> tuple[bool, str]:
        """Whether it succeeded, and all that it printed."""
        import subprocess

        command = self._command(outputs, flags)
        done = subprocess.run(
            command,
            env={**os.environ, "NINJA_STATUS": "> "},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return done.returncode == 0, os.fsdecode(done.stdout)

    def pending(self, outputs: Sequence[str] | None) -> list[str] | None:
        """The descriptions of the commands that a build would run. None if it couldn't start."""
        succeeded, text = self.output_of(outputs, "-n")
        lines = [line[2:] for line in text.splitlines() if line.startswith("> ")]
        return lines if succeeded else None

    def accept(self, output: str) -> None:
        """Tell Ninja that an output was made outside it."""
        import subprocess

        command = [self._program, "-C", self._build_dir, "-t", "restat", output]
        subprocess.run(command, capture_output=True)
