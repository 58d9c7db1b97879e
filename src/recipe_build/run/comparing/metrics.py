"""Read a test's metrics from what it printed or wrote, and check those that it must meet."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal

from recipe_build.run.judging import numbers, output
from recipe_build.state.manifest import Metric

_MOST_WHOLE_DIGITS = 20  # A count stays exact, where a float would round it.


class MetricError(Exception):
    """Why a metric has no value."""


def measure(metric: Metric, paths: Sequence[str]) -> float:
    """From the first of the files that has a match."""
    for path in paths:
        if match := output.last_match(metric.regex, path):
            return _number((match[1] or "").strip().encode())
    raise MetricError(f"has no value: {metric.file or 'output'} does not match `{metric.regex}`")


def _number(text: bytes) -> float:
    shown = output.excerpt(text, 0)
    if not numbers.NUMBER.fullmatch(text):
        raise MetricError(f"is {shown}, which is not a number")
    value = numbers.value_of(text)
    if not math.isfinite(value):
        raise MetricError(f"is {shown}, which is not finite")
    is_whole = text.lstrip(b"+-").isdigit() and len(text) <= _MOST_WHOLE_DIGITS
    return int(value) if is_whole else float(value)


def unexpected(metric: Metric, value: float) -> str | None:
    if metric.expect is None:
        return None
    got, wanted = Decimal(str(value)), Decimal(str(metric.expect))
    if numbers.Tolerance(metric.tolerance or 0, metric.abs_tolerance or 0).allows(got, wanted):
        return None
    return f"is {value}, not {metric.expect}: they differ{numbers.by_how_much(got, wanted)}"
