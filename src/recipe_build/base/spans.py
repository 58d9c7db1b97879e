"""Stretches of time that a command spent on something, for its summary and its trace."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Activity = Literal["generate", "build", "step", "test"]  # A step is one command of a build.


class TimeSpan(NamedTuple):
    activity: Activity
    name: str
    start: float  # Unix times.
    end: float


def covered(spans: Iterable[TimeSpan]) -> float:
    """The seconds in which at least one of them was going on."""
    total = reached = 0.0
    for span in sorted(spans, key=lambda span: span.start):
        total += max(0.0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return total
