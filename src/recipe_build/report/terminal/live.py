"""The bar and the running tests at the foot of a terminal."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
import time
from collections import Counter
from typing import Protocol

import rich.console
from rich.live import Live
from rich.text import Text

from recipe_build.report.result_kinds import FAILED, PASSED, TIMEOUT, ResultKind, kind_of
from recipe_build.report.terminal.console import Console
from recipe_build.report.text import duration
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test

_SECONDS_PER_FRAME = 0.1
_MOST_RUNNING = 8
_MOST_LISTED_PASSES = 200  # In a larger suite they would push the failures off the screen.


class Describer(Protocol):
    def expect(self, tests: int) -> None: ...

    def describe(self, result: Result) -> str | None: ...


class LiveProgress:
    """Draws from a thread of its own, so that the clocks tick while a test hangs."""

    def __init__(self, console: Console, total: int, describer: Describer) -> None:
        self.has_colour = console.colour
        self._console = console
        self._total = total
        self._describer = describer
        self._step = self._printed_step = ""  # The build's last command.
        self._began = time.monotonic()
        self._counts: Counter[ResultKind] = Counter()
        self._running: dict[str, tuple[Test, float]] = {}
        self._unprinted: list[str] = []
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._animate, daemon=True)
        self._live = Live(
            console=rich.console.Console(
                file=console.stream,
                force_terminal=True,
                color_system="standard" if console.colour else None,
            ),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=sys.stderr.isatty(),
        )

    def __enter__(self) -> LiveProgress:
        self._live.start()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        with contextlib.suppress(OSError):
            try:
                self._thread.join()
                self._draw()
            finally:
                self._live.stop()

    def expect(self, tests: int) -> None:
        self._total += tests
        self._describer.expect(tests)

    def build_step(self, line: str) -> None:
        self._step = line

    def build_output(self, line: str) -> None:
        with self._lock:
            self._unprinted += [self._step] * (self._step != self._printed_step) + [line]
            self._printed_step = self._step

    def started(self, test: Test) -> None:
        with self._lock:
            self._running[test.name] = (test, time.monotonic())

    def finished(self, result: Result) -> None:
        kind, line = kind_of(result), self._describer.describe(result)
        with self._lock:
            self._running.pop(result.test.name, None)
            self._counts[kind] += 1
            if line and (kind is not PASSED or self._total <= _MOST_LISTED_PASSES):
                self._unprinted.append(line)

    def _animate(self) -> None:
        # Signals are for the main thread, whose wait they must interrupt.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - {signal.SIGTTOU})
        with contextlib.suppress(OSError):
            while not self._stopped.wait(_SECONDS_PER_FRAME):
                self._draw()

    def _draw(self) -> None:
        with self._lock:
            lines, self._unprinted = self._unprinted, []
            footer = self._footer()
        self._live.update(Text.from_ansi("\n".join(footer), no_wrap=True, overflow="crop"))
        if lines:
            text = Text.from_ansi(self._console.encodable("\n".join(lines)))
            self._live.console.print(text)
        else:
            self._live.refresh()

    def _footer(self) -> list[str]:
        console, now, done = self._console, time.monotonic(), self._counts.total()
        length = max(5, min(30, console.width - 60))
        filled = min(length, length * done // max(1, self._total))
        full, empty = "━━" if console.unicode and console.colour else "#."
        colour = "red" if self._counts[FAILED] or self._counts[TIMEOUT] else "green"
        bar = console.paint(full * filled, colour) + console.paint(empty * (length - filled), "dim")
        elapsed = console.paint(duration(now - self._began), "dim")
        lines = [f"{bar} {done}/{self._total}  {console.counts(self._counts)}  {elapsed}"]
        if step := self._step:
            lines.append(f"  {console.paint('building', 'cyan')} {console.label(step)}")
        for test, since in list(self._running.values())[:_MOST_RUNNING]:
            clock = console.paint(f"({duration(now - since)})", "dim")
            lines.append(f"  {console.paint('running', 'cyan')} {console.label(test.name)} {clock}")
        if len(self._running) > _MOST_RUNNING:
            lines.append(f"  and {len(self._running) - _MOST_RUNNING} more")
        return lines
