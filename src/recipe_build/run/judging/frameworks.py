"""Have gtest, Catch2 and doctest write one report for each rank, and merge the reports."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from attrs import evolve

from recipe_build.base.files import holds_bytes
from recipe_build.run.choosing.cases import CATCH2_VERSION_2
from recipe_build.run.judging import doctest, output
from recipe_build.run.judging.verdict import Outcome
from recipe_build.run.results import Case, named_ranks
from recipe_build.state.manifest import Test

_SEED = str(os.getpid() % 99_999 + 1)  # The same on every rank, or a shuffled order deadlocks.
_LONGEST_MESSAGE = 4000
_FILTER_VARIABLES = {  # Each with the value that leaves no case out.
    "GTEST_FILTER": "*",
    "GTEST_FLAGFILE": "",
    "GTEST_TOTAL_SHARDS": "1",
    "TESTBRIDGE_TEST_ONLY": "*",
    "TEST_TOTAL_SHARDS": "1",
}
_NAMES = {"gtest": "GoogleTest", "catch2": "Catch2", "doctest": "doctest"}
# Catch2 2 can't write a report beside its usual output, so that is read instead.
_SUMMARY = r"^(\x1b\[[\d;]*m)*(All tests passed|test cases: |No tests ran)"
_NONE_RAN = r"^(\x1b\[[\d;]*m)*No tests ran"
_SOME_FAILED = r"^test cases: .*\d failed(?! as expected)"
_OUTSIDE_ANY_CASE = "a check outside the cases"
_UNREPORTED = "a check that the report leaves out"
# Failures that a framework prints and leaves out of its report. For GoogleTest: in a suite's set-up
# or tear-down, in an earlier repeat, or after the run. For Catch2: a pass of `[!shouldfail]`.
_FAILED_SUITE = re.compile(r"FAILED  \] (?:\x1b\[m)?(\S+): (SetUpTestSuite or TearDownTestSuite)")
_PRINTED_FAILURES = {
    "gtest": [r"\.\w+:\d+: Failure$", r"unknown file: Failure$", r"FAILED  \] .*listed below:$"],
    "catch2": [_SOME_FAILED],
    "doctest": [doctest.SOME_FAILED],
}
_SUMMARIES = {
    "catch2": (_SUMMARY, _NONE_RAN, _SOME_FAILED),
    "doctest": (doctest.SUMMARY, doctest.NONE_RAN, doctest.SOME_FAILED),
}


def settings(test: Test, folder: str, rank: str) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that make one rank report into `folder`."""
    report = os.path.join(folder, f"{rank}.xml")
    env = {"TEST_PREMATURE_EXIT_FILE": os.path.join(folder, f"{rank}.running")}
    if test.framework == "gtest":
        seed = os.environ.get("GTEST_RANDOM_SEED", _SEED)
        return [], env | {"GTEST_OUTPUT": f"xml:{report}", "GTEST_RANDOM_SEED": seed}
    if test.framework == "doctest":
        stream = doctest_stream(folder, rank)
        return ([] if _has_flag(test, *doctest.OWN_FLAGS) else doctest.arguments(stream)), {}
    arguments = [] if _has_flag(test, "--order") else ["--order", "decl"]
    if not _has_flag(test, "--rng-seed"):
        arguments += ["--rng-seed", _SEED]
    if not _has_flag(test, "-r", "--reporter"):
        arguments += ["--reporter", "console"]
    if not _is_catch2_version_2(test.command[0]):
        arguments += ["--reporter", f"junit::out={report}"]
    return arguments, env


def doctest_stream(folder: str, rank: int | str) -> str:
    """Where a rank's usual output goes too, until it has ended."""
    return os.path.join(folder, f"{rank}.doctest")


def is_filtered(test: Test, inherited: Mapping[str, str]) -> bool:
    """Whether the caller's variables may keep some of its cases from running."""
    return any(
        inherited.get(name, harmless) != harmless and name not in test.env
        for name, harmless in _FILTER_VARIABLES.items()
    )


def with_cases(outcome: Outcome, test: Test, folder: str) -> Outcome:
    """Add what the reports in `folder` say. Without one, exit code 0 is not believed.

    Some ranks may have none: many a `main` silences all but the first.
    """
    if test.framework == "catch2" and _is_catch2_version_2(test.command[0]):
        return _with_summary(outcome, test)
    reports: dict[int, list[Case]] = {}
    early = []
    for rank in range(test.ranks or 1):
        cut_off = os.path.exists(os.path.join(folder, f"{rank}.running"))
        try:
            reports[rank] = _report(test, outcome, folder, rank)
        except ElementTree.ParseError:
            cut_off = True
        except OSError:
            pass
        early += [rank] * cut_off
    if test.framework == "doctest" and _left_no_report(reports, early, outcome):
        return _with_summary(outcome, test)
    if test.framework == "catch2" and reports and not (early or any(reports.values())):
        return _with_summary(outcome, test)  # Its report leaves out cases that assert nothing.
    _add_printed_failures(reports, outcome, test)
    outcome = evolve(outcome, cases=_merged(reports, bool(test.ranks)) if reports else None)
    if outcome.exit_code or outcome.unfinished:
        return outcome
    if early:
        who, ranks = (named_ranks(early), early) if test.ranks else ("it", [])
        reason = f"{who} exited in the middle of a case"
        return evolve(outcome, unfinished=reason, failed_ranks=ranks)
    return outcome if reports else evolve(outcome, unfinished=_no_report(test))


