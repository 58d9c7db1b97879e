"""One MPI job of a script, from the runner's side of the talk with `client.py`."""

import contextlib
import json
import os
import select
import signal
import socket
import time
from collections.abc import Sequence

from attrs import evolve

from recipe_build.run.executing import folders
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.cleanup import TAG
from recipe_build.run.executing.examination import Examination
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.executing.starting import Starter
from recipe_build.run.judging.blame import is_doomed, outcome_of_ranks, was_cut_off
from recipe_build.run.judging.verdict import Outcome
from recipe_build.run.launching.launcher import ranks_by_node
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Test

_LOOK_SECONDS = 0.5
_GRACE_SECONDS = 5.0  # For the other ranks, after one has failed.
_LATE_OUTPUT_SECONDS = 2.0


class Channel:
    """One JSON value a line. Raises ConnectionError once the client has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._received = b""

    def send(self, message: object) -> None:
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def has_line(self, seconds: float | None) -> bool:
        waiting = select.poll()
        waiting.register(self._connection, select.POLLIN)
        while b"\n" not in self._received and waiting.poll(seconds and seconds * 1000):
            if not (more := self._connection.recv(1 << 16)):
                raise ConnectionError
            self._received += more
        return b"\n" in self._received

    def receive(self) -> bytes:
        self.has_line(None)
        line, _, self._received = self._received.partition(b"\n")
        return line


class ScriptJob:
    def __init__(
        self,
        context: RunContext,
        job: Test,
        seats: Sequence[Seat],
        temporary: str,
        tag: str,
        examination: Examination,
    ) -> None:
        """`tag` starts with its test's, and so its processes are that test's too."""
        self._context = context
        self._job = job
        self._seats = seats[: len(ranks_by_node(job))]
        self._tag = tag
        self._examination = examination
        self._files = AttemptFiles(context, job, 0, "", seats[0].node.remote)
        self._files.temporary = temporary

    def run(self, channel: Channel, has_input: bool, unset: Sequence[str]) -> Outcome:
        """`unset` has the variables that the script has removed."""
        try:
            self._files.make_folders()
            self._examination.follow(self._files)
            kill_only = self._order(channel, has_input, unset)
            outcome = self._watch(channel, int(channel.receive()), kill_only)
            self._examination.look_at_ending(self._files, outcome)
            return outcome
        except ConnectionError:
            # The client's children are just being adopted, and a walk of ours may miss them.
            self._context.supervisor.stop(self._tag, everywhere=True)
            raise
        finally:
            folders.remove(self._files.parts)
            folders.remove(self._files.temporary)

    def _order(self, channel: Channel, has_input: bool, unset: Sequence[str]) -> bool:
        """Gives whether its launcher must never be sent SIGTERM."""
        job, files = self._job, self._files
        if has_input and files.remote:  # A pipe doesn't reach another machine.
            job = job._replace(stdin=f"{files.parts}/stdin")
            os.mknod(str(job.stdin))
        elif has_input:
            job = job._replace(stdin=f"{files.temporary}/stdin")
            os.mkfifo(str(job.stdin))
        launch = self._context.launcher.launch(job, self._seats, files.temporary)
        gone = [name for name in unset if name not in launch.env and name.isidentifier()]
        launch = evolve(launch, not_for_ranks=[*launch.not_for_ranks, *gone])
        starter = Starter(self._context, job, files, _LATE_OUTPUT_SECONDS, False, for_script=True)
        command, env = starter.process(launch, self._seats, ())
        channel.send({"command": command, "env": {**env, TAG: self._tag}, "stdin": job.stdin})
        return launch.aborts_slowly

    def _watch(self, channel: Channel, launcher: int, kill_only: bool) -> Outcome:
        ranks, supervisor = self._files.ranks, self._context.supervisor
        assert ranks
        failed_at = None
        # Not across machines, where asking for a file too early can hide it when it comes.
        while not channel.has_line(None if self._files.remote else _LOOK_SECONDS):
            failed_at = failed_at or (time.monotonic() if is_doomed(self._job, ranks) else None)
            if failed_at and time.monotonic() - failed_at >= _GRACE_SECONDS:
                with contextlib.suppress(OSError):
                    os.kill(launcher, signal.SIGKILL if kill_only else signal.SIGTERM)
                supervisor.stop(self._tag)
        code = int(channel.receive())
        if code or was_cut_off(ranks):
            supervisor.stop(self._tag)
        return outcome_of_ranks(self._job, ranks, code)
