"""What the terminal shows after a run: failures, skips, the grid and the totals."""

from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from attrs import evolve
from rich.cells import cell_len

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.report import logs
from recipe_build.report.common_factors import explanations
from recipe_build.report.grid_choice import Layout
from recipe_build.report.result_kinds import (
    ALLOWED,
    FLAKY,
    NOT_RUN,
    SKIPPED,
    UNBUILT,
    ResultKind,
    findings,
    headline,
    kind_of,
    located,
    node_notes,
    shortfall,
    whereabouts,
)
from recipe_build.report.terminal.console import Console
from recipe_build.report.terminal.grid import grid_lines
from recipe_build.report.terminal.styled import Styled, flowed
from recipe_build.report.terminal.values import baseline_lines, update_lines
from recipe_build.report.text import duration, one_line
from recipe_build.report.time_spent import time_lines
from recipe_build.run.results import Result, Run

_FAILURES_WITH_LOGS = 10
_MOST_FAILURES = 50
_MOST_REASONS = 10
_LONG_WAIT_SECONDS = 3
_MISSING = evolve(SKIPPED, name="ran nowhere", colour="red")
_NEVER_COMPARED = evolve(_MISSING, name="compared nowhere")
_ALONE = evolve(FLAKY, name="passed alone")


def print_summary(
    run: Run,
    stream: TextIO,
    verbose: bool = False,
    layout: Layout | None = None,
    metric: str | None = None,
) -> None:
    """What matters most comes last, where it stays on the screen."""
    console = Console(stream)
    counts = Counter(map(kind_of, run.results))
    common = explanations(run.results)
    missing = [result for result in run.results if run.is_missing(result)]
    others = [result for result in run.results if not run.is_missing(result)]
    sections = _failures(run.results, console, verbose)
    sections.append(
        [
            line
            for kind in (SKIPPED, NOT_RUN, ALLOWED, FLAKY, UNBUILT)
            if counts[kind]
            for line in _by_reason(
                kind, [r for r in others if kind_of(r) is kind], console, verbose
            )
        ]
    )
    for kind, is_alone in ((_MISSING, False), (_NEVER_COMPARED, True)):
        of_kind = [result for result in missing if (result.compared is False) == is_alone]
        sections.append(_by_reason(kind, of_kind, console, verbose=True))
    alone = [result for result in others if result.compared is False and not result.failed]
    sections.append(_by_reason(_ALONE, alone, console, verbose))
    sections += [update_lines(run.results, console), baseline_lines(run.results, console)]
    blamed = [axis for factors in common for axis in factors.axes]
    sections.append(grid_lines(run.results, console, blamed, layout, metric))
    closing = [console.paint(line, "dim") for line in time_lines(run)]
    closing += node_notes(run.results)
    closing += [console.paint(str(factors), "bold", "red") for factors in common]
    if missing:
        text = f"--require-all: {counted(len(missing), 'test')} {shortfall(missing)}"
        closing.append(console.paint(text, "bold", "red"))
    if run.lacks_launcher:
        closing.append(console.paint("no MPI test ran, for lack of a launcher", "bold", "red"))
    if run.gpu_wait >= max(_LONG_WAIT_SECONDS, run.seconds / 4):
        waited = f"tests waited {duration(run.gpu_wait)} for a GPU while cores were idle"
        closing.append(f"{waited}; `--share-gpus 4` would let four share each")
    if run.interrupted:
        closing.append(console.paint("interrupted", "bold", "yellow"))
    sections.append([*closing, f"{console.counts(counts)} in {duration(run.seconds)}"])
    console.print(*(line for section in sections if section for line in ["", *section]))


def _failures(results: Sequence[Result], console: Console, verbose: bool) -> list[list[str]]:
    failures = [result for result in results if result.fails_the_run]
    # One fault often fails a whole row of the matrix, and mustn't take all the room for logs.
    seen: Counter[str | None] = Counter()
    repetition = []
    for result in failures:
        repetition.append(seen[result.reason])
        seen[result.reason] += 1
    novel = sorted(range(len(failures)), key=repetition.__getitem__)
    with_logs = set(novel[:_FAILURES_WITH_LOGS])
    listed = sorted(novel if verbose else novel[:_MOST_FAILURES])
    sections = [_failure(failures[n], console, n in with_logs) for n in listed]
    if rest := len(failures) - len(listed):
        sections.append([f"and {counted(rest, 'more failure')}: -v, --html and --json show all"])
    return sections


def _failure(result: Result, console: Console, in_full: bool) -> list[str]:
    paint = console.paint
    title = paint(kind_of(result).name.upper(), "bold", "red")
    name = paint(one_line(result.test.name), "bold")
    lines = [f"{title} {name} {paint(f'({duration(result.seconds)})', 'dim')}"]
    if reason := headline(result):
        lines.append("  " + paint(reason, "red"))
    if in_full:
        lines += ["  " + line for line in findings(result)]
        if excerpt := logs.excerpt(result, logs.BRIEF_BYTES, logs.BRIEF_LINES):
            lines.append(console.quoted(excerpt))
    if result.sources:
        lines.append("  " + paint(whereabouts(result), "dim"))
    lines += [f"  {paint('at:', 'dim')}    {place}" for place in located(result)]
    if result.log:
        lines.append(f"  {paint('log:', 'dim')}   {one_line(shown_path(result.log))}")
    if result.rerun:
        lines.append(f"  {paint('rerun:', 'dim')} {paint(one_line(result.rerun), 'cyan')}")
    if result.debug:
        lines.append(f"  {paint('debug:', 'dim')} {paint(one_line(result.debug), 'cyan')}")
    return lines


def _by_reason(
    kind: ResultKind, results: Sequence[Result], console: Console, verbose: bool
) -> list[str]:
    groups: dict[str, list[str]] = {}
    for result in results:
        is_obvious = kind is UNBUILT and not result.test.whole_preset
        groups.setdefault("" if is_obvious else headline(result), []).append(result.test.name)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))
    shown = largest if verbose else largest[:_MOST_REASONS]
    lines = []
    for reason, names in shown:
        title = console.paint(f"{len(names)} {kind.name}", "bold", kind.colour)
        lines.append(f"{title}: {reason}" if reason else title)
        lines += [console.paint(line, "dim") for line in _names(names, console, verbose)]
    if rest := largest[len(shown) :]:
        count = sum(len(names) for _, names in rest)
        lines.append(f"{count} more {kind.name}, for {counted(len(rest), 'other reason')}")
    return lines


def _names(names: Sequence[str], console: Console, verbose: bool) -> list[str]:
    """All the names when `verbose`; else those that fit a line."""
    names = list(dict.fromkeys(names))
    if verbose:
        words = [*(console.label(name) + "," for name in names[:-1]), console.label(names[-1])]
        items = [Styled(word, cell_len(word)) for word in words]
        return ["  " + line for line in flowed(items, console.width - 2, 1)]
    labels = [console.label(name) for name in names[: console.width // 3]]
    while True:
        rest = len(names) - len(labels)
        line = "  " + ", ".join(labels) + (f" and {rest} more" if rest else "")
        if len(line) <= console.width or len(labels) == 1:
            return [line]
        labels.pop()
