"""Put a test's command and variables together, and start it."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from recipe_build.base.diagnostics import shown_path
from recipe_build.run.executing import crowding, environment, offload, preloads, rank_gpus
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.capture import Stream
from recipe_build.run.executing.rank_script import RANK_MARK, write_rank_script, write_start_script
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.judging import frameworks
from recipe_build.run.judging.ranks import RankFiles
from recipe_build.run.launching import gpu_sharing
from recipe_build.run.launching.launcher import Launch
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Test


@frozen
class Starter:
    _context: RunContext
    _test: Test
    _files: AttemptFiles
    _patience: float  # How long its children may go on writing after it.
    _keep_children: bool
    _for_script: bool = False  # It is a job of a script, which reads the ranks' output.

    def spawn(
        self, launch: Launch, seats: Sequence[Seat], prefix: Sequence[str], tag: str
    ) -> tuple[int, Sequence[Stream]]:
        """Gives its first process, and its output."""
        command, env = self.process(launch, seats, prefix)
        files, ranks = self._files, self._files.ranks
        outputs = [files.log, files.errors or files.log]
        outputs = [ranks.launcher_stdout, ranks.launcher_output] if ranks else outputs
        foreground = self._context.variation.foreground_of(self._test)
        return self._context.supervisor.spawn(
            command,
            env,
            files.work,
            tag,
            [] if foreground and foreground.passes_output else outputs,
            # Hydra passes the end of its input on to the first node, and dies if that has finished.
            endless_input=ranks is not None,
            kill_only=launch.aborts_slowly,
            stdin=None if ranks else self._test.stdin,
            attached=bool(foreground and foreground.is_attached and not ranks),
        )

    def process(
        self, launch: Launch, seats: Sequence[Seat], prefix: Sequence[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and the variables of its first process. It writes the ranks' scripts."""
        test, context = self._test, self._context
        if not test.command:
            raise ValueError("it has no command")
        if test.stdin and stat.S_ISDIR(os.stat(test.stdin).st_mode):
            raise ValueError(f"its `stdin`, {shown_path(test.stdin)}, is a folder")
        launch = crowding.without_spinning(launch, test, seats, context)
        if seats[0].shares_gpus:
            launch = evolve(launch, defaults={**gpu_sharing.SETTINGS, **launch.defaults})
        launch = evolve(launch, rank_lines=rank_gpus.narrowing(test, seats))
        pin = [] if launch.picks_cpus else crowding.own_cpus(test, seats, context.monitor)
        check = offload.checking_prefix(test)
        # A script's ranks are pinned and wrapped once it starts them.
        before = [*pin, *check, *prefix, *context.wrap] if test.launch else [*prefix]
        commands = [each["command"] for each in test.programs] or [test.command]
        seen_by_ranks = context.folder if self._files.remote else context.supervisor.temporary_root
        own = env = environment.variables(test, context.manifest, seen_by_ranks)
        if self._files.remote and not (test.ranks or test.lone_rank):
            own = env = environment.allowing_preloads(env)
        more: list[str] = []
        foreground = context.variation.foreground_of(test)
        # doctest's report would take its usual output away from the terminal.
        if test.framework and not (test.framework == "doctest" and foreground):
            rank = RANK_MARK if test.ranks else "0"
            more, reporting = frameworks.settings(test, self._files.parts, rank)
            own = reporting | env
        commands = [[*before, *each, *more] for each in commands]
        command = commands[0]
        if ranks := self._files.ranks:
            buffering = environment.line_buffering(test, context.manifest)
            commands = [[*buffering, *each] for each in commands]
            write_start_script(self._files.parts, test, launch, commands, own, self._files.work)
            command = write_rank_script(
                self._files.parts, test, self._monitor(ranks), ranks.watched, self._saves_output
            )
            command += [word for words in launch.further for word in (*words, *command)]
            own = environment.for_launcher(env)
        inherited = context.inherited if launch.inherited is None else launch.inherited
        env = {
            **({} if ranks else launch.defaults),
            **environment.in_preset(test, inherited),
            "PWD": self._files.work,
            **launch.env,
            **own,
        }
        return [*launch.prefix, *command], preloads.for_first_process(
            env, test, context, self._files
        )

    @property
    def _saves_output(self) -> bool:
        foreground = self._context.variation.foreground_of(self._test)
        return not (self._for_script or (foreground and foreground.passes_output))

    def _monitor(self, ranks: RankFiles) -> list[str]:
        """The monitor with its options, which monitor.c describes."""
        test, context = self._test, self._context
        if not context.monitor:
            return []
        words = [context.monitor.program, f"-w{self._patience:g}"]
        words += ["-e"] * test.compares_stdout
        words += [] if self._saves_output else ["-p"]
        if self._keep_children:
            Path(context.supervisor.lease).touch()
            words += ["-k", context.supervisor.lease]
        uses_mpi = test.ranks or test.lone_rank or context.variation.mpi_strict
        words += ["-l", context.monitor.hooks if uses_mpi else context.monitor.stack_hooks]
        if ranks.watched:
            mpi = context.manifest.mpi_of(test)
            words += ["-m"]
            words += ["-x"] * bool(ranks.count > 1 and mpi and mpi.flavor == "openmpi")
        return words
