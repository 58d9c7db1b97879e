"""The event loop: start what the scheduler picks, wait, retry, and collect the results."""

import copy
import itertools
import math
import time
from collections.abc import Sequence

from attrs import evolve

from recipe_build.run.comparing.agreement import Agreement
from recipe_build.run.executing.attempt import Attempt
from recipe_build.run.executing.flight import Flight
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.executing.workers import Workers
from recipe_build.run.feed import POLL_SECONDS
from recipe_build.run.intake import Intake
from recipe_build.run.judging import verdict
from recipe_build.run.launching import gpu_sharing, hardware
from recipe_build.run.packing.pool import Pool, Seat
from recipe_build.run.packing.scheduler import Job, Scheduler
from recipe_build.run.packing.turns import owed_cleanups, taking_turns
from recipe_build.run.plans import Plans
from recipe_build.run.referee import Referee
from recipe_build.run.results import INTERRUPTED, Observer, Result
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import DEFAULT_TIMEOUT, Test

_Results = dict[str, Result]  # By the test's name.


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
        self.plans = Plans(context.launcher, pool, settings)

    @property
    def stopping(self) -> bool:
        return self.failed_fast or bool(self.loss) or self.context.supervisor.interrupted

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
        self._settings = settings = runner.settings
        self._feed, self._intake = settings.feed, intake
        self._supervisor = runner.context.supervisor
        self._observer = observer
        self._suffix = suffix
        self._tests = {test.name: test for test in tests}
        self._awaited = {name for test in tests for name in (*test.after, *test.follows)}
        self._admitted: set[str] = set()
        self._results: _Results = {}
        cores = min(runner.pool.budget, hardware.usable_cores())  # The tests may be on other nodes.
        self._workers = Workers(self._supervisor, runner.serials, cores, self._cut_short)
        self._flight = Flight(self._supervisor, self._workers, self._conclude)
        self._referee = Referee(Agreement(tests), settings.baseline, self._workers, self._announce)
        self._failures: dict[str, list[Result]] = {}
        self._unshared: set[str] = set()  # Those that failed on a shared GPU.
        # A test that has never run may be long, so it goes early.
        self._unknown_seconds = max(settings.seconds.values(), default=1.0)
        self._scheduler = Scheduler(runner.pool, ())

    def run(self) -> _Results:
        if not self._intake:
            self._admit([*self._tests.values()])
        while self._advance() or self._flight.is_busy:
            if self._flight.awaits_processes or (self._intake and self._is_building):
                self._wait()
            self._flight.write_logs()
        if self._intake and self._feed:  # A stop changes nothing for those that can't run here.
            unseen = (test for test in self._feed.selected() if test.name not in self._admitted)
            self._admit(
                [test for test in unseen if isinstance(self._runner.plans.of(test), Result)]
            )
        self._referee.close()
        while self._workers.are_busy:
            self._wait()
        reason = self._cut_short() or "stopped by --fail-fast"
        for name, test in self._tests.items():
            if name in self._failures and name not in self._results:  # It was to run again.
                self._referee.add(self._failures[name][-1])
            elif name not in self._results:
                self._results[name] = Result(test, "not_run", reason)
        self._runner.gpu_wait += self._scheduler.gpu_wait
        return self._results

    def _cut_short(self) -> str | None:
        """Why all processes are to be ended, if they are."""
        return self._runner.loss or (INTERRUPTED if self._supervisor.interrupted else None)

    def _admit(self, tests: Sequence[Test]) -> None:
        settings, jobs = self._settings, []
        self._admitted.update(test.name for test in tests)
        for test in tests:
            if isinstance(plan := self._runner.plans.of(test), Result):
                self._referee.add(plan)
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
            self._admit(self._intake.take(self._flight.is_busy))
        if not self._is_building:  # A test that measures speed must not start beside a comparison.
            pool = self._runner.pool
            pool.lend(min(self._workers.unseated, pool.idle + pool.lent))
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
        busy = self._flight.attempts  # Those that have ended may yet be tried again.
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
        else:
            self._flight.add(attempt, serial)

    def _wait(self) -> None:
        if self._cut_short():
            self._supervisor.stop_all()
        news = self._feed.descriptors if self._feed else ()
        self._flight.wait(POLL_SECONDS if self._is_building else math.inf, news)
        loss = self._flight.look_for_loss()
        self._runner.loss = self._runner.loss or loss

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
        self._referee.add(evolve(result, started=started, attempts=len(earlier) + 1))
        met = result.passed or (test.may_skip and result.status == "skipped")
        self._give_up(self._scheduler.finish(test.name, met))

    def _give_up(self, lost: Sequence[tuple[str, str]]) -> None:
        for name, needed in lost:
            status = self._results[needed].status
            what = {"skipped": "was skipped", "not_run": "was not run"}.get(status, "failed")
            reason = f"comes after {needed}, which {what}"
            self._referee.add(
                Result(self._tests[name], "skipped" if status == "skipped" else "not_run", reason)
            )

    def _announce(self, result: Result) -> None:
        settings = self._settings
        if (result.status == "skipped" or result.compared is False) and settings.no_skips:
            result = result.as_failure(f"{result.reason} (--no-skips)")
        if settings.rerun and (result.failed or result.status == "flaky"):
            result = evolve(result, rerun=settings.rerun(result.test, result.partner))
        if settings.debug and result.failed and result.log:
            result = evolve(result, debug=settings.debug(result))
        if settings.fail_fast and result.fails_the_run:
            self._runner.failed_fast = True
        self._results[result.test.name] = result
        if self._observer:
            self._observer.finished(result)
