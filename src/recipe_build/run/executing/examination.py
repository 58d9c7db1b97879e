"""What is found out about one attempt: that it has stalled, where it hung, and why it failed."""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence

from attrs import asdict, evolve, frozen

from recipe_build.run.choosing import cases
from recipe_build.run.diagnosing import failures
from recipe_build.run.diagnosing.frames import Frame
from recipe_build.run.diagnosing.locations import Locator
from recipe_build.run.diagnosing.printed_cases import printed_failures
from recipe_build.run.diagnosing.questions import Questions
from recipe_build.run.diagnosing.rank_states import read_state
from recipe_build.run.diagnosing.stalls import Stall, StallWatch
from recipe_build.run.diagnosing.waits import Waits
from recipe_build.run.executing import stacks
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.judging import frameworks, output
from recipe_build.run.judging.ranks import RankFiles
from recipe_build.run.judging.verdict import Outcome, Verdict, failed_cases
from recipe_build.run.results import Case, Location, Result, named_ranks
from recipe_build.state.manifest import Test

_STALL_SECONDS = 3
_ANSWER_SECONDS = 5
_LENIENT = "--mpi-strict can't reach its MPI: is that linked statically, or LD_PRELOAD reset?"
_NO_STACKS = "no stack could be taken: that needs eu-stack or gdb, with permission to attach\n"


@frozen
class _Job:
    """Processes that run under monitors: the test's own, or those that its script has started."""

    files: AttemptFiles
    ranks: RankFiles
    questions: Questions
    watch: StallWatch


