"""The event loop: start what the scheduler picks, wait, retry, and collect the results."""

import copy
import heapq
import itertools
import time
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.run.comparing.referee import Referee
from recipe_build.run.executing.attempt import INTERRUPTED, Attempt
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.feed import POLL_SECONDS
from recipe_build.run.intake import Intake
from recipe_build.run.judging import verdict
from recipe_build.run.launching import gpu_sharing
from recipe_build.run.launching.launcher import NoLauncher
from recipe_build.run.packing.pool import Demand, Pool, Seat
from recipe_build.run.packing.scheduler import Job, Scheduler
from recipe_build.run.packing.threads import with_pinning
from recipe_build.run.packing.turns import owed_cleanups, taking_turns
from recipe_build.run.results import Observer, Result
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import DEFAULT_TIMEOUT, Test

_Results = dict[str, Result]  # By the test's name.
_LOOK_SECONDS = 20.0  # A test whose node has died just hangs, so the nodes are asked this often.


class Runner:
    """What lasts from one repeat to the next."""

    def __init__(self, context: RunContext, pool: Pool, settings: Settings, origin: float) -> None:
        self.context = context
        self.pool = pool
        self.settings = settings
        self.origin = origin
        self.serials = itertools.count()
        self.failed_fast = False
        self.loss: str | None = None
        self.gpu_wait = 0.0
        self._skipped: dict[str, str] = {}  # For what only a trial could show.
        self._plans: dict[str, Demand | Result] = {}

    @property
    def stopping(self) -> bool:
        return self.failed_fast or bool(self.loss) or self.context.supervisor.interrupted

    def plan(self, test: Test) -> Demand | Result:
        """What a test needs, or its result if it can't be run."""
        if test.name not in self._plans:
            self._plans[test.name] = self._plan(test)
        return self._plans[test.name]

    def forget_plans(self) -> None:
        self._plans.clear()

    def skip(self, test: Test, reason: str) -> None:
        self._skipped[test.name] = reason
        del self._plans[test.name]

    def _plan(self, test: Test) -> Demand | Result:
        if test.broken:
            return Result(test, "not_run", test.disabled, unbuilt=True)
        if reason := test.disabled or self._skipped.get(test.name):
            return Result(test, "skipped", reason)
        if test.name in self.settings.unbuilt:
            return Result(test, "not_run", "not built", unbuilt=True)
        demand = self.context.launcher.demand(test)
        fitted = demand if isinstance(demand, str) else self.pool.fit(with_pinning(demand, test))
        if isinstance(fitted, str):
            return Result(test, "skipped", str(fitted), no_launcher=isinstance(fitted, NoLauncher))
        return gpu_sharing.shared(fitted, self.settings.tests_per_gpu)

    def round(
        self,
        tests: Sequence[Test],
        observer: Observer | None,
        suffix: str,
        intake: Intake | None = None,
    ) -> _Results:
        """With an `intake`, a test is not even planned before that lets it in."""
        self.context.scratch_in_use.clear()
        results = _Round(self, tests, observer, suffix, intake).run()
        if self.failed_fast and (owed := owed_cleanups(results)):
            results |= _Round(self._unhurried(), owed, observer, suffix).run()
        return results

    def _unhurried(self) -> "Runner":
        """One that goes on after `--fail-fast` has stopped this one."""
        runner = copy.copy(self)
        runner.settings, runner.failed_fast = evolve(self.settings, fail_fast=False), False
        return runner

    def trial(self, test: Test) -> Result:
        context = evolve(
            self.context, judge=verdict.judge, wrap=(), update=False, scratch_in_use=set()
        )
        settings = Settings(self.settings.folder, feed=self.settings.feed)
        runner = Runner(context, self.pool.unused(), settings, self.origin)
        runner.serials = self.serials
        result = runner.round([test], None, "")[test.name]
        self.loss = runner.loss
        if context.supervisor.interrupted:
            raise KeyboardInterrupt
        return result


