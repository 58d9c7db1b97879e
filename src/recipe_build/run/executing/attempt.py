"""One execution of one test: watching its processes, and its result."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import shown_path
from recipe_build.run.comparing.checks import Checks, has_checks
from recipe_build.run.comparing.comparison import Comparison
from recipe_build.run.executing import folders
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.capture import Stream
from recipe_build.run.executing.examination import Examination
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.executing.scripts.service import ScriptService
from recipe_build.run.executing.starting import Starter
from recipe_build.run.foreground import ending_of
from recipe_build.run.judging import frameworks, output
from recipe_build.run.judging.blame import is_doomed, outcome_of_ranks, was_cut_off, with_lone_rank
from recipe_build.run.judging.mpi_events import read_mpi_use
from recipe_build.run.judging.verdict import SKIP_CODE, Outcome, Verdict
from recipe_build.run.packing.pool import Seat
from recipe_build.run.results import INTERRUPTED, Result
from recipe_build.state.manifest import Test

_LOOK_SECONDS = 0.5
_MATCH_SECONDS = 0.1
# How long the other ranks get to finish after one has failed; less if the launcher has complained.
_GRACE_SECONDS, _SHORT_GRACE_SECONDS = 5.0, 1.0
# How long a test's children may go on writing after it; longer if the verdict reads their output.
_LATE_OUTPUT_SECONDS, _LATE_JUDGED_OUTPUT_SECONDS = 2.0, 5.0


class Attempt:
    """Call `start`, and `look` whenever it is due.

    Once the process has ended, call `end`, wait until `is_over`, and call the last four in turn.
    """

    def __init__(
        self,
        context: RunContext,
        test: Test,
        seats: Sequence[Seat],
        serial: int,
        suffix: str,
        keep_children: bool,
    ) -> None:
        self.test = test
        self.seats = seats
        self.pid = 0
        self.loss: str | None = None  # Why its nodes are gone, if they are.
        self.started = self.looked_at = time.monotonic()
        self._foreground = context.variation.foreground_of(test)
        if self._foreground:
            context = evolve(context, wrap=self._foreground.wrap)
        self._context = context
        self._tag = context.supervisor.tag_of(serial)
        self._keep_children = keep_children
        self._files = AttemptFiles(context, test, serial, suffix, seats[0].node.remote)
        self._ranks = self._files.ranks
        self._examination = Examination(context, test, self._files)
        self._script: ScriptService | None = None
        if not test.launch:
            self._script = ScriptService(
                context, test, seats, self._files, self._tag, self._examination
            )
        judged = context.ctest or test.pass_regex or test.fail_regex or has_checks(test)
        self._patience = _LATE_JUDGED_OUTPUT_SECONDS if judged else _LATE_OUTPUT_SECONDS
        self._streams: Sequence[Stream] = ()
        self._checks: Checks | None = None
        self._stopper: threading.Thread | None = None
        self._timed_out = False
        self._awaits_match = bool(context.ctest and context.ctest.awaits_match(test))
        self._failed_at: float | None = None
        self._notes = ""

    def start(self, timeout: float) -> Result | None:
        """Returns a result only if the test couldn't be started."""
        self._timeout = timeout
        prefix = self._context.ctest.prefix(self.test) if self._context.ctest else ()
        if isinstance(prefix, Verdict):
            return Result(self.test, prefix.status, prefix.reason)
        try:
            self._files.make_folders()
            self._examination.follow(self._files)
            if has_checks(self.test) and not self._foreground:
                files, update = self._files, self._context.update
                self._checks = Checks(self.test, files.work, files.copies, update)
            self._launch = self._context.launcher.launch(
                self.test, self.seats, self._files.temporary
            )
            test = self._context.variation.applied(self.test, self._context.inherited)
            if self._script:
                test, self._launch = self._script.prepare(test, self._launch)
            starter = Starter(self._context, test, self._files, self._patience, self._keep_children)
            if self._script:
                self._script.listen(starter.process(self._launch, self.seats, prefix)[1])
            self.started = time.monotonic()
            self.pid, self._streams = starter.spawn(self._launch, self.seats, prefix, self._tag)
        except (OSError, ValueError) as error:
            reason = f"cannot start: {error}"
            if isinstance(error, OSError) and error.filename:
                reason = f"cannot start: {shown_path(str(error.filename))}: {error.strerror}"
            if self._script:
                self._script.close(wait=False)
            folders.remove(self._files.temporary)
            return Result(self.test, "failed", reason)
        return None

    def next_look(self, now: float) -> float | None:
        """When `look` is due, if ever."""
        if self._stopper:
            return None
        end = self.started + self._timeout if self._timeout else None
        if self._awaits_match:
            return min(now + _MATCH_SECONDS, end or math.inf)
        if (
            self._examination.watches
            or self._foreground
            or (self._ranks and not self._files.remote)
        ):
            return min(now + _LOOK_SECONDS, end or float("inf"))
        return end

    def look(self, now: float) -> None:
        """End a test that is out of time, or whose launcher runs on after a rank has failed.

        Hydra does, when the rank was the last on its node.
        """
        if self._awaits_match and self._context.ctest:
            outputs = self._ranks.outputs() if self._ranks else [self._files.log]
            seconds = self._context.ctest.timeout_after_match(self.test, outputs)
            if seconds is not None:
                self._awaits_match, self._timeout = False, seconds and now - self.started + seconds
        self._timed_out = bool(self._timeout) and now >= self.started + self._timeout
        if self._timed_out or self._runs_on(now) or self._examination.has_stalled(now):
            self._stopper = threading.Thread(target=self._explain_and_stop)  # Debuggers are slow.
            self._stopper.start()

    def look_for_loss(self) -> str | None:
        self.looked_at = time.monotonic()
        return self._launch.loss() if self._launch.loss else None

    def end(self, code: int, now: float) -> None:
        """The first process has ended with `code`."""
        self._code, self._ended = code, now
        # The monitors have waited for the ranks' children already.
        self.over_by = now if self._stopper or self._ranks else now + self._patience
        if self._context.ctest and self.over_by > now:
            self.over_by = (
                max(self.started + self._timeout, now + 0.1) if self._timeout else math.inf
            )

    def is_over(self, now: float) -> bool:
        """Whether its children have stopped writing, or have had their time."""
        if self.over_by == self._ended:
            return True
        if all(map(self._context.supervisor.capture.has_ended, self._streams)):
            return True
        if now >= self.over_by and self._context.ctest:
            self._timed_out, self._notes = True, "recipe: a child still had its output open\n"
        elif now >= self.over_by and not self._keep_children:
            self._notes = f"recipe: a child still had its output open after {self._patience:g} s\n"
        return now >= self.over_by

    def finish(self, interrupted: bool) -> Result:
        test, code, now = self.test, self._code, self._ended
        self._end_processes()
        if self._script:
            self._script.close(wait=not self._keep_children)
            self._notes += self._script.notes()
        for stream in self._streams:
            self._context.supervisor.capture.flush(stream, close=not self._keep_children)
        outcome = self._final_outcome = self._outcome(code)
        may_be_lost = self._launch.loss and not interrupted
        if may_be_lost and (was_cut_off(self._ranks) if self._ranks else code):
            self.loss = self.look_for_loss()
        verdict = self._verdict(outcome, code, interrupted)
        if not self._keep_children:
            folders.remove(self._files.temporary)
        return Result(
            test,
            verdict.status,
            verdict.reason,
            self._timeout if self._timed_out else now - self.started,
            log=self._files.log,
            exit_code=None if verdict.status in ("timeout", "not_run") else outcome.exit_code,
            nodes=self._launch.nodes,
            failed_ranks=verdict.failed_ranks,
            cases=outcome.cases or (),
            reason_names=verdict.reason_names,
            log_notes=self._notes,
            gpus=[name for seat in self.seats for names in seat.gpus.values() for name in names],
        )

    def comparison(self, result: Result) -> Comparison | None:
        return self._checks.comparison(result, self._final_outcome) if self._checks else None

    def examined(self, result: Result) -> Result:
        return self._examination.applied(result, self._final_outcome)

    def complete_log(self, first_ranks: Sequence[int]) -> Iterator[bool]:
        return self._files.complete_log(first_ranks, self._notes)

    def _end_processes(self) -> None:
        test, code, ranks = self.test, self._code, self._ranks
        well = not (code or was_cut_off(ranks)) if ranks else code in (test.exit_code, SKIP_CODE)
        if self._stopper:
            self._stopper.join()
        elif not well or self._notes:
            self._context.supervisor.stop(self._tag)
        elif not self._keep_children:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)

    def _runs_on(self, now: float) -> bool:
        if self._foreground and self._foreground.debuggers_status() is not None:
            self._failed_at = self._failed_at or now
            return now - self._failed_at >= _SHORT_GRACE_SECONDS
        # Not across machines, where asking for a file too early can hide it when it comes.
        if not self._ranks or self._files.remote or not is_doomed(self.test, self._ranks):
            return False
        if self._foreground and not self._ranks.has_quitter() and self._ranks.all_started():
            return False  # A rank's exit code is no failure here.
        self._failed_at = self._failed_at or now
        gave_up = not self._launch.aborts_slowly and output.first_line(self._ranks.launcher_output)
        return now - self._failed_at >= (_SHORT_GRACE_SECONDS if gave_up else _GRACE_SECONDS)

    def _explain_and_stop(self) -> None:
        try:
            if not (self._timed_out or self._examination.verdict):
                self._notes = "recipe: stopped, since a rank had failed and the job ran on\n"
                return
            why = (
                f" after {self._timeout:g} s" if self._timed_out else ", since no rank could go on"
            )
            stacks = self._examination.look_at_hang(self._tag, self.pid)
            self._notes = f"recipe: stopped{why}\n{stacks}"
        finally:
            self._context.supervisor.stop(self._tag, [self.pid])

    def _outcome(self, code: int) -> Outcome:
        test = self.test
        if self._ranks:
            outcome = outcome_of_ranks(test, self._ranks, code)
        else:
            outputs = (
                [self._files.log, self._files.errors] if self._files.errors else [self._files.log]
            )
            outcome = Outcome(code, outputs, outputs[:1])
            if self._script:
                outcome = self._script.outcome(outcome)
            elif self._files.events:
                outcome = with_lone_rank(outcome, read_mpi_use(self._files.events))
        if test.framework and not self._foreground:
            return frameworks.with_cases(outcome, test, self._files.parts)
        return outcome

    def _verdict(self, outcome: Outcome, code: int, interrupted: bool) -> Verdict:
        if self.loss:
            return Verdict("not_run", self.loss)
        if self._timed_out:
            return Verdict("timeout", f"still running after {round(self._timeout, 3):g} s")
        if self._examination.verdict:
            return self._examination.verdict
        if interrupted:
            return Verdict("not_run", INTERRUPTED)
        if self._foreground:
            return ending_of(outcome)
        losses = [stream.loss for stream in self._streams]
        if cause := next(filter(None, losses), self._ranks and self._ranks.loss_of_output()):
            return Verdict("failed", f"some of its output was lost: {cause}")
        if self._files.remote and self._ranks and not outcome.outputs:
            said = output.first_line(self._ranks.launcher_output) or f"exit code {code}"
            return Verdict("failed", f"the launcher did not start it: {said}")
        return self._context.judge(self.test, outcome)
