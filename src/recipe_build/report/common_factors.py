"""What the failures have in common that no pass has."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import prod

from attrs import frozen

from recipe_build.report.families import preset_axes
from recipe_build.report.text import in_words, one_line
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test

_MOST_CONDITIONS = 4
_MOST_CANDIDATES = 16
_MOST_ALTERNATIVES = 3


@frozen
class Condition:
    """Holds when one of the axes has one of the values."""

    axes: tuple[str, ...]
    values: tuple[str, ...]

    def holds(self, axes: Mapping[str, str]) -> bool:
        return any(axes.get(axis) in self.values for axis in self.axes)

    @property
    def alternatives(self) -> int:
        return len(self.axes) * len(self.values)

    def __str__(self) -> str:
        return in_words([f"{axis}={in_words(self.values, 'or')}" for axis in self.axes], "or")


@frozen
class CommonFactors:
    subject: str  # With its verb.
    conditions: Sequence[Condition]

    @property
    def axes(self) -> list[str]:
        return [axis for condition in self.conditions for axis in condition.axes]

    def __str__(self) -> str:
        parts = [
            f"({condition})"
            if condition.alternatives > 1 < len(self.conditions)
            else f"{condition}"
            for condition in self.conditions
        ]
        return one_line(f"{self.subject} {in_words(parts)}")


def explanations(results: Sequence[Result]) -> list[CommonFactors]:
    """What the failures share, and what the tests that could not be built share."""
    tests = [result for result in results if not result.test.whole_preset]
    unbuilt = [result.test for result in tests if result.unbuilt]
    built = [result.test for result in tests if result.has_run]
    found = [in_common(results)]
    if conditions := _shared(unbuilt, built):
        found.append(CommonFactors("every test that was not built has", conditions))
    return list(filter(None, found))


def in_common(results: Sequence[Result]) -> CommonFactors | None:
    """Tests that were skipped, flaky or allowed to fail are evidence for neither side."""
    tests = [result for result in results if not result.test.whole_preset]
    failures = [result.test for result in tests if result.fails_the_run]
    conditions = _shared(failures, [result.test for result in tests if result.status == "passed"])
    if not conditions:
        return None
    # Over presets, the line is also given for a single failure.
    subject = "every failure has" if failures[0].preset else f"all {len(failures)} failures have"
    return CommonFactors(subject, conditions)


def _shared(failures: Sequence[Test], passes: Sequence[Test]) -> Sequence[Condition]:
    if not failures or not passes:
        return []
    distinct = list({test.name: test.axes for test in failures}.values())
    return _separating(distinct, [test.axes for test in passes]) or _of_presets(failures, passes)


def _of_presets(failures: Sequence[Test], passes: Sequence[Test]) -> Sequence[Condition]:
    """What the failures' presets share, where the same tests pass without it.

    A fault of one compiler seldom fails all tests, so other tests may pass there.
    """
    if not all(test.preset for test in failures):
        return []
    names = {test.own_name for test in failures}
    elsewhere = [test.axes for test in passes if test.own_name in names]
    return [
        Condition((axis,), (value,))
        for axis in preset_axes([*failures, *passes])
        if (value := failures[0].axes.get(axis)) is not None
        and all(test.axes.get(axis) == value for test in failures)
        and any(axes.get(axis, value) != value for axes in elsewhere)
    ]


def _separating(
    distinct: Sequence[Mapping[str, str]], passes: Sequence[Mapping[str, str]]
) -> Sequence[Condition]:
    """The simplest conditions that every failure meets, and no pass meets all of."""
    if len(distinct) < 2:
        return []
    # Each condition, with one bit set for each pass that meets it.
    passes_meeting = {}
    for condition in sorted(_candidates(distinct), key=_complexity)[:_MOST_CANDIDATES]:
        bits = "".join("01"[condition.holds(axes)] for axes in passes)
        # Passes that merely lack the axis say nothing about its values.
        if any(b == "0" and condition.axes[0] in a for b, a in zip(bits, passes, strict=True)):
            passes_meeting[condition] = int(bits, 2)
    choices = [
        conditions
        for count in range(1, _MOST_CONDITIONS + 1)
        for conditions in combinations(passes_meeting, count)
        # Any few failures can be told from the rest by listing them: that explains nothing.
        if 2 * prod(condition.alternatives for condition in conditions) <= len(distinct)
    ]
    for conditions in sorted(choices, key=lambda choice: prod(c.alternatives for c in choice)):
        remaining = -1
        for condition in conditions:
            remaining &= passes_meeting[condition]
        if not remaining:
            order = list(distinct[0])
            return sorted(conditions, key=lambda c: order.index(c.axes[0]))
    return []


def _candidates(failures: Sequence[Mapping[str, str]]) -> Iterator[Condition]:
    shared = [axis for axis in failures[0] if all(axis in axes for axes in failures)]
    values = {axis: tuple(dict.fromkeys(axes[axis] for axes in failures)) for axis in shared}
    for axis in shared:
        if len(values[axis]) <= _MOST_ALTERNATIVES:
            yield Condition((axis,), values[axis])
    # A broken device fails both as the sender and as the receiver.
    for pair in combinations([axis for axis in shared if len(values[axis]) > 1], 2):
        for value in dict.fromkeys(failures[0][axis] for axis in pair):
            condition = Condition(pair, (value,))
            if all(map(condition.holds, failures)):
                yield condition


def _complexity(condition: Condition) -> tuple[int, int]:
    return condition.alternatives, len(str(condition))