class _Round:
    """Each test, once, with its retries."""

    def __init__(
        self,
        runner: Runner,
        tests: Sequence[Test],
        observer: Observer | None,
        suffix: str,
        intake: Intake | None = None,
    ) -> None:
        self._runner = runner
        self._settings = runner.settings
        self._feed, self._intake = runner.settings.feed, intake
        self._supervisor = runner.context.supervisor
        self._observer = observer
        self._suffix = suffix
        self._tests = {test.name: test for test in tests}
        self._awaited = {name for test in tests for name in (*test.after, *test.follows)}
        self._admitted: set[str] = set()
        self._results: _Results = {}
        self._referee = Referee(tests, runner.settings.baseline)
        self._failures: dict[str, list[Result]] = {}
        self._unshared: set[str] = set()  # Those that failed on a shared GPU.
        self._running: dict[int, Attempt] = {}
        self._ending: list[Attempt] = []  # Their children may still be writing.
        self._logging: list[tuple[Attempt, Result, Iterator[bool]]] = []  # Ended, with a long log.
        self._deadlines: list[tuple[float, int, Attempt]] = []  # A heap; holds stale entries.
        self._next_look = time.monotonic() + _LOOK_SECONDS
        # A test that has never run may be long, so it goes early.
        self._unknown_seconds = max(runner.settings.seconds.values(), default=1.0)
        self._scheduler = Scheduler(runner.pool, ())

    def run(self) -> _Results:
        if not self._intake:
            self._admit([*self._tests.values()])
        while self._advance() or self._running or self._ending or self._logging:
            if self._running or self._ending or (self._intake and self._is_building):
                self._wait()
                self._finish_ended()
            self._write_logs()
        if self._intake and self._feed:  # A stop changes nothing for those that can't run here.
            unseen = (test for test in self._feed.selected() if test.name not in self._admitted)
            self._admit([test for test in unseen if isinstance(self._runner.plan(test), Result)])
        for result in self._referee.remaining():
            self._announce(result)
        reason = INTERRUPTED if self._supervisor.interrupted else "stopped by --fail-fast"
        for name, test in self._tests.items():
            if name in self._failures and name not in self._results:  # It was to run again.
                self._record(self._failures[name][-1])
            elif name not in self._results:
                self._results[name] = Result(test, "not_run", self._runner.loss or reason)
        self._runner.gpu_wait += self._scheduler.gpu_wait
        return self._results

    def _admit(self, tests: Sequence[Test]) -> None:
        settings, jobs = self._settings, []
        self._admitted.update(test.name for test in tests)
        for test in tests:
            if isinstance(plan := self._runner.plan(test), Result):
                self._record(plan)
            else:
                seconds = settings.seconds.get(test.name, self._unknown_seconds)
                job = Job(test.name, plan, seconds, test.after, test.locks, test.follows)
                jobs.append(evolve(job, first=True) if test.name in settings.first else job)
        self._scheduler.add(taking_turns(jobs, self._tests))
        for name in dict.fromkeys(name for test in tests for name in test.after):
            if name in self._results and not self._scheduler.has_passed(name):
                self._give_up(self._scheduler.abandon_followers(name))

    @property
    def _is_building(self) -> bool:
        return bool(self._feed and self._feed.is_open)

    def _advance(self) -> bool:
        """Tests get the free cores before the build does. Returns whether more may be to come."""
        if self._intake and self._runner.stopping:
            self._intake.close()
        if self._feed and not self._supervisor.interrupted:
            self._feed.collect()
        if self._intake and self._intake.is_open:
            self._admit(self._intake.take(bool(self._running or self._ending or self._logging)))
        started = self._start_more()
        if self._feed and self._feed.is_open:
            self._feed.borrow(self._scheduler.kept_waiting())
        return started or bool(self._intake and self._intake.is_open)

    def _start_more(self) -> bool:
        started = False
        if self._may_start():
            for name, seats in self._scheduler.start(time.monotonic()):
                started = True
                if self._observer:
                    self._observer.started(self._tests[name])
                self._start(self._tests[name], seats)
                if not self._may_start():
                    break
        return started

    def _may_start(self) -> bool:
        # Those that have ended may yet be tried again.
        busy = len(self._running) + len(self._ending) + len(self._logging)
        if busy and not self._supervisor.has_descriptors:
            return False
        return busy != self._settings.at_once and not self._runner.stopping

    def _start(self, test: Test, seats: Sequence[Seat]) -> None:
        own = DEFAULT_TIMEOUT if test.timeout is None else test.timeout
        timeout = own if self._settings.timeout is None else self._settings.timeout
        retry = len(self._failures.get(test.name, ()))
        suffix = self._suffix + f"@retry{retry}" * bool(retry)
        serial = next(self._runner.serials)
        # What a prerequisite leaves running may be a server for the tests after it.
        keep_children = test.name in self._awaited
        attempt = Attempt(self._runner.context, test, seats, serial, suffix, keep_children)
        if failure := attempt.start(timeout):
            self._conclude(attempt, failure)
            return
        self._running[attempt.pid] = attempt
        self._plan_look(attempt, serial, attempt.started)

    def _plan_look(self, attempt: Attempt, serial: int, now: float) -> None:
        if (due := attempt.next_look(now)) is not None:
            heapq.heappush(self._deadlines, (due, serial, attempt))

    def _wait(self) -> None:
        deadlines = self._deadlines
        while deadlines and self._running.get(deadlines[0][2].pid) is not deadlines[0][2]:
            heapq.heappop(deadlines)
        interrupted = self._supervisor.interrupted
        if interrupted or self._runner.loss:
            self._supervisor.stop_all()
        deadline = deadlines[0][0] if deadlines else float("inf")
        due = min(deadline, self._next_look, *(attempt.over_by for attempt in self._ending))
        seconds = 1 if interrupted else due - time.monotonic()
        seconds = min(seconds, POLL_SECONDS) if self._is_building else seconds
        news = self._feed.descriptors if self._feed else ()
        ended = self._supervisor.wait(0 if self._logging else seconds, news)
        now = time.monotonic()
        for pid, code in ended:
            self._ending.append(self._running.pop(pid))
            self._ending[-1].end(code, now)
        if deadline <= now and not interrupted:
            _, serial, late = heapq.heappop(deadlines)
            if self._running.get(late.pid) is late:
                late.look(now)
                self._plan_look(late, serial, now)

    def _finish_ended(self) -> None:
        now, interrupted = time.monotonic(), self._supervisor.interrupted
        for attempt in [each for each in self._ending if interrupted or each.is_over(now)]:
            self._ending.remove(attempt)
            result = attempt.finish(interrupted)
            self._logging.append((attempt, result, attempt.complete_log(result.failed_ranks)))
        if self._next_look <= now:
            self._look_for_loss()

    def _write_logs(self) -> None:
        """One piece of each, so that other tests still start, end and time out on time."""
        pending, self._logging = self._logging, []
        for attempt, result, pieces in pending:
            if next(pieces, False):
                self._logging.append((attempt, result, pieces))
            else:
                self._conclude(attempt, result)

    def _look_for_loss(self) -> None:
        if self._running and not self._supervisor.interrupted:
            unseen = min(self._running.values(), key=lambda attempt: attempt.looked_at)
            self._runner.loss = self._runner.loss or unseen.look_for_loss()
        self._next_look = time.monotonic() + _LOOK_SECONDS

    def _conclude(self, attempt: Attempt, result: Result) -> None:
        test = attempt.test
        self._runner.loss = self._runner.loss or attempt.loss
        earlier = self._failures.get(test.name, [])
        retries = test.retries if self._settings.retries is None else self._settings.retries
        shared = attempt.seats[0].shares_gpus
        may_retry = shared or len(earlier) < retries + (test.name in self._unshared)
        if result.failed and may_retry and not self._runner.stopping and attempt.pid:
            if shared:
                self._unshared.add(test.name)
                self._scheduler.requeue(test.name, gpu_sharing.unshared)
                result = evolve(result, reason=f"{result.reason}, on a shared GPU")
            self._failures[test.name] = [*earlier, result]
            if not shared:
                self._start(test, attempt.seats)
            return
        if earlier and result.status == "passed":
            reason = f"passed on attempt {len(earlier) + 1}; before that: {earlier[-1].reason}"
            result = evolve(result, status="flaky", reason=reason)
        elif earlier and not result.failed:  # Neither a skip nor Ctrl-C makes up for a failure.
            result = earlier[-1]
        started = attempt.started - self._runner.origin
        self._record(evolve(result, started=started, attempts=len(earlier) + 1))
        met = result.status in ("passed", "flaky") or (test.may_skip and result.status == "skipped")
        self._give_up(self._scheduler.finish(test.name, met))

    def _give_up(self, lost: Sequence[tuple[str, str]]) -> None:
        for name, needed in lost:
            status = self._results[needed].status
            what = {"skipped": "was skipped", "not_run": "was not run"}.get(status, "failed")
            reason = f"comes after {needed}, which {what}"
            self._record(
                Result(self._tests[name], "skipped" if status == "skipped" else "not_run", reason)
            )

    def _record(self, result: Result) -> None:
        for settled in self._referee.settled(result):
            self._announce(settled)

    def _announce(self, result: Result) -> None:
        settings = self._settings
        if (result.status == "skipped" or result.compared is False) and settings.no_skips:
            result = evolve(result, status="failed", reason=f"{result.reason} (--no-skips)")
        if settings.rerun and (result.failed or result.status == "flaky"):
            result = evolve(result, rerun=settings.rerun(result.test, result.partner))
        if settings.debug and result.failed and result.log:
            result = evolve(result, debug=settings.debug(result))
        if settings.fail_fast and result.fails_the_run:
            self._runner.failed_fast = True
        self._results[result.test.name] = result
        if self._observer:
            self._observer.finished(result)
