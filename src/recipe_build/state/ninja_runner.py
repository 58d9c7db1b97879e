"""Run Ninja on chosen outputs, and ask what it would do."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import sys
import time
from collections.abc import Mapping, Sequence

from recipe_build.base.diagnostics import shown_path, warn
from recipe_build.base.files import locked, write_if_changed
from recipe_build.base.spans import TimeSpan
from recipe_build.state import layout, ninja_logs, ninja_text, object_store, recovery
from recipe_build.state.turns import StartOver, Turns

_CLOCK_SLACK = 2_000_000_000  # In nanoseconds.
FLAGS_VARIABLE = "RECIPE_NINJA_FLAGS"  # Takes `-j` and its like to the Ninja of each package.


class Ninja:
    def __init__(self, program: str, build_dir: str, environment: Mapping[str, str]) -> None:
        self._program = program
        self._build_dir = build_dir
        self._environment = environment
        self.steps: list[TimeSpan] | None = None  # Given a list, it adds each command that it runs.

    def _command(self, outputs: Sequence[str] | None, flags: Sequence[str]) -> list[str]:
        """Ninja regenerates only the file that it is given, and recipe has done that already."""
        file, text, goal = layout.ALL_FILE, f"include {layout.NINJA_FILE}\n", []
        if outputs is not None:
            file, goal = layout.GOAL_FILE, [layout.GOAL]
            text += f"build {layout.GOAL}: phony {ninja_text.paths(outputs)}\n"
        write_if_changed(f"{self._build_dir}/{file}", text)
        return [self._program, "-C", self._build_dir, "-f", file, *flags, *goal]

    def run(
        self,
        outputs: Sequence[str] | None,
        flags: Sequence[str],
        to_stderr: bool,
        turns: Turns | None = None,
    ) -> bool:
        """Returns whether it succeeded.

        Packages are built first, each with all the jobs. So no more than those ever run, and the
        rest is planned from the headers and modules that the packages have written.
        """
        if os.path.isdir(f"{self._build_dir}/{layout.PACKAGES}"):
            self._environment = {**self._environment, FLAGS_VARIABLE: " ".join(flags)}
            stamps = [f for f in self.inputs_of(outputs) if f.endswith(layout.PACKAGE_STAMP)]
            if stamps and self.pending(stamps) != []:
                with turns.all_cores() if turns else contextlib.nullcontext():
                    if not self._run(stamps, flags, to_stderr):
                        return False
        if turns:
            return self._run_in_turns(outputs, flags, turns)
        return self._run(outputs, flags, to_stderr)

    def inputs_of(self, outputs: Sequence[str] | None) -> list[str]:
        """All that these are known to be made from, directly or not."""
        goals = ["all"] if outputs is None else []
        succeeded, text = self.output_of(outputs, "-t", "inputs", *goals)
        # Some versions quote for a shell.
        lines = text.splitlines() if succeeded else []
        return [shlex.split(line)[0] if line.startswith("'") else line for line in lines]

    def _run(self, outputs: Sequence[str] | None, flags: Sequence[str], to_stderr: bool) -> bool:
        """Build, and once more if an input changed meanwhile."""
        recovery.reconcile(self._build_dir)
        for _ in range(2):
            command = self._command(outputs, flags)
            succeeded, spoiled = self._run_once(command, self._environment, to_stderr)
            # A task runs once, even if it edits the sources.
            outputs = outputs and [o for o in outputs if os.path.basename(o) != layout.TASK]
            if not succeeded or not spoiled or self.pending(outputs) == []:
                return succeeded
        file = os.path.normpath(os.path.join(self._build_dir, min(spoiled.values())))
        warn(f"{shown_path(file)} keeps changing during the build; does a command write it?")
        return True

    def _run_in_turns(
        self, outputs: Sequence[str] | None, flags: Sequence[str], turns: Turns
    ) -> bool:
        """Only once, since a second round would replace the programs of running tests."""
        recovery.reconcile(self._build_dir)
        command = self._command(outputs, flags)
        write_if_changed(f"{self._build_dir}/{layout.GOAL_FILE}", turns.goal_file(self._build_dir))
        succeeded, spoiled = self._run_once(command, turns.environment(self._environment), False)
        if spoiled and self.pending(outputs) != []:
            raise StartOver
        return succeeded

    def _run_once(
        self, command: Sequence[str], environment: Mapping[str, str], to_stderr: bool
    ) -> tuple[bool, Mapping[str, str]]:
        """Whether it succeeded, and the outputs that are stale already, each with its cause."""
        path = f"{self._build_dir}/{layout.RUNNING}"
        with locked(path, inherited=True):
            started = os.stat(path).st_mtime_ns  # By the file server's clock.
            logged = self.distrust_future_outputs(started)
            before = {} if self.steps is None else ninja_logs.last_runs(self._build_dir)
            origin = time.time()
            status, interrupted = self._wait_for(command, environment, to_stderr)
        if self.steps is not None:
            self.steps += ninja_logs.steps_since(self._build_dir, before, origin)
        spoiled: Mapping[str, str] = {}
        if status > 0 or self._log_date() != logged:
            recovery.date_log_by_its_entries(self._build_dir)
            if status > 0:
                recovery.remove_unfinished(self._build_dir, started)
            spoiled = recovery.reconcile(self._build_dir, started)
            object_store.prune(self._build_dir)
        if status >= 0:
            os.unlink(path)  # A server that a compiler has started may keep its lock.
        if interrupted:
            raise KeyboardInterrupt
        if status == -signal.SIGPIPE:
            raise BrokenPipeError
        if status < 0:
            print(f"error: Ninja was killed: {signal.strsignal(-status)}", file=sys.stderr)
        return status == 0, spoiled

    def distrust_future_outputs(self, now: int) -> int:
        """Call it before anything touches the log, whose date shows that a clock was ahead."""
        logged = self._log_date()
        if logged > now + _CLOCK_SLACK:
            recovery.remove_future_outputs(self._build_dir, now + _CLOCK_SLACK)
        return logged

    def _log_date(self) -> int:
        try:
            return os.stat(f"{self._build_dir}/{layout.NINJA_LOG}").st_mtime_ns
        except OSError:
            return 0

    def _wait_for(
        self, command: Sequence[str], environment: Mapping[str, str], to_stderr: bool
    ) -> tuple[int, bool]:
        """The exit status, and whether a signal was passed on."""
        sys.stdout.flush()
        process = os.posix_spawn(
            self._program,
            list(command),
            environment,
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
        return self._ask(self._command(outputs, flags))

    def _ask(self, command: Sequence[str]) -> tuple[bool, str]:
        import subprocess  # An idle build gets by without it.

        env = {**self._environment, "NINJA_STATUS": "> "}
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode == 0, os.fsdecode(done.stdout)

    def dry_run(self, outputs: Sequence[str] | None, *flags: str) -> tuple[bool, str]:
        recovery.reconcile(self._build_dir)
        return self.output_of(outputs, "-n", *flags)

    def pending(self, outputs: Sequence[str] | None) -> list[str] | None:
        """The descriptions of the commands that a build would run. None if it couldn't start."""
        succeeded, text = self.dry_run(outputs)
        lines = [line[2:] for line in text.splitlines() if line.startswith("> ")]
        return lines if succeeded else None

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        """Those outputs that a build would make again."""
        pending = self.pending(outputs)
        if pending is None or os.path.exists(f"{self._build_dir}/{layout.RUNNING}"):
            return set(outputs)
        # A description ends in the command's first output, or for a compile in its source.
        made = {shlex.split(line)[-1] for line in pending if not line.startswith("compile ")}
        # All of a command's outputs share a folder.
        commands = (path.split("/")[1] for path in made if path.startswith(f"{layout.GENERATED}/"))
        folders = tuple(f"{layout.generated_folder(name)}/" for name in commands)
        return {output for output in outputs if output in made or output.startswith(folders)}

    def lacks_a_source(self) -> bool:
        """Whether a file is missing that a command needs, and none makes."""
        sources = set(self.output_of(None, "-t", "targets", "rule")[1].splitlines())
        return not all(os.path.exists(os.path.join(self._build_dir, path)) for path in sources)

    def accept(self, output: str) -> None:
        """Tell Ninja that an output was made outside it."""
        self._ask([self._program, "-C", self._build_dir, "-t", "restat", output])
