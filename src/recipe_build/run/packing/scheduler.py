"""Decide which tests start when, and where. It is told the time, and starts no process.

The longest test goes first. While that one waits for room, others may start only if they should
end before the tests that are running do, so a wide test is never starved by narrow ones.
"""

import bisect
import graphlib
import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from attrs import Factory, evolve, frozen

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, Pool, Seat

_HEAD_START = 1e7  # Seconds, longer than any chain of tests.


@frozen
class Job:
    name: str
    demand: Demand = Factory(Demand)  # As `Pool.fit` returned it.
    seconds: float = 1.0  # An estimate.
    after: Sequence[str] = ()  # Names of other jobs.
    locks: Sequence[str] = ()
    follows: Sequence[str] = ()  # Jobs that must end first, if there are such, but needn't pass.
    first: bool = False  # It goes before all others, and so does what it waits for.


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
        self._entries: dict[str, _QueuedJob] = {}
        self._over: dict[str, bool] = {}  # Each that has ended or was given up: whether it passed.
        self._ready: dict[Demand, list[_QueuedJob]] = {}  # Each sorted, and never empty.
        self._stirred = False  # Whether a job has ended or become ready during a sweep.
        self._held: set[str] = set()
        self._parked: dict[str, list[_QueuedJob]] = {}  # By the lock that they wait for.
        self._running: dict[str, list[Seat]] = {}
        self._ends: list[tuple[float, str]] = []  # A heap, latest first; holds stale entries.
        self.gpu_wait = 0.0  # For how long cores were idle while a job waited for a whole GPU.
        self._gpu_wait_since: float | None = None
        self.add(jobs)

    def add(self, jobs: Sequence[Job]) -> None:
        """Jobs that no earlier one waits for. If one comes after a failure, abandon that again."""
        names = {job.name for job in jobs}
        followers: dict[str, list[str]] = {}
        for job in jobs:
            awaited = {name for name in job.after if not self.has_passed(name)}
            known = (name for name in job.follows if name in names or name in self._entries)
            for name in awaited.union(name for name in known if name not in self._over):
                followers.setdefault(name, []).append(job.name)
                self._unmet[job.name] = self._unmet.get(job.name, 0) + 1
        for name, its in followers.items():
            self._followers.setdefault(name, []).extend(its)
        chains = _chain_seconds(jobs, followers)
        entries = [
            _QueuedJob(chains[job.name], self._pool.cost(job.demand), -index, job)
            for index, job in enumerate(jobs, len(self._entries))
        ]
        for entry in sorted(entries):
            self._entries[entry.job.name] = entry
            if entry.job.name not in self._unmet:
                self._enqueue(entry)

    def has_passed(self, name: str) -> bool:
        return self._over.get(name, False)

    def kept_waiting(self) -> list[tuple[str, int]]:
        """The best job of each demand that lacks only cores which are lent, with its cost."""
        pool, idle, lent = self._pool, self._pool.idle, self._pool.lent
        pool.lend(0)
        heads = [queue[-1] for queue in self._ready.values() if queue[-1].cost > idle]
        found = [
            (head.job.name, head.cost)
            for head in heads
            if self._held.isdisjoint(head.job.locks) and pool.find(head.job.demand)
        ]
        pool.lend(lent)
        return found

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
            self._over[name] = True
            for follower in self._followers.pop(name, ()):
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
            self._over[needed] = False
            for follower in self._followers.pop(needed, ()):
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


def _chain_seconds(jobs: Sequence[Job], followers: Mapping[str, list[str]]) -> dict[str, float]:
    seconds = {job.name: job.seconds + _HEAD_START * job.first for job in jobs}
    try:
        for name in graphlib.TopologicalSorter(followers).static_order():
            if name in seconds and name in followers:
                seconds[name] += max(seconds[follower] for follower in followers[name])
    except graphlib.CycleError as error:
        cycle = " after ".join(error.args[1])
        raise RecipeError(f"tests wait for each other: {cycle}") from None
    return seconds
