"""Compare large files in processes of their own, so that the run's other tests go on meanwhile."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from attrs import Factory, evolve, frozen

from recipe_build.run.comparing.comparison import Comparison
from recipe_build.run.executing.processes import Supervisor
from recipe_build.run.judging import output
from recipe_build.run.judging.verdict import Outcome, describe_exit
from recipe_build.run.results import Result

_QUICK_BYTES = 1 << 20  # These take about as long to compare as a process takes to start.


@frozen
class _Task:
    comparison: Comparison
    then: Callable[[Result], None]
    has_seat: bool


@frozen
class Workers:
    """Whoever waits on the supervisor calls `end` for each process that `owns` claims."""

    _supervisor: Supervisor
    _serials: Iterator[int]
    _most: int
    _cut_short: Callable[[], str | None]  # Tells why the run ends all its processes, if it does.
    _waiting: deque[_Task] = Factory(deque)
    _running: dict[int, tuple[_Task, Path]] = Factory(dict)

    @property
    def are_busy(self) -> bool:
        return bool(self._running)

    @property
    def unseated(self) -> int:
        """How many use a core that no test has booked for them."""
        return sum(not task.has_seat for task, _ in self._running.values())

    def compare(
        self, comparison: Comparison, then: Callable[[Result], None], *, has_seat: bool
    ) -> None:
        """Calls `then` with the new result: at once, if the files are small."""
        if sum(map(_size, comparison.paths)) <= _QUICK_BYTES:
            then(comparison.make(comparison.result))
        else:
            self._waiting.append(_Task(comparison, then, has_seat))
            self._start_more()

    def owns(self, pid: int) -> bool:
        return pid in self._running

    def end(self, pid: int, code: int) -> None:
        task, file = self._running.pop(pid)
        if code:
            said = output.last_line(f"{file}.log")
            self._give_up(task, said or describe_exit(Outcome(code, (), ())))
        else:
            task.then(pickle.loads(file.read_bytes()))
        self._start_more()

    def _start_more(self) -> None:
        while self._waiting and len(self._running) < self._most:
            task = self._waiting.popleft()
            if reason := self._cut_short():
                self._give_up(task, reason)
                continue
            try:
                self._start(task)
            except OSError as error:
                self._give_up(task, str(error.strerror))

    def _start(self, task: _Task) -> None:
        serial = next(self._serials)
        file = Path(self._supervisor.temporary_root, f"{serial}.comparison")
        file.write_bytes(pickle.dumps((task.comparison.make, task.comparison.result)))
        pid, _ = self._supervisor.spawn(
            [sys.executable, "-Pm", __name__, str(file)],
            os.environ,
            os.curdir,  # Reasons name files from here.
            self._supervisor.tag_of(serial),
            [f"{file}.log"],
            endless_input=False,
            kill_only=True,
        )
        self._running[pid] = task, file

    def _give_up(self, task: _Task, cause: str) -> None:
        result = task.comparison.result
        if result.failed:
            task.then(result)
        elif reason := self._cut_short():
            task.then(evolve(result, status="not_run", reason=reason))
        else:
            task.then(result.as_failure(f"it could not be compared: {cause}"))


def _size(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.path.getsize(path)
    return 0


def _work(file: Path) -> None:
    make, result = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(make(result)))


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
