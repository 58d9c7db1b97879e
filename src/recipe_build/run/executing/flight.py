"""The attempts that are under way: each runs, ends, is compared, and has its log written."""

import functools
import heapq
import math
import time
from collections.abc import Callable, Iterator, Sequence

from attrs import Factory, define

from recipe_build.run.executing.attempt import Attempt
from recipe_build.run.executing.processes import Supervisor
from recipe_build.run.executing.workers import Workers
from recipe_build.run.results import Result

_LOOK_SECONDS = 20.0  # A test whose node has died just hangs, so the nodes are asked this often.


@define
class Flight:
    """It calls `conclude` with each attempt that is over. No step takes long."""

    _supervisor: Supervisor
    _workers: Workers
    _conclude: Callable[[Attempt, Result], None]
    attempts: int = 0
    _running: dict[int, Attempt] = Factory(dict)
    _ending: list[Attempt] = Factory(list)  # Their children may still be writing.
    _logging: list[tuple[Attempt, Result, Iterator[bool]]] = Factory(list)
    _deadlines: list[tuple[float, int, Attempt]] = Factory(list)  # A heap; holds stale entries.
    _next_look: float = Factory(lambda: time.monotonic() + _LOOK_SECONDS)

    @property
    def is_busy(self) -> bool:
        return bool(self.attempts) or self._workers.are_busy

    @property
    def awaits_processes(self) -> bool:
        return bool(self._running or self._ending) or self._workers.are_busy

    def add(self, attempt: Attempt, serial: int) -> None:
        """One that has been started."""
        self.attempts += 1
        self._running[attempt.pid] = attempt
        self._plan_look(attempt, serial, attempt.started)

    def wait(self, at_most: float, others: Sequence[int]) -> None:
        """Until something is due, or one of the descriptors in `others` can be read."""
        deadlines, interrupted = self._deadlines, self._supervisor.interrupted
        while deadlines and self._running.get(deadlines[0][2].pid) is not deadlines[0][2]:
            heapq.heappop(deadlines)
        deadline = deadlines[0][0] if deadlines else math.inf
        due = min(deadline, self._next_look, *(attempt.over_by for attempt in self._ending))
        seconds = min(1 if interrupted else due - time.monotonic(), at_most)
        ended = self._supervisor.wait(0 if self._logging else seconds, others)
        now = time.monotonic()
        for pid, code in ended:
            if self._workers.owns(pid):
                self._workers.end(pid, code)
            else:
                self._ending.append(self._running.pop(pid))
                self._ending[-1].end(code, now)
        if deadline <= now and not interrupted:
            _, serial, late = heapq.heappop(deadlines)
            if self._running.get(late.pid) is late:
                late.look(now)
                self._plan_look(late, serial, now)
        self._finish_ended()

    def look_for_loss(self) -> str | None:
        """Why nodes are gone, if it is time to ask and they are."""
        if time.monotonic() < self._next_look:
            return None
        loss = None
        if self._running and not self._supervisor.interrupted:
            unseen = min(self._running.values(), key=lambda attempt: attempt.looked_at)
            loss = unseen.look_for_loss()
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return loss

    def write_logs(self) -> None:
        """One piece of each, so that other tests still start, end and time out on time."""
        pending, self._logging = self._logging, []
        for attempt, result, pieces in pending:
            if next(pieces, False):
                self._logging.append((attempt, result, pieces))
            else:
                self.attempts -= 1
                self._conclude(attempt, result)

    def _plan_look(self, attempt: Attempt, serial: int, now: float) -> None:
        if (due := attempt.next_look(now)) is not None:
            heapq.heappush(self._deadlines, (due, serial, attempt))

    def _finish_ended(self) -> None:
        now, interrupted = time.monotonic(), self._supervisor.interrupted
        for attempt in [each for each in self._ending if interrupted or each.is_over(now)]:
            self._ending.remove(attempt)
            result = attempt.finish(interrupted)
            if comparison := attempt.comparison(result):
                then = functools.partial(self._begin_log, attempt)
                self._workers.compare(comparison, then, has_seat=True)
            else:
                self._begin_log(attempt, result)

    def _begin_log(self, attempt: Attempt, result: Result) -> None:
        result = attempt.examined(result)
        self._logging.append((attempt, result, attempt.complete_log(result.failed_ranks)))
