"""The matrix as text: for each family of tests, the most telling table that fits the terminal."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from rich.cells import cell_len

from recipe_build.base.diagnostics import counted
from recipe_build.report.families import Family, families
from recipe_build.report.grid_choice import PRESET, TEST, Layout
from recipe_build.report.result_kinds import BY_URGENCY, kind_of
from recipe_build.report.shown_values import SECONDS, measured, metric_title
from recipe_build.report.terminal.console import Console
from recipe_build.report.terminal.pivot import Axes, Pivot
from recipe_build.report.terminal.styled import Styled, flowed, shortened
from recipe_build.report.terminal.table import GAP, Table, cell
from recipe_build.report.text import in_words
from recipe_build.run.results import Result

_MOST_GRIDS = 4
_MOST_ROWS = 20
_MOST_AXES = 6
_MOST_AXES_A_SIDE = 3


def grid_lines(
    results: Sequence[Result],
    console: Console,
    blamed: Sequence[str],
    chosen: Layout | None,
    metric: str | None = None,
) -> list[str]:
    """Grids and their legend. The `blamed` axes, which explain the failures, are never folded."""
    shown = (
        families(results, chosen)[:_MOST_GRIDS]
        if metric is None
        else _measured(results, chosen, metric)
    )
    if not shown:
        return []
    lines = []
    for family in shown:
        grid = _Grid(family, console, blamed, metric)
        lines += [*(grid.as_chosen(family.layout) if family.layout else grid.fitted()), ""]
    placed = {id(result) for family in shown for result in family.results}
    if others := [result for result in results if id(result) not in placed]:
        lines += [f"{counted(len(others), 'other test')}  {cell(others, console).text}", ""]
    present = set(map(kind_of, results))
    legend = [
        Styled(f"{console.mark(kind)} {console.paint(kind.name, 'dim')}", len(kind.name) + 2)
        for kind in BY_URGENCY
        if kind in present
    ]
    return lines + flowed(legend, console.width, GAP) if len(legend) > 1 else lines[:-1]


def _measured(results: Sequence[Result], chosen: Layout | None, metric: str) -> list[Family]:
    """Those with values. Tests that are in none are one more, by their names."""
    fitting = [r for r in results if metric == SECONDS or metric in r.metrics or not r.has_run]
    found = families(fitting, chosen)
    placed = {id(result) for family in found for result in family.results}
    rest = [r for r in fitting if id(r) not in placed and measured(r, metric) is not None]
    found.append(Family(rest, [TEST], {}, (), Layout((TEST,), ())))
    return [f for f in found if any(measured(r, metric) is not None for r in f.results)]


class _Grid:
    def __init__(
        self, family: Family, console: Console, blamed: Sequence[str], metric: str | None
    ) -> None:
        self._metric = metric
        self._family = family
        self._console = console
        self._width = console.width
        # Where tests have no axes, as CTest's, only their names say which of them failed.
        has_failures = any(result.falls_short for result in family.results)
        self._blamed = [*blamed, TEST] if has_failures else blamed
        self._pivot = Pivot(family)

    def as_chosen(self, layout: Layout) -> list[str]:
        """Every row and column, however many lines that takes."""
        cells, columns = self._pivot.cells(layout), self._pivot.keys(layout.columns)
        bands = Table(layout, self._console, self._metric).bands(cells, columns, self._width)
        lines = [line.text for band in bands for line in [Styled(), *band]]
        return [*self._caption(layout), *lines[1:]]

    def fitted(self) -> list[str]:
        for layout in sorted(self._layouts(), key=self._demerits):
            table = self._table(layout)
            if max(line.width for line in table) <= self._width:
                break
        else:
            layout = Layout((self._family.axes[0],), ())
            table = self._table(layout)
        return [*self._caption(layout), *(line.text for line in table)]

    def _layouts(self) -> Iterator[Layout]:
        """Those whose column headings fit, which is quicker to tell than whether the cells do."""
        family = self._family
        kept = sorted(family.axes, key=lambda axis: axis not in self._blamed)[:_MOST_AXES]
        axes = [axis for axis in family.axes if axis in kept]
        sides = [side for size in range(_MOST_AXES_A_SIDE + 1) for side in combinations(axes, size)]
        for columns in filter(self._headings_fit, sides):
            for rows in sides:
                if (rows or columns) and not set(rows) & set(columns):
                    yield Layout(rows, columns)

    def _headings_fit(self, columns: Axes) -> bool:
        keys = self._pivot.keys(columns)
        if 2 * len(keys) >= self._width:
            return False
        headings = Table(Layout((), columns), self._console).lines({(): {}}, keys)
        return headings[0].width <= self._width

    def _demerits(self, layout: Layout) -> tuple[int, ...]:
        shown, of_presets = layout.axes, set(self._family.preset_axes)
        order = [self._family.axes.index(axis) for axis in shown]
        return (
            -len(of_presets.intersection(shown)),
            -sum(axis in self._blamed for axis in shown),
            max(len(self._pivot.keys(layout.rows)), _MOST_ROWS),
            # A preset reads best as a row of its own, with nothing else in the rows' labels.
            len(of_presets.symmetric_difference(layout.rows)) if of_presets else 0,
            -len(shown),
            len(layout.columns) == _MOST_AXES_A_SIDE,
            len(layout.rows) != min(1, len(shown) - 1),
            not layout.columns,
            # The last axis varies fastest, so it belongs inside the cells.
            -order[-1],
            *order,
        )

    def _caption(self, layout: Layout) -> list[str]:
        console, family = self._console, self._family
        title = console.label((" × " if console.unicode else " x ").join(layout.axes))
        if self._metric is not None:
            title = f"{console.label(metric_title(family.results, self._metric))} by {title}"
        title = shortened(title, self._width)
        notes = [counted(len(family.results), "test")]
        notes += sorted(map("=".join, family.fixed.items()), key=len)
        while notes and cell_len(console.label(f"{title}  {', '.join(notes)}")) > self._width:
            notes.pop()
        parts = [(title, "bold"), (console.label(", ".join(notes)), "dim")]
        if folded := self._folded(layout):
            over = console.label(f"(each cell over {in_words(folded)})")
            parts.append((shortened(over, self._width), "dim"))
        texts = [
            Styled(console.paint(text, style), cell_len(text)) for text, style in parts if text
        ]
        return flowed(texts, self._width, 2)

    def _folded(self, layout: Layout) -> list[str]:
        """A test's name settles all its own axes, and a preset's name all of the preset's."""
        of_presets = self._family.preset_axes
        return [
            axis
            for axis in self._family.axes
            if axis not in layout.axes
            and (PRESET if axis in of_presets else TEST) not in layout.axes
        ]

    def _table(self, layout: Layout) -> list[Styled]:
        """At most so many rows, among them those with failures."""
        cells = self._pivot.cells(layout)
        results = {
            row: [result for each in cells[row].values() for result in each] for row in cells
        }
        urgent = sorted(
            cells, key=lambda row: min(map(BY_URGENCY.index, set(map(kind_of, results[row]))))
        )
        hidden = urgent[_MOST_ROWS:]
        for row in hidden:
            del cells[row]
        table = Table(layout, self._console, self._metric)
        lines = table.lines(cells, self._pivot.keys(layout.columns))
        if hidden:
            more = table.label(counted(len(hidden), "more row"), "dim")
            rest = cell([result for row in hidden for result in results[row]], self._console)
            lines += map(Styled, flowed([more, rest], self._width, GAP))
        return lines
