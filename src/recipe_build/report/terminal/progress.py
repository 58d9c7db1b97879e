"""What is shown while tests run."""

import contextlib
from collections.abc import Iterator
from typing import Protocol, TextIO

from recipe_build.report import logs
from recipe_build.report.result_kinds import ALLOWED, headline, kind_of
from recipe_build.report.terminal.console import Console
from recipe_build.report.text import duration, one_line
from recipe_build.run.results import Observer, Result
from recipe_build.state.manifest import Test


class Display(Observer, Protocol):
    """It also shows a build that goes on meanwhile."""

    has_colour: bool

    def expect(self, tests: int) -> None:
        """So many more than it knew of."""

    def build_step(self, line: str) -> None:
        """A command has ended. An empty line says that the build has."""

    def build_output(self, line: str) -> None: ...


@contextlib.contextmanager
def progress(total: int, stream: TextIO, verbose: bool = False) -> Iterator[Display]:
    """Live on a terminal. In a pipe, or among the logs of `verbose`, one plain line a test."""
    console = Console(stream)
    lines = Lines(console, total, verbose)
    if verbose or not console.interactive:
        yield lines
    else:
        from recipe_build.report.terminal.live import LiveProgress

        with LiveProgress(console, total, lines) as live:
            yield live


class Lines:
    def __init__(self, console: Console, total: int, verbose: bool) -> None:
        self._console = console
        self._total = total
        self._verbose = verbose
        self._done = 0
        self.has_colour = console.interactive and console.colour

    def expect(self, tests: int) -> None:
        self._total += tests

    def build_step(self, line: str) -> None:
        if line:
            self.build_output(line)

    def build_output(self, line: str) -> None:
        self._console.print_or_raise(line)  # A build ends when its reader has gone, as Ninja does.

    def started(self, test: Test) -> None:
        pass

    def finished(self, result: Result) -> None:
        if line := self.describe(result):
            self._console.print(line)
        if self._verbose and result.log:
            for piece in logs.whole(result.log):
                self._console.print(self._console.quoted(piece))

    def describe(self, result: Result) -> str | None:
        """Count a result, and give its line. Tests that never started are left to the summary."""
        self._done += 1
        ran = result.log is not None or result.has_run
        if not (ran or self._verbose):
            return None
        kind, paint = kind_of(result), self._console.paint
        word = "allowed" if kind is ALLOWED else kind.name
        parts = [
            paint(f"[{self._done:>{len(str(self._total))}}/{self._total}]", "dim"),
            paint(f"{word:<7}", kind.colour),
            one_line(result.test.name),
            paint(f"({duration(result.seconds)})", "dim") if ran else "",
            headline(result),
            "if its reference can be updated" * result.awaits_update,
        ]
        return " ".join(filter(None, parts))
