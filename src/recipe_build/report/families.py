"""Sorting tests into the families that each get a grid, and finding the axes worth showing."""

from collections.abc import Collection, Iterable, Sequence

from attrs import frozen

from recipe_build.report.grid_choice import PRESET, TEST, Layout, value_of
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


@frozen
class Family:
    """Tests with the same axes, or all tests of a run over presets, whatever axes they have."""

    results: Sequence[Result]
    axes: Sequence[str]  # Those that vary, and that no other one determines.
    fixed: dict[str, str]  # Those with one value.
    preset_axes: Sequence[str] = ()  # The first of `axes`, which tell the presets apart.
    layout: Layout | None = None  # If the reader chose one.

    def values(self, axis: str) -> list[str]:
        """In the recipe's order. Shards shuffle that, so numbers at least are sorted."""
        found = dict.fromkeys(value_of(result.test, axis) for result in self.results)
        values = [value for value in found if value is not None]
        if all(value.isascii() and value.isdecimal() for value in values):
            values.sort(key=lambda value: (len(value), value))
        return values


def families(results: Sequence[Result], chosen: Layout | None = None) -> list[Family]:
    """Those with failures first, then the largest. Tests without a varying axis are in none."""
    if chosen and (family := _chosen_family(results, chosen)):
        return [family]
    if len({result.test.preset for result in results}) > 1:
        return [_family(results)]
    groups: dict[frozenset[str], list[Result]] = {}
    for result in results:
        groups.setdefault(frozenset(result.test.axes), []).append(result)
    found = [family for family in map(_family, groups.values()) if family.axes]
    return sorted(
        found, key=lambda f: (not any(r.fails_the_run for r in f.results), -len(f.results))
    )


def preset_axes(tests: Iterable[Test]) -> list[str]:
    """The axes that differ between presets, and have one value for all tests within each."""
    shared: dict[str | None, dict[str, str]] = {}
    varying: set[str] = set()
    for test in tests:
        first = shared.setdefault(test.preset, dict(test.axes) if test.preset else {})
        if test.preset and first != test.axes:
            varying.update(axis for axis, _ in first.items() ^ test.axes.items())
    axes = dict.fromkeys(axis for axes in shared.values() for axis in axes if axis not in varying)
    return [axis for axis in axes if len({each.get(axis) for each in shared.values()}) > 1]


def _chosen_family(results: Sequence[Result], chosen: Layout) -> Family | None:
    def belongs(test: Test) -> bool:
        quantifier = any if test.whole_preset else all
        return quantifier(value_of(test, axis) is not None for axis in chosen.axes)

    members = [result for result in results if belongs(result.test)]
    if all(result.test.whole_preset for result in members):
        return None
    family = _family(members)
    axes = list(dict.fromkeys([*family.axes, *chosen.axes]))
    fixed = {axis: value for axis, value in family.fixed.items() if axis not in axes}
    return Family(members, axes, fixed, family.preset_axes, chosen)


def _family(results: Sequence[Result]) -> Family:
    tests = [result.test for result in results if not result.test.whole_preset]
    wholes = [result.test for result in results if result.test.whole_preset]
    # A whole preset's entry lacks the tests' own axes, which doesn't make those differ.
    differing = {*preset_axes(tests), *(axis for test in wholes for axis in test.axes)}
    settled = [axis for axis in preset_axes([*tests, *wholes]) if axis in differing]
    of_presets = _telling_apart({test.preset: test for test in [*tests, *wholes]}.values(), settled)
    names = dict.fromkeys(axis for test in tests for axis in test.axes if axis not in settled)
    columns = {axis: [test.axes.get(axis) for test in tests] for axis in names}
    values = {axis: set(column) for axis, column in columns.items()}
    kept = [axis for axis in names if len(values[axis]) > 1]

    def determines(one: str, other: str) -> bool:
        return len(set(zip(columns[one], columns[other], strict=True))) == len(values[one])

    # Of two axes that determine each other, the one with the longer values goes.
    by_length = sorted(kept, key=lambda axis: max(len(value or "") for value in values[axis]))
    for axis in reversed(by_length):
        if any(other != axis and determines(other, axis) for other in kept):
            kept.remove(axis)
    kept = [axis for axis in kept if axis not in of_presets]
    if of_presets and not kept and TEST not in of_presets and len({t.own_name for t in tests}) > 1:
        kept = [TEST]
    fixed = {axis: tests[0].axes[axis] for axis in names if len(values[axis]) == 1}
    return Family(results, [*of_presets, *kept], fixed, of_presets)


def _telling_apart(presets: Collection[Test], axes: list[str]) -> list[str]:
    """Given a test of each preset: their axes, if all have those and differ in them; else names."""

    def places(axes: Sequence[str]) -> set[tuple[str | None, ...]]:
        return {tuple(value_of(test, axis) for axis in axes) for test in presets}

    if len(places(axes)) == len(presets) and not any(None in place for place in places(axes)):
        return axes
    return [PRESET, *(axis for axis in axes if len(places([PRESET, axis])) > len(places([PRESET])))]
