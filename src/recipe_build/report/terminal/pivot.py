"""A family's results, sorted into the cells of a layout."""

from collections import defaultdict
from collections.abc import Iterator

from recipe_build.report.families import Family
from recipe_build.report.grid_choice import Layout, value_of
from recipe_build.run.results import Result

Axes = tuple[str, ...]
Key = tuple[str | None, ...]  # A value for each axis of one side; None for tests that lack it.
Cells = dict[Key, dict[Key, list[Result]]]  # By row, then column.


class Pivot:
    """The entry of a whole preset is in every cell where one of its tests might have been."""

    def __init__(self, family: Family) -> None:
        tests = [result for result in family.results if not result.test.whole_preset]
        self._wholes = [result for result in family.results if result.test.whole_preset]
        self._tests = tests
        self._values = {a: [value_of(result.test, a) for result in tests] for a in family.axes}
        self._places = {
            axis: {value: n for n, value in enumerate([*family.values(axis), None])}
            for axis in family.axes
        }
        self._keys: dict[Axes, list[Key]] = {}
        self._whole_keys: dict[Axes, list[set[Key]]] = {}

    def keys(self, axes: Axes) -> list[Key]:
        """The combinations of values that occur, in order."""
        if axes not in self._keys:
            keys = set(self._project(axes))
            self._whole_keys[axes] = [
                _overlaid([value_of(whole.test, axis) for axis in axes], keys)
                for whole in self._wholes
            ]
            places = [self._places[axis] for axis in axes]
            self._keys[axes] = sorted(
                keys.union(*self._whole_keys[axes]),
                key=lambda key: [place[value] for place, value in zip(places, key, strict=True)],
            )
        return self._keys[axes]

    def cells(self, layout: Layout) -> Cells:
        cells: Cells = {row: defaultdict(list) for row in self.keys(layout.rows)}
        self.keys(layout.columns)
        for row, column, test in zip(*map(self._project, layout), self._tests, strict=True):
            cells[row][column].append(test)
        spans = (self._whole_keys[axes] for axes in layout)
        for whole, rows, columns in zip(self._wholes, *spans, strict=True):
            for row in rows:
                for column in columns:
                    cells[row][column].append(whole)
        return cells

    def _project(self, axes: Axes) -> Iterator[Key]:
        if not axes:
            return iter([()] * len(self._tests))
        return zip(*(self._values[axis] for axis in axes), strict=True)


def _overlaid(known: list[str | None], keys: set[Key]) -> set[Key]:
    """The keys, with the known values in place of theirs."""
    return {
        tuple(other if own is None else own for own, other in zip(known, key, strict=True))
        for key in keys or [tuple(known)]
    }
