"""Sorting tests into families with the same axes, and finding the axes worth showing."""

from collections.abc import Sequence

from attrs import frozen

from recipe_build.run.results import Result


@frozen
class Family:
    results: Sequence[Result]
    axes: Sequence[str]  # Those that vary, and that no other one determines.
    fixed: dict[str, str]  # Those with one value.


def families(results: Sequence[Result]) -> list[Family]:
    """Those with failures first, then the largest. Tests without a varying axis are in none."""
    groups: dict[frozenset[str], list[Result]] = {}
    for result in results:
        groups.setdefault(frozenset(result.test.axes), []).append(result)
    found = [family for family in map(_family, groups.values()) if family.axes]
    return sorted(
        found, key=lambda f: (not any(r.fails_the_run for r in f.results), -len(f.results))
    )


def _family(results: Sequence[Result]) -> Family:
    first = results[0].test.axes
    columns = {axis: [result.test.axes[axis] for result in results] for axis in first}
    values = {axis: set(column) for axis, column in columns.items()}
    kept = [axis for axis in first if len(values[axis]) > 1]

    def determines(one: str, other: str) -> bool:
        return len(set(zip(columns[one], columns[other], strict=True))) == len(values[one])

    # Of two axes that determine each other, the one with the longer values goes.
    by_length = sorted(kept, key=lambda axis: max(map(len, values[axis])))
    for axis in reversed(by_length):
        if any(other != axis and determines(other, axis) for other in kept):
            kept.remove(axis)
    return Family(results, kept, {a: first[a] for a in first if len(values[a]) == 1})
