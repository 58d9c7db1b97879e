"""Decide whether a test that ran to its end has passed, and if not, say why and on which rank."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence

from attrs import Factory, evolve, frozen

from recipe_build.base.diagnostics import counted
from recipe_build.run.judging import output, sanitizers
from recipe_build.run.results import Case, Named, Status, named_ranks
from recipe_build.state.manifest import NO_OFFLOAD_CODE, Test

SKIP_CODE = 77
_CATCH2_SKIP_CODE = 4
_NO_OFFLOAD = "its offload runtime finds no GPU, so its kernels would run on the host"


@frozen
class Outcome:
    """What a test did. Files hold its own output, untagged, in the order of the ranks."""

    exit_code: int  # Of the rank that failed first, or else of the process. Negative for a signal.
    outputs: Sequence[str]
    stdouts: Sequence[str]  # Free of stderr only if the test compares it.
    exit_ranks: Sequence[int] = ()  # The ranks that ended with `exit_code`, unless that is 0.
    failed_ranks: Sequence[int] = ()  # Those, and then any others that failed by themselves.
    aborted: bool = False  # Whether `exit_ranks` called MPI_Abort.
    unfinished: str | None = None  # Why the exit code is not to be believed.
    cases: Sequence[Case] | None = None
    launcher_output: str | None = None  # Unless it is among `outputs`.
    outputs_of_passing_ranks: Sequence[str] = ()  # If others gave another code than 0.


@frozen
class Verdict:
    status: Status
    reason: str | None = None
    failed_ranks: Sequence[int] = ()
    reason_names: Named = Factory(Named)


Judge = Callable[[Test, Outcome], Verdict]


def judge(test: Test, outcome: Outcome) -> Verdict:
    """The rules of a recipe's `test`: all of its conditions must hold."""
    verdict = _by_attributes(test, outcome)
    # Whatever the exit code: a test may expect a failure, and a script may drop one.
    report = sanitizers.first_report(outcome.outputs) if test.sanitizers else None
    if report is None:
        return verdict
    if verdict.status == "failed":
        return evolve(verdict, reason=f"{verdict.reason}; {report}")
    return Verdict("failed", report)


def _by_attributes(test: Test, outcome: Outcome) -> Verdict:
    code, cases = outcome.exit_code, outcome.cases
    if test.offload_checks and code == NO_OFFLOAD_CODE:
        return Verdict("failed", _NO_OFFLOAD, outcome.failed_ranks)
    # A shell gives 139 for SIGSEGV, and that is how a recipe can expect it.
    as_expected = test.exit_code in (code, 128 - code if code < 0 else code)
    if cases and test.exit_code == 0 and (failed := [c for c in cases if c.status == "failed"]):
        return failed_cases(failed, outcome)
    if outcome.unfinished:
        return unfinished(outcome)
    all_skipped = cases is not None and all(case.status == "skipped" for case in cases)
    if code == SKIP_CODE and not as_expected:
        # The ranks that didn't skip may have found a fault.
        only_refusals = Test(test.name, fail_regex=test.fail_regex)
        if reason := _wrong_output(only_refusals, outcome.outputs_of_passing_ranks):
            return Verdict("failed", reason)
        said = output.last_line(outcome.outputs[0]) if outcome.outputs else ""
        return Verdict("skipped", f"exit code {SKIP_CODE}" + (f": {said}" if said else ""))
    if not as_expected and not (cases and all_skipped and code == _CATCH2_SKIP_CODE):
        wanted = f", not {test.exit_code}" if test.exit_code else ""
        return failed_exit(outcome, wanted)
    if all_skipped and test.exit_code == 0:
        return Verdict("skipped", "all of its cases were skipped" if cases else "it has no cases")
    reason = _wrong_output(test, outcome.outputs)
    return Verdict("failed" if reason else "passed", reason)


def unfinished(outcome: Outcome) -> Verdict:
    return Verdict("failed", outcome.unfinished, outcome.failed_ranks, Named(outcome.failed_ranks))


def failed_exit(outcome: Outcome, remark: str = "") -> Verdict:
    reason = describe_exit(outcome) + remark
    return Verdict("failed", reason, outcome.failed_ranks, Named(outcome.exit_ranks))


def describe_exit(outcome: Outcome) -> str:
    """`exit code 3`, or `rank 2 was killed by SIGSEGV (segmentation fault)`."""
    code, ranks = outcome.exit_code, outcome.exit_ranks
    if outcome.aborted:
        return f"{named_ranks(ranks)} aborted the job with code {code}"
    if code >= 0:
        return f"{named_ranks(ranks)} exited with code {code}" if ranks else f"exit code {code}"
    try:
        cause = f"{signal.Signals(-code).name} ({(signal.strsignal(-code) or '').lower()})"
    except ValueError:
        cause = f"signal {-code}"
    who = f"{named_ranks(ranks)} {'were' if len(ranks) > 1 else 'was'} " if ranks else ""
    return f"{who}killed by {cause}"


def failed_cases(failed: Sequence[Case], outcome: Outcome) -> Verdict:
    ranks = sorted({rank for case in failed for rank in case.failed_ranks})
    first = failed[0].full_name
    reason = first + (f" and {counted(len(failed) - 1, 'other case')}" if failed[1:] else "")
    reason += f" failed on {named_ranks(ranks)}" if ranks else " failed"
    if outcome.exit_code < 0:
        reason = f"{describe_exit(outcome)}; {reason}"
        ranks = list(dict.fromkeys([*outcome.exit_ranks, *ranks]))
    return Verdict("failed", reason, ranks, Named(ranks, failed[0]))


def _wrong_output(test: Test, outputs: Sequence[str]) -> str | None:
    try:
        return _mismatch(test, outputs)
    except output.READING_ERRORS as error:
        return output.trouble(error)


def _mismatch(test: Test, outputs: Sequence[str]) -> str | None:
    if test.pass_regex or test.fail_regex:
        found = output.search([*test.fail_regex, *test.pass_regex], outputs)
        for pattern in test.fail_regex:
            if pattern in found:
                return f"output matches fail_regex `{pattern}`: {found[pattern]}"
        for pattern in test.pass_regex:
            if pattern not in found:
                return f"output does not match pass_regex `{pattern}`"
    return None