class Examination:
    def __init__(self, context: RunContext, test: Test, files: AttemptFiles) -> None:
        self.verdict: Verdict | None = None  # Once its ranks have stalled for good.
        in_foreground = context.variation.foreground_of(test)
        self.watches = bool(test.ranks and context.monitor and not in_foreground)
        self._context = context
        self._test = test
        self._files = files
        self._locator = Locator(test, context.manifest)
        self._job: _Job | None = None
        self._stall: Stall | None = None
        self._sought_failures = False  # Since the ranks last moved.
        self._has_hung = False
        self._stacks: list[str] = []
        self._waits: Sequence[str] = ()
        self._locations: Sequence[Location] = ()
        self._was_lenient = False  # Whether --mpi-strict had no effect on a job.

    def follow(self, files: AttemptFiles) -> None:
        """Just before a job starts."""
        if files.ranks and self._context.monitor:
            questions = Questions(files.parts, files.ranks.count)
            if files.remote:
                questions.prepare()
            self._job = _Job(files, files.ranks, questions, StallWatch(questions, time.monotonic()))

    def has_stalled(self, now: float) -> bool:
        """Whether there is no point in waiting for its timeout."""
        job = self._job
        try:
            stall = job.watch.look(now) if job and self.watches else None
        except OSError:  # A full disk is no reason to end a test.
            return False
        if not stall or stall.seconds < _STALL_SECONDS:
            self._sought_failures = False
            return False
        if not self._sought_failures and (failed := self._failed_cases()):
            self.verdict = _after(failed)
        elif self._ends_at_a_deadlock() and stall.waits.is_deadlock():
            under = " under --mpi-strict" * self._context.variation.mpi_strict
            self.verdict = Verdict("timeout", f"deadlock{under}: each rank waits for another")
        self._stall, self._sought_failures = stall if self.verdict else None, True
        return self.verdict is not None

    def look_at_hang(self, tag: str, pid: int) -> str:
        """While its processes are alive. Gives the whole stacks, for the log."""
        self._has_hung = True
        job, traces, ended = self._job, dict[int | None, list[Frame]](), list[int]()
        with contextlib.suppress(OSError):
            if job and self._test.ranks:
                self._waits = (self._stall.waits if self._stall else _waits(job.questions)).lines()
                ended = [exit.rank for exit in job.ranks.exits()]
            if job:
                written = stacks.by_request(job.questions, job.files.work)
                traces = {n if self._test.ranks else None: each for n, each in written.items()}
        if not (job and (job.files.remote or len(traces) + len(ended) == job.ranks.count)):
            traces |= stacks.by_debugger(tag, pid, self._context.supervisor.debuggers, but=traces)
        self._stacks, self._locations, details = failures.of_hang(traces, self._locator)
        self._stacks += [f"{named_ranks(ended)} had already exited"] if ended else []
        return details or _NO_STACKS

    def look_at_ending(self, files: AttemptFiles, outcome: Outcome) -> None:
        """Of a job or of the test, while its files are there."""
        ranks, code = files.ranks, outcome.exit_code
        if self._job and self._job.files is files:
            self._job = None
        if ranks and self._context.variation.mpi_strict:
            self._was_lenient |= any(use.started and not use.strict for use in ranks.mpi_uses())
        records: Mapping[int | None, str] = {None: ranks.stack_file(0) if ranks else files.stack}
        if ranks and self._test.ranks:
            records = {rank: ranks.stack_file(rank) for rank in outcome.exit_ranks}
        if code and not self._stacks:
            self._stacks, self._locations = failures.of_crash(
                records, code, files.work, self._locator
            )

    def applied(self, result: Result, outcome: Outcome) -> Result:
        """With what tells where the fault is."""
        if self._ran_no_case(result, outcome):
            return evolve(result, status="skipped", reason="it has no cases")
        if result.failed or self._context.variation.mpi_strict:
            self.look_at_ending(self._files, outcome)
        if result.status == "passed" and self._was_lenient:
            return evolve(result, status="skipped", reason=_LENIENT)
        if not result.failed:
            return result
        if self._has_hung:
            result = self._with_failed_cases(result)
        result = evolve(result, stacks=self._stacks, waits=self._waits, locations=self._locations)
        outputs: Mapping[int | None, Sequence[str]] = {None: outcome.outputs}
        if (ranks := self._files.ranks) and self._test.ranks:
            order = dict.fromkeys([*result.failed_ranks, *range(ranks.count)])
            outputs = {rank: ranks.outputs([rank]) for rank in order}
        return failures.with_messages(result, outputs, self._locator)

    def _with_failed_cases(self, result: Result) -> Result:
        """They are sought again, since doctest holds its output back until it is stopped."""
        failed = self._failed_cases()
        names = {case.name for case in failed}
        rest = [c for c in result.cases if c.status != "failed" and c.name not in names]
        result = evolve(result, exit_code=None, cases=[*rest, *failed])
        if not (self.verdict and failed):
            return result
        return evolve(result, **asdict(_after(failed), recurse=False))

    def _ran_no_case(self, result: Result, outcome: Outcome) -> bool:
        """Under `--case`. CTest's rules know nothing of cases, and would call that a pass."""
        variation = self._context.variation
        if variation.case is None or not (variation.under_ctest and variation.changes(self._test)):
            return False
        outputs = filter(os.path.exists, outcome.outputs)
        return result.exit_code == 0 and bool(output.search([cases.NONE_RAN], outputs))

    def _ends_at_a_deadlock(self) -> bool:
        """With a framework, the assertion may be that of a rank whose `main` silences it."""
        return self._context.variation.mpi_strict or bool(self._test.framework)

    def _failed_cases(self) -> list[Case]:
        ranks, folder = self._files.ranks, self._files.parts
        if not (ranks and self._test.ranks):  # A script's output doesn't tell ranks apart either.
            paths = ranks.outputs() if ranks else [self._files.log]
            unranked = printed_failures(dict(enumerate(paths)))
            return [evolve(case, failed_ranks=()) for case in unranked]
        outputs = {rank: path for rank in range(ranks.count) for path in ranks.outputs([rank])[:1]}
        if self._test.framework == "doctest":
            streams = {rank: frameworks.doctest_stream(folder, rank) for rank in outputs}
            outputs |= {rank: path for rank, path in streams.items() if os.path.exists(path)}
        failed = printed_failures(outputs)
        # A rank that prints nothing has written its report if it has run all its cases.
        if self._test.framework == "gtest":
            reported = frameworks.with_cases(Outcome(1, (), ()), self._test, folder)
            printed = {rank for case in failed for rank in case.failed_ranks}
            failed += [case for case in reported.cases or () if set(case.failed_ranks) - printed]
        return failed


def _after(failed: Sequence[Case]) -> Verdict:
    verdict = failed_cases(failed, Outcome(0, (), ()))
    return evolve(verdict, reason=f"{verdict.reason}, and the job then hung")


def _waits(questions: Questions) -> Waits:
    questions.ask("state")
    answers = questions.awaited_answers(questions.running(), _ANSWER_SECONDS)
    return Waits({rank: state for rank, text in answers.items() if (state := read_state(text))})