def _report(test: Test, outcome: Outcome, folder: str, rank: int) -> list[Case]:
    files = os.path.join(folder, str(rank))
    if test.framework != "doctest":
        return list(_cases(f"{files}.xml"))
    stdout = f"{files}.out" if test.ranks or not outcome.stdouts else outcome.stdouts[0]
    doctest.separate(doctest_stream(folder, rank), stdout, f"{files}.xml")
    return doctest.corrected(list(_cases(f"{files}.xml")), stdout)


def _left_no_report(
    reports: Mapping[int, Sequence[Case]], early: Sequence[int], outcome: Outcome
) -> bool:
    """Whether `main` chose doctest's reporters itself, as its extension for MPI has it do."""
    return not reports and bool(not early or output.search([doctest.SUMMARY], outcome.stdouts))


def _add_printed_failures(reports: dict[int, list[Case]], outcome: Outcome, test: Test) -> None:
    reported = any(case.status == "failed" for cases in reports.values() for case in cases)
    for rank, path in enumerate(outcome.stdouts):
        suites = dict.fromkeys((m[1], m[2]) for m in output.matches(_FAILED_SUITE, path))
        cases = [Case(suite, name, "failed") for suite, name in suites]
        if not (cases or reported) and os.path.exists(path):
            lines = list(output.search(_PRINTED_FAILURES[test.framework or ""], [path]).values())
            cases = [Case("", _UNREPORTED, "failed", message=line) for line in lines[:1]]
        if cases:
            reports.setdefault(rank, []).extend(cases)


def _has_flag(test: Test, *flags: str) -> bool:
    return any(word.partition("=")[0].partition(":")[0] in flags for word in test.command)


def _no_report(test: Test) -> str:
    diverted = "GTEST_OUTPUT" in test.env or _has_flag(test, "--gtest_output")
    return (
        f"it wrote no {_NAMES[test.framework or '']} report"
        + " where recipe asked, since it names a file of its own" * diverted
        + "; without `framework`, its exit code alone decides"
    )


def _with_summary(outcome: Outcome, test: Test) -> Outcome:
    if outcome.exit_code or outcome.unfinished:
        return outcome
    summary, none_ran, some_failed = patterns = _SUMMARIES[test.framework or ""]
    found = output.search(patterns, filter(os.path.exists, outcome.outputs))
    if some_failed in found:
        return evolve(outcome, unfinished=f"it exited with code 0 after {found[some_failed]}")
    if summary not in found:
        return evolve(outcome, unfinished=_no_report(test))
    return evolve(outcome, cases=[]) if none_ran in found else outcome


def _merged(reports: dict[int, list[Case]], has_ranks: bool) -> list[Case]:
    """A case fails if it does on any rank, and is skipped if it is on all."""
    seen: dict[tuple[str, str], list[tuple[int, Case]]] = {}
    for rank, cases in reports.items():
        for case in cases:
            seen.setdefault((case.suite, case.name), []).append((rank, case))
    merged = []
    for runs in seen.values():
        failed = [(rank, case) for rank, case in runs if case.status == "failed"]
        passed = [(rank, case) for rank, case in runs if case.status == "passed"]
        ranks = sorted({rank for rank, _ in failed}) if has_ranks else []
        seconds = max(case.seconds for _, case in runs)
        merged.append(evolve((failed or passed or runs)[0][1], seconds=seconds, failed_ranks=ranks))
    return merged


def _cases(path: str) -> Iterator[Case]:
    with open(path, encoding="utf-8", errors="replace") as file:  # gtest copies in any bytes.
        for _, element in ElementTree.iterparse(file):
            if element.tag == "testcase":
                yield _case(element)
            if element.tag in ("testcase", "system-out", "system-err"):
                element.clear()


def _case(element: ElementTree.Element) -> Case:
    case = Case(element.get("classname", ""), element.get("name") or _OUTSIDE_ANY_CASE, "passed")
    with contextlib.suppress(ValueError):
        case = evolve(case, seconds=float(element.get("time", 0)))
    problems = [child for child in element if child.tag in ("failure", "error")]
    skips = element.findall("skipped")
    # Catch2 marks a case that is allowed to fail as both skipped and failed.
    if problems and not any("mayfail" in skip.get("message", "") for skip in skips):
        return evolve(case, status="failed", message=_message(problems))
    only_listed = "time" not in element.attrib
    if skips or only_listed or element.get("status") == "notrun":
        return evolve(case, status="skipped", message=_message(skips))
    return case


def _message(elements: Sequence[ElementTree.Element]) -> str:
    texts = [(element.text or element.get("message", "")).strip() for element in elements]
    return "\n".join(texts)[:_LONGEST_MESSAGE]


@functools.cache
def _is_catch2_version_2(program: str) -> bool:
    """Version 2 takes one reporter only."""
    return holds_bytes(program, CATCH2_VERSION_2)
