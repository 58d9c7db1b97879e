"""A process that builds one folder while tests run, and what it tells of its progress."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from recipe_build.base.spans import TimeSpan
from recipe_build.report.terminal.progress import Display
from recipe_build.run.executing.processes import adopt_orphans
from recipe_build.state import turns
from recipe_build.state.turns import StartOver, Turns
from recipe_build.workspace import Workspace

Build = Callable[[int], set[str]]  # Given the number of jobs. Returns the outputs that it lacks.


class _LinePipe:
    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self._rest = b""

    def lines(self) -> list[str]:
        pieces = [self._rest]
        with contextlib.suppress(BlockingIOError):
            while piece := os.read(self.reader, 1 << 16):
                pieces.append(piece)
        *whole, self._rest = b"".join(pieces).split(b"\n")
        return [os.fsdecode(line) for line in whole]


class Builder:
    """It is forked at once, before this process has threads, and idles until `start`."""

    def __init__(self, folder: Workspace, build: Build, earlier: Sequence[Builder]) -> None:
        self.folder = folder
        self.waiting = 0  # Commands that want a core.
        self.wants_all = False
        self.cores = 0
        self.last_news = 0.0  # A monotonic time.
        self.missing: set[str] | None = None  # Once it has ended.
        self._is_at_work = False
        self._groups = self._groups_seen = 0
        self._step = ""
        self._starts: dict[str, float] = {}  # By each command's process.
        self._output, self._requests = _LinePipe(), _LinePipe()
        grants, self._grants = os.pipe()
        self._connection, theirs = Pipe()
        sys.stdout.flush()
        self._pid = os.fork()
        if not self._pid:
            self._serve(theirs, grants, build, earlier)
        theirs.close()
        for descriptor in (self._output.writer, self._requests.writer, grants):
            os.close(descriptor)

    def _serve(
        self, connection: Connection, grants: int, build: Build, earlier: Sequence[Builder]
    ) -> NoReturn:
        """After any error it ends with no answer. A plain build will meet that error again."""
        try:
            for each in (*earlier, self):
                os.close(each._grants)
                each._close_readers()
            os.dup2(self._output.writer, 1)
            for descriptor in (self._requests.writer, grants):
                os.set_inheritable(descriptor, True)
            adopt_orphans(True)  # The runner would end a compiler's server with its own orphans.
            groups, jobs, colour = connection.recv()
            self.folder.turns = Turns(groups, self._requests.writer, grants, colour)
            self.folder.steps = None
            missing = build(jobs)
            os.closerange(3, connection.fileno())  # The folder's locks are among them.
            os.closerange(connection.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
            connection.send(missing)
            connection.recv()
        finally:
            os._exit(0)

    @property
    def descriptors(self) -> list[int]:
        return [self._output.reader, self._requests.reader, self._connection.fileno()]

    def start(self, groups: Sequence[Sequence[str]], jobs: int, colour: bool) -> None:
        self._groups, self._is_at_work, self.last_news = len(groups), True, time.monotonic()
        with contextlib.suppress(OSError):  # `collect` will find that it has died.
            self._connection.send((groups, jobs, colour))

    def grant(self, cores: int) -> None:
        """One for each waiting command, or all for `wants_all`."""
        commands = 1 if self.wants_all else cores
        self.cores += cores
        self.waiting, self.wants_all = max(0, self.waiting - commands), False
        with contextlib.suppress(BrokenPipeError):
            os.write(self._grants, b"\n" * commands)

    def collect(self, display: Display, label: str, spans: list[TimeSpan]) -> list[int]:
        """Returns the numbers of the groups that were built meanwhile."""
        has_ended = self._connection.poll()
        output, requests = self._output.lines(), self._requests.lines()
        if output or requests:
            self.last_news = time.monotonic()
        for line in requests:
            self._note_request(line, spans)
        built = []
        for line in output:
            text, mark, news = line.partition(turns.MARK)
            if text or not mark:
                display.build_output(text.removeprefix(turns.PREFIX))
            kind, _, details = news.partition(" ")
            if kind == turns.STATUS:
                built += self._note_status(details, display, label)
            elif kind == turns.ENDED:
                self.cores, now = max(0, self.cores - 1), time.time()
                spans.append(TimeSpan("step", self._step, self._starts.pop(details, now), now))
        if has_ended:
            self._conclude()
        return built

    def _note_request(self, line: str, spans: list[TimeSpan]) -> None:
        request, process = line.split()
        if request == turns.WANTS:
            self.waiting += 1
        elif request == turns.TOOK:
            self._starts[process] = time.time()
        elif request == turns.WANTS_ALL:
            self.wants_all = True
        else:
            self.cores = 0
            spans.append(TimeSpan("step", "packages", self._starts.pop(process), time.time()))

    def _note_status(self, status: str, display: Display, label: str) -> list[int]:
        finished, total, description = status.split(" ", 2)
        if description.startswith(turns.READY):
            self._groups_seen += 1
            return [int(description.removeprefix(turns.READY))]
        self._step = description + label
        counts = f"{int(finished) - self._groups_seen}/{int(total) - self._groups}"
        display.build_step(f"[{counts}] {self._step}")
        return []

    def _conclude(self) -> None:
        self._is_at_work, self.cores, self.waiting = False, 0, 0
        try:
            self.missing = self._connection.recv()
        except (EOFError, OSError):
            raise StartOver from None

    def stop(self) -> None:
        if self._is_at_work:
            os.kill(self._pid, signal.SIGTERM)  # It passes that on, and then audits the build.

    def close(self) -> None:
        """Call `stop` first."""
        os.close(self._grants)  # No command waits for a turn now.
        while self._is_at_work and not self._connection.poll(0.01):
            self._output.lines()
        self._close_readers()
        os.waitpid(self._pid, 0)

    def _close_readers(self) -> None:
        self._connection.close()
        os.close(self._output.reader)
        os.close(self._requests.reader)
