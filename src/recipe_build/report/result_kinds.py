"""How a result is named, marked and counted, the same in every report."""

from collections import Counter
from collections.abc import Sequence

from attrs import frozen

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.report.text import clipped, harmless, one_line
from recipe_build.run.results import Result, named_ranks

_MOST_CASES = 5
_MOST_MESSAGE_LINES = 8
_MOST_STACKS = 16
_MOST_FRAMES = 20
_MOST_REPORTS, _MOST_REPORT_LINES = 3, 32
_MOST_LOCATIONS = 6


@frozen
class ResultKind:
    """Finer than a status: it tells apart what a reader would act on differently."""

    name: str
    mark: str
    ascii_mark: str
    colour: str


FAILED = ResultKind("failed", "✗", "X", "red")
TIMEOUT = ResultKind("timeout", "T", "T", "red")
UNBUILT = ResultKind("not built", "B", "B", "magenta")
ALLOWED = ResultKind("allowed to fail", "!", "!", "yellow")
FLAKY = ResultKind("flaky", "~", "~", "yellow")
PASSED = ResultKind("passed", "✓", "+", "green")
NOT_RUN = ResultKind("not run", "?", "?", "dim")
SKIPPED = ResultKind("skipped", "○", "-", "dim")
BY_URGENCY = (FAILED, TIMEOUT, UNBUILT, ALLOWED, FLAKY, NOT_RUN, PASSED, SKIPPED)

_BY_STATUS = {
    "passed": PASSED,
    "failed": FAILED,
    "timeout": TIMEOUT,
    "skipped": SKIPPED,
    "flaky": FLAKY,
    "not_run": NOT_RUN,
}


def kind_of(result: Result) -> ResultKind:
    if result.test.allow_failure and result.failed:
        return ALLOWED
    if result.unbuilt:
        return UNBUILT
    return _BY_STATUS[result.status]


def tally(counts: Counter[ResultKind]) -> list[tuple[ResultKind, int]]:
    """The counts worth saying: always passed and failed, of which timeouts are a part."""
    rest = [(kind, counts[kind]) for kind in (FLAKY, ALLOWED, SKIPPED, UNBUILT, NOT_RUN)]
    always = [(PASSED, counts[PASSED]), (FAILED, counts[FAILED] + counts[TIMEOUT])]
    return always + [(kind, count) for kind, count in rest if count]


def headline(result: Result) -> str:
    """The reason on one line, with the failing ranks unless it names them already."""
    reason = clipped(one_line(result.reason or ""), 500)
    if result.failed_ranks and not result.reason_names.ranks and result.sources is None:
        return ": ".join(filter(None, [named_ranks(result.failed_ranks), reason]))
    return reason


def findings(result: Result) -> list[str]:
    """What is known of a failure besides its headline and log, as a bounded number of lines."""
    lines = []
    named = result.reason_names.ranks  # A file doesn't say which they are.
    if (named or result.sources) and set(result.failed_ranks) - set(named):
        lines.append(f"failed on {named_ranks(result.failed_ranks)}")
    if result.attempts > 1:
        lines.append(f"tried {result.attempts} times")
    # A failed case may be why the ranks wait. Before a timeout it is more likely an aside.
    lines += _ranks_places(result) if result.status == "timeout" else []
    cases = [case for case in result.cases if case.status == "failed"]
    for case in cases[:_MOST_CASES]:
        name = clipped(one_line(case.full_name), 300)
        where = f" on {named_ranks(case.failed_ranks)}" if case.failed_ranks else ""
        if lines or cases[1:] or case != result.reason_names.case:
            lines.append(f"{name} failed{where}")
        lines += [f"  {line}" for line in _first_lines(case.message)]
    if len(cases) > _MOST_CASES:
        lines.append(f"and {counted(len(cases) - _MOST_CASES, 'more failed case')}")
    lines += _ranks_places(result) if result.status != "timeout" else []
    return lines + _sanitizer_reports(result)


def _ranks_places(result: Result) -> list[str]:
    lines = []
    for texts, name in [(result.stacks, "more stack"), (result.waits, "more wait")]:
        lines += [
            line for text in texts[:_MOST_STACKS] for line in _first_lines(text, _MOST_FRAMES)
        ]
        if len(texts) > _MOST_STACKS:
            lines.append(f"and {counted(len(texts) - _MOST_STACKS, name)}")
    return lines


def _sanitizer_reports(result: Result) -> list[str]:
    lines, reports = [], result.sanitizer_reports
    for report in reports[:_MOST_REPORTS]:
        lines.append(f"report of {named_ranks(report.ranks) if report.ranks else 'a sanitizer'}:")
        lines += [f"  {line}" for line in _first_lines(report.text, _MOST_REPORT_LINES)]
    if len(reports) > _MOST_REPORTS:
        lines.append(f"and {counted(len(reports) - _MOST_REPORTS, 'more report')} in the log")
    return lines


def located(result: Result) -> list[str]:
    """The lines of source to look at, each as an editor reads it."""
    places = result.locations[:_MOST_LOCATIONS]
    return [one_line(f"{shown_path(each.file)}:{each.line}: {each.message}") for each in places]


def whereabouts(result: Result) -> str:
    """`failed in gpu.json; passed in cpu.json (3 times)`, for a merged result."""
    counts = Counter((source.status, source.file) for source in result.sources or ())
    files: dict[ResultKind, list[str]] = {}
    for (status, file), count in counts.items():
        files.setdefault(_BY_STATUS[status], []).append(file + f" ({count} times)" * (count > 1))
    parts = [f"{kind.name} in {', '.join(files[kind])}" for kind in BY_URGENCY if kind in files]
    return clipped(one_line("; ".join(parts)), 500)


def shortfall(missing: Sequence[Result]) -> str:
    """What `--require-all` holds against these."""
    texts = {"compared nowhere" if r.compared is False else "ran nowhere" for r in missing}
    return " or ".join(sorted(texts, reverse=True))


def node_notes(results: Sequence[Result]) -> list[str]:
    """What readers must know before they trust a pass on several nodes."""
    counts = Counter(result.nodes for result in results if result.status != "not_run")
    endings = {
        "real": "ran on real nodes",
        "simulated": "ran on nodes simulated on this machine",
        "unavailable": "asked for several nodes, which were not to be had: the launcher can't "
        "simulate them (--hostfile gives real ones)",
    }
    return [f"{counted(n, 'test')} {endings[nodes]}" for nodes, n in counts.items() if nodes]


def _first_lines(text: str, most: int = _MOST_MESSAGE_LINES) -> list[str]:
    lines = [clipped(line, 300) for line in harmless(text[:10_000]).split("\n") if line.strip()]
    return lines if len(lines) <= most else [*lines[:most], "..."]
