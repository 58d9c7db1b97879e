"""Where a command's time went: in two lines for the summary, and as a trace."""

from __future__ import annotations

import heapq
import json
from collections.abc import Iterator, Sequence

from recipe_build.base.files import write_output
from recipe_build.base.spans import TimeSpan, covered
from recipe_build.report.text import duration, one_line
from recipe_build.run.results import Result, Run

_SLOWEST = 3
_TRACKS = {"generate": "recipe", "build": "recipe", "step": "build", "test": "tests"}
_NOTABLE_SECONDS = 0.05


def _tests(run: Run) -> list[tuple[TimeSpan, Result]]:
    origin = run.started_at or 0.0
    return [
        (TimeSpan("test", r.test.name, origin + r.started, origin + r.started + r.seconds), r)
        for r in run.results
        if r.log
    ]


def time_lines(run: Run) -> list[str]:
    """Waiting is the rest: for a lock, a batch system, the check of a launcher, or recipe."""
    if not run.spans or run.started_at is None:
        return []
    tests = [span for span, _ in _tests(run)]
    generating = covered(span for span in run.spans if span.activity == "generate")
    building = [span for span in run.spans if span.activity != "generate"]
    both = covered(building) + covered(tests) - covered([*building, *tests])
    whole = run.started_at + run.seconds - min(span.start for span in run.spans)
    parts = [
        f"generate {duration(generating)}",
        f"build {duration(covered(building))}",
        f"tests {duration(covered(tests))}"
        + f" ({duration(both)} during the build)" * (both >= _NOTABLE_SECONDS),
        f"waiting {duration(max(0.0, whole - covered([*run.spans, *tests])))}",
    ]
    longest: dict[str, float] = {}
    for span in tests:
        longest[span.name] = max(longest.get(span.name, 0.0), span.end - span.start)
    slowest = heapq.nlargest(_SLOWEST, longest, key=longest.__getitem__)
    named = ", ".join(f"{one_line(name)} {duration(longest[name])}" for name in slowest)
    return [f"time: {', '.join(parts)}", *[f"slowest: {named}"] * (len(longest) > 1)]


def write_trace(run: Run, path: str) -> None:
    """In Chrome's Trace Event Format."""
    details: list[tuple[TimeSpan, dict[str, object]]] = [(span, {}) for span in run.spans]
    for span, result in _tests(run):
        facts = {"status": result.status, "attempts": result.attempts, "gpus": list(result.gpus)}
        details.append((span, {**facts, "ranks": result.test.ranks, "axes": result.test.axes}))
    details.sort(key=lambda each: each[0].start)
    origin = details[0][0].start if details else 0.0
    events: list[dict[str, object]] = []
    for process, track in enumerate(dict.fromkeys(_TRACKS.values()), 1):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": track}})
        own = [each for each in details if _TRACKS[each[0].activity] == track]
        for (span, arguments), row in zip(own, _rows([span for span, _ in own]), strict=True):
            start, end = (round((each - origin) * 1e6) for each in (span.start, span.end))
            event = {"ph": "X", "name": span.name, "cat": span.activity, "args": arguments}
            place = {"pid": process, "tid": process * 1_000_000 + row}
            events.append({**event, **place, "ts": start, "dur": end - start})
    lines = ",\n".join(map(json.dumps, events))
    write_output(path, f'{{"displayTimeUnit": "ms", "traceEvents": [\n{lines}\n]}}\n')


def _rows(spans: Sequence[TimeSpan]) -> Iterator[int]:
    """For spans in the order of their starts, the first row in which each overlaps no other."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for span in spans:
        while busy and busy[0][0] <= span.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        row = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (span.end, row))
        yield row
