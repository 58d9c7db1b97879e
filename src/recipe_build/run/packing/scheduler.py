"""Decide which tests start when, and where. It is told the time, and starts no process.

The longest test goes first. While that one waits for room, others may start only if they should
end before the tests that are running do, so a wide test is never starved by narrow ones.
"""

import bisect
import graphlib
import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from attrs import Factory, evolve, frozen

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, Pool, Seat


@frozen
class Job:
    name: str
    demand: Demand = Factory(Demand)  # As `Pool.fit` returned it.
    seconds: float = 1.0  # An estimate.
    after: Sequence[str] = ()  # Names of other jobs.
    locks: Sequence[str] = ()
    follows: Sequence[str] = ()  # Jobs that must end first, if there are such, but needn't pass.


class _QueuedJob(NamedTuple):
    """A job's place in a queue: the greatest goes first."""

    chain_seconds: float  # Its own, and those of the longest chain that waits for it.
    cost: int
    order: int
    job: Job


class Scheduler:
    def __init__(self, pool: Pool, jobs: Sequence[Job]) -> None:
        self._pool = pool
        self._followers: dict[str, list[str]] = {}
        self._unmet: dict[str, int] = {}
        names = {job.name for job in jobs}
        for job in jobs:
            for name in {*job.after, *names.intersection(job.follows)}:
                self._followers.setdefault(name, []).append(job.name)
                self._unmet[job.name] = self._unmet.get(job.name, 0) + 1
        chains = self._chain_seconds(jobs)
        self._entries = {
            job.name: _QueuedJob(chains[job.name], pool.cost(job.demand), -index, job)
            for index, job in enumerate(jobs)
        }
        self._ready: dict[Demand, list[_QueuedJob]] = {}  # Each sorted, and never empty.
        for entry in sorted(self._entries.values()):
            if entry.job.name not in self._unmet:
                self._ready.setdefault(entry.job.demand, []).append(entry)
        self._stirred = False  # Whether a job has ended or become ready during a sweep.
        self._held: set[str] = set()
        self._parked: dict[str, list[_QueuedJob]] = {}  # By the lock that they wait for.
        self._running: dict[str, list[Seat]] = {}
        self._ends: list[tuple[float, str]] = []  # A heap, latest first; holds stale entries.
        self.gpu_wait = 0.0  # For how long cores were idle while a job waited for a whole GPU.
        self._gpu_wait_since: float | None = None

    def start(self, now: float) -> Iterator[tuple[str, list[Seat]]]:
        """Each job that should start now, with its seats, which it keeps until `finish`."""
        if self._gpu_wait_since is not None:
            self.gpu_wait += now - self._gpu_wait_since
            self._gpu_wait_since = None
        while True:
            self._stirred = False
            yield from self._sweep(now)
            if not self._stirred:
                return

    def _sweep(self, now: float) -> Iterator[tuple[str, list[Seat]]]:
        """Try the best job of each demand in turn, until the queues change by other means."""
        heads = sorted([queue[-1] for queue in self._ready.values()])
        longest = longest_on_gpus = math.inf
        while heads and self._pool.idle and not self._stirred:
            entry = heads.pop()
            job, demand = entry.job, entry.job.demand
            limit = min(longest, longest_on_gpus) if demand.gpus else longest
            if limit < entry.chain_seconds and limit < self._ready[demand][0].chain_seconds:
                continue  # None of its kind is short enough, so there is no need to look for room.
            nodes = self._pool.find(demand)
            if not nodes:
                if limit < math.inf or not self._held.isdisjoint(job.locks):
                    continue
                if demand.gpus and self._pool.find(evolve(demand, gpus=())):
                    longest_on_gpus = self._busy_until() - now
                    if demand.gpus[0].share == WHOLE_GPU and demand.gpus[0].divisible:
                        self._gpu_wait_since = now
                else:
                    longest = self._busy_until() - now
                continue
            if entry.chain_seconds <= limit:
                self._dequeue(entry)
                if self._held.isdisjoint(job.locks):
                    self._held.update(job.locks)
                    self._running[job.name] = seats = self._pool.take(demand, nodes)
                    heapq.heappush(self._ends, (-(now + job.seconds), job.name))
                    yield job.name, seats
                else:
                    self._park(entry)
            queue = self._ready.get(demand, [])
            if index := bisect.bisect_right(queue, (limit, math.inf)):
                bisect.insort(heads, queue[index - 1])

    def finish(self, name: str, passed: bool) -> list[tuple[str, str]]:
        """Free a job's seats. Returns each job that now can't run, with the one that it needed."""
        self._vacate(name)
        if passed:
            for follower in self._followers.get(name, ()):
                self._release(follower)
            return []
        return self.abandon_followers(name)

    def requeue(self, name: str, changed: Callable[[Demand], Demand]) -> None:
        """Free a job's seats, and have it start again on others."""
        self._vacate(name)
        entry = self._entries[name]
        job = evolve(entry.job, demand=changed(entry.job.demand))
        self._entries[name] = entry._replace(job=job)
        self._enqueue(self._entries[name])

    def abandon_followers(self, name: str) -> list[tuple[str, str]]:
        """Give up all that come after `name`, which need not be one of the jobs."""
        lost = []
        pending = [name]
        while pending:
            needed = pending.pop()
            for follower in self._followers.get(needed, ()):
                if needed not in self._entries[follower].job.after:
                    self._release(follower)
                elif self._unmet.pop(follower, None):
                    lost.append((follower, needed))
                    pending.append(follower)
        return lost

    def _vacate(self, name: str) -> None:
        job = self._entries[name].job
        self._pool.give_back(job.demand, self._running.pop(name))
        self._stirred = True
        self._held.difference_update(job.locks)
        self._wake(job.locks)

    def _release(self, name: str) -> None:
        if name in self._unmet:
            self._unmet[name] -= 1
            if not self._unmet[name]:
                self._enqueue(self._entries[name])

    def _chain_seconds(self, jobs: Sequence[Job]) -> dict[str, float]:
        seconds = {job.name: job.seconds for job in jobs}
        try:
            for name in graphlib.TopologicalSorter(self._followers).static_order():
                if name in seconds and name in self._followers:
                    seconds[name] += max(seconds[follower] for follower in self._followers[name])
        except graphlib.CycleError as error:
            cycle = " after ".join(error.args[1])
            raise RecipeError(f"tests wait for each other: {cycle}") from None
        return seconds

    def _busy_until(self) -> float:
        """When the last running job should end; a little later, so that an equal one fits."""
        while self._ends and self._ends[0][1] not in self._running:
            heapq.heappop(self._ends)
        return 1e-6 - self._ends[0][0] if self._ends else math.inf

    def _enqueue(self, entry: _QueuedJob) -> None:
        self._stirred = True
        bisect.insort(self._ready.setdefault(entry.job.demand, []), entry)

    def _dequeue(self, entry: _QueuedJob) -> None:
        queue = self._ready[entry.job.demand]
        del queue[bisect.bisect_left(queue, entry)]
        if not queue:
            del self._ready[entry.job.demand]

    def _park(self, entry: _QueuedJob) -> None:
        lock = next(lock for lock in entry.job.locks if lock in self._held)
        bisect.insort(self._parked.setdefault(lock, []), entry)
        self._wake(entry.job.locks)  # It may have been woken for a lock that it now leaves free.

    def _wake(self, locks: Sequence[str]) -> None:
        for lock in locks:
            if lock not in self._held and self._parked.get(lock):
                self._enqueue(self._parked[lock].pop())
