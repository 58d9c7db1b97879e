"""Put stacks, sanitizers' reports and places in the source into the result of a failure."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence

from attrs import evolve

from recipe_build.run.diagnosing import frames, locations, recorded_stacks, sanitizer_reports
from recipe_build.run.diagnosing.frames import Frame
from recipe_build.run.diagnosing.locations import Locator
from recipe_build.run.judging import output
from recipe_build.run.results import Location, Result, named_ranks

# By rank. A test that has no ranks is under None.
Traces = Mapping[int | None, Sequence[Frame]]
_MOST_FRAMES = 32
_MOST_LOCATIONS = 16
_NO_LINES = "(lines need debug information, as with --profile relwithdebinfo)"


def of_hang(traces: Traces, locator: Locator) -> tuple[list[str], list[Location], str]:
    """A line for each place where ranks are, those places, and the whole stacks."""
    summary, places, details = [], [], []
    for ranks, stack in _grouped(traces, frames.describe):
        summary.append(f"{_named(ranks)} {frames.describe(stack)}".strip())
        places += locator.first([frames.own_source(stack)], summary[-1].partition(" at ")[0])
        details.append(summary[-1])
        details += [f"    {f.function}  {locator.shown(f.source) or f.module}" for f in stack]
    return summary, places, "".join(f"{line.rstrip()}\n" for line in details)


def of_crash(
    records: Mapping[int | None, str], code: int, cwd: str, locator: Locator
) -> tuple[list[str], list[Location]]:
    """Each distinct stack, and its place. `records` has the file of each rank that gave `code`."""
    # A death test's stack is in the file too. A shell gives 128 plus the signal.
    causes = [-code] if code < 0 else [recorded_stacks.AT_ABORT, *[code - 128] * (code > 128)]
    written = {rank: recorded_stacks.recorded(path, causes, cwd) for rank, path in records.items()}
    traces = recorded_stacks.symbolized({n: stack for n, stack in written.items() if stack})
    stacks, places = [], []
    for ranks, stack in _grouped(traces, lambda stack: tuple(frames.gist(stack))):
        title = f"stack of {_named(ranks)}:" if ranks else "stack:"
        stacks.append("\n".join([title, *(f"  {line}" for line in _lines(stack, locator))]))
        sources = [frame.source for frame, _ in frames.gist(stack)]
        what = f"{_named(ranks) or 'it'} {'crashed' if code < 0 or code > 128 else 'aborted'}"
        places += locator.first(sources, what)
    return stacks, places


def with_messages(
    result: Result, outputs: Mapping[int | None, Sequence[str]], locator: Locator
) -> Result:
    """What assertions and sanitizers have said. `outputs` has each rank's files."""
    places = []
    for case in (case for case in result.cases if case.status == "failed"):
        what = f"{case.full_name} failed{_on(case.failed_ranks)}"
        places += locator.first(locations.sources_in_message(case.message), what)
    reports = sanitizer_reports.gathered(outputs)
    for report in reports:
        sources = sanitizer_reports.sources_in(report)
        places += locator.first(sources, f"a sanitizer's report{_on(report.ranks)}")
    places += result.locations
    if not places:
        texts = map(output.both_ends, next(iter(outputs.values())))
        sources = (source for text in texts for source in locations.sources_in_output(text))
        places = locator.first(sources, f"a check failed{_on(result.failed_ranks[:1])}")
    return evolve(result, sanitizer_reports=reports, locations=places[:_MOST_LOCATIONS])


def _grouped(
    traces: Traces, key: Callable[[Sequence[Frame]], Hashable]
) -> list[tuple[list[int], Sequence[Frame]]]:
    groups: dict[Hashable, tuple[list[int], Sequence[Frame]]] = {}
    for rank, stack in sorted(traces.items(), key=lambda trace: trace[0] or 0):
        groups.setdefault(key(stack), ([], stack))[0].extend([] if rank is None else [rank])
    return list(groups.values())


def _lines(stack: Sequence[Frame], locator: Locator) -> list[str]:
    kept = frames.gist(stack)[:_MOST_FRAMES]
    width = min(40, max(len(frame.function) for frame, _ in kept))
    lines = []
    for frame, count in kept:
        place = locator.shown(frame.source) or os.path.basename(frame.module)
        lines.append(f"{frame.function:<{width}}  {place}{f' ({count} times)' * (count > 1)}")
    has_lines = any(frame.source for frame, _ in kept)
    return [*map(str.rstrip, lines), *([] if has_lines else [_NO_LINES])]


def _named(ranks: Sequence[int]) -> str:
    return named_ranks(ranks) if ranks else ""


def _on(ranks: Sequence[int]) -> str:
    return f" on {named_ranks(ranks)}" if ranks else ""
