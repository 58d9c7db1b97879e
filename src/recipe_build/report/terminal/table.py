"""Drawing the cells of a grid, with their headings."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from rich.cells import cell_len

from recipe_build.report.grid_choice import Layout
from recipe_build.report.result_kinds import BY_URGENCY, kind_of
from recipe_build.report.terminal.console import Console
from recipe_build.report.terminal.pivot import Cells, Key
from recipe_build.report.terminal.styled import Styled, shortened, side_by_side
from recipe_build.report.terminal.values import value_cell
from recipe_build.run.results import Result

GAP = 3
_MOST_MARKS = 4  # A cell with more tests gives counts.
_WIDEST_LABEL = 36
_NO_VALUE = "(none)"


class Table:
    def __init__(self, layout: Layout, console: Console, metric: str | None = None) -> None:
        self._metric = metric
        self._layout = layout
        self._console = console
        self._widest_label = min(_WIDEST_LABEL, console.width // 2)

    def lines(self, cells: Cells, columns: Sequence[Key]) -> list[Styled]:
        """The names of the columns' axes and their values, then those of the rows'."""
        left = self._row_headings(list(cells))
        right = self._block(cells, columns, 0)
        indent = max(heading.width for heading in left)
        indent += GAP if indent else 0
        return [
            Styled((heading.padded(indent) + line.text).rstrip(), indent + line.width)
            for heading, line in zip(left, right, strict=True)
        ]

    def bands(self, cells: Cells, columns: Sequence[Key], width: int) -> Iterator[list[Styled]]:
        """One table under another, each with the columns that fit and the rows that they fill."""
        rows_of: dict[Key, list[Key]] = {column: [] for column in columns}
        for row, filled in cells.items():
            for column in filled:
                rows_of[column].append(row)
        order = {row: number for number, row in enumerate(cells)}

        def band(start: int, end: int) -> list[Styled]:
            rows = {row for column in columns[start:end] for row in rows_of[column]}
            part = {row: cells[row] for row in sorted(rows, key=order.__getitem__)}
            return self.lines(part, columns[start:end])

        def width_of(start: int, end: int) -> int:
            return band(start, end)[0].width

        start = 0
        while start < len(columns):
            ends = range(start + 2, min(len(columns), start + width // 2) + 1)
            end = start + 1 + bisect(ends, width, key=partial(width_of, start))
            if end < len(columns):  # It is better to break between two values of the outer axis.
                breaks = (n for n in range(end, start, -1) if columns[n][0] != columns[n - 1][0])
                end = next(breaks, end)
            yield band(start, end)
            start = end

    def label(self, text: str | None, *styles: str) -> Styled:
        if text is None:
            return self.label(_NO_VALUE, "dim")
        label = shortened(self._console.label(text), self._widest_label)
        return Styled(self._console.paint(label, *styles), cell_len(label))

    def _row_headings(self, rows: Sequence[Key]) -> list[Styled]:
        strips = [
            [self.label(axis, "dim")]
            + [
                # An outer value is written once for all its rows.
                Styled() if n and rows[n - 1][:depth] == row[:depth] else self.label(row[depth - 1])
                for n, row in enumerate(rows)
            ]
            for depth, axis in enumerate(self._layout.rows, 1)
        ]
        headings = side_by_side(strips, 2) if strips else [Styled()]
        names = [self.label(axis, "dim") for axis in self._layout.columns]
        edge = max(text.width for text in headings + names)
        return [Styled(" " * (edge - name.width) + name.text, edge) for name in names] + headings

    def _block(self, cells: Cells, columns: Sequence[Key], depth: int) -> list[Styled]:
        """Columns that agree on their first `depth` axes. Those of one value are close together."""
        levels = len(self._layout.columns)
        if depth == levels:
            beside_names = [Styled()] if self._layout.rows else []
            filled = (row.get(columns[0], []) for row in cells.values())
            return beside_names + [cell(each, self._console, self._metric) for each in filled]
        blocks = [
            [self.label(value), *self._block(cells, list(members), depth + 1)]
            for value, members in groupby(columns, key=lambda column: column[depth])
        ]
        if depth < levels - 1:
            return side_by_side(blocks, GAP + levels - depth - 2)
        is_crowded = any(text.width > _MOST_MARKS for block in blocks for text in block[1:])
        return side_by_side(blocks, 2 if is_crowded or levels == 1 else 1)


def cell(results: Sequence[Result], console: Console, metric: str | None = None) -> Styled:
    if metric is not None:
        return value_cell(results, metric, console)
    kinds = list(map(kind_of, results))
    if len(kinds) <= _MOST_MARKS:
        return Styled("".join(map(console.mark, kinds)), len(kinds))
    counts = Counter(kinds)
    parts = [(kind, str(counts[kind])) for kind in BY_URGENCY if counts[kind]]
    text = " ".join(console.mark(kind) + console.paint(n, kind.colour) for kind, n in parts)
    return Styled(text, sum(len(n) + 2 for _, n in parts) - 1)
