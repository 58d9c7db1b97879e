"""The matrix as text: for each family of tests, the most telling table that fits the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

from attrs import frozen
from rich.cells import cell_len

from recipe_build.base.diagnostics import counted
from recipe_build.report.families import Family, families
from recipe_build.report.result_kinds import BY_URGENCY, ResultKind, kind_of
from recipe_build.report.terminal.console import Console
from recipe_build.report.text import in_words
from recipe_build.run.results import Result

_MOST_GRIDS = 4
_MOST_ROWS = 20
_MOST_AXES = 6
_MOST_MARKS = 4  # A cell with more tests gives counts.
_WIDEST_LABEL = 36
_GAP = 3

_Key = tuple[str, ...]


@frozen
class _Layout:
    rows: _Key
    columns: _Key


@frozen
class _Text:
    """Text that may hold colours, and the columns that it takes."""

    text: str = ""
    width: int = 0

    def padded(self, to: int) -> str:
        return self.text + " " * (to - self.width)


def grid_lines(results: Sequence[Result], console: Console, blamed: Sequence[str]) -> list[str]:
    """Grids and their legend. The `blamed` axes, which explain the failures, are never folded."""
    shown = families(results)[:_MOST_GRIDS]
    if not shown:
        return []
    lines = []
    for family in shown:
        lines += [*_Grid(family, console, blamed).lines(), ""]
    placed = {id(result) for family in shown for result in family.results}
    if others := [kind_of(result) for result in results if id(result) not in placed]:
        lines += [f"{counted(len(others), 'other test')}  {_cell(others, console).text}", ""]
    present = set(map(kind_of, results))
    legend = [
        _Text(f"{console.mark(kind)} {console.paint(kind.name, 'dim')}", len(kind.name) + 2)
        for kind in BY_URGENCY
        if kind in present
    ]
    return lines + _flowed(legend, console.width) if len(legend) > 1 else lines[:-1]


class _Grid:
    def __init__(self, family: Family, console: Console, blamed: Sequence[str]) -> None:
        self._family = family
        self._console = console
        self._width = console.width
        self._blamed = blamed
        self._outcomes = [kind_of(result) for result in family.results]
        self._values = {a: [result.test.axes[a] for result in family.results] for a in family.axes}
        self._known_keys: dict[_Key, list[_Key]] = {(): [()]}

    def lines(self) -> list[str]:
        for layout in sorted(self._layouts(), key=self._demerits):
            # Counting the headings rules out most layouts before their cells are worked out.
            if 2 * len(self._keys(layout.columns)) < self._width:
                table = self._table(layout)
                if max(line.width for line in table) <= self._width:
                    break
        else:
            layout = _Layout((self._family.axes[0],), ())
            table = self._table(layout)
        return [*self._caption(layout), *(line.text for line in table)]

    def _layouts(self) -> Iterator[_Layout]:
        chosen = sorted(self._family.axes, key=lambda axis: axis not in self._blamed)[:_MOST_AXES]
        axes = [axis for axis in self._family.axes if axis in chosen]
        groups = [group for size in (0, 1, 2) for group in combinations(axes, size)]
        for rows in groups:
            for columns in groups:
                if (rows or columns) and not set(rows) & set(columns):
                    yield _Layout(rows, columns)

    def _demerits(self, layout: _Layout) -> tuple[int, ...]:
        shown = layout.rows + layout.columns
        order = [self._family.axes.index(axis) for axis in shown]
        return (
            -sum(axis in self._blamed for axis in shown),
            max(len(self._keys(layout.rows)), _MOST_ROWS),
            -len(shown),
            len(layout.rows) != min(1, len(shown) - 1),
            not layout.columns,
            # The last axis varies fastest, so it belongs inside the cells.
            -order[-1],
            *order,
        )

    def _project(self, axes: _Key) -> Iterator[_Key]:
        if not axes:
            return iter([()] * len(self._outcomes))
        return zip(*(self._values[axis] for axis in axes), strict=True)

    def _keys(self, axes: _Key) -> list[_Key]:
        """The combinations of values that occur, in the recipe's order."""
        if axes not in self._known_keys:
            keys = list(dict.fromkeys(self._project(axes)))
            place = {value: n for n, value in enumerate(dict.fromkeys(key[0] for key in keys))}
            self._known_keys[axes] = sorted(keys, key=lambda key: place[key[0]])
        return self._known_keys[axes]

    def _caption(self, layout: _Layout) -> list[str]:
        console, shown = self._console, layout.rows + layout.columns
        title = console.label((" × " if console.unicode else " x ").join(shown))
        notes = [counted(len(self._outcomes), "test")]
        if folded := [axis for axis in self._family.axes if axis not in shown]:
            notes.append(f"each cell over {in_words(folded)}")
        notes += sorted(map("=".join, self._family.fixed.items()), key=len)
        title = _shortened(title, self._width)
        while notes and cell_len(console.label(f"{title}  {', '.join(notes)}")) > self._width:
            notes.pop()
        note = console.paint(console.label(", ".join(notes)), "dim")
        return [f"{console.paint(title, 'bold')}  {note}".rstrip()]

    def _table(self, layout: _Layout) -> list[_Text]:
        cells: dict[_Key, dict[_Key, list[ResultKind]]] = {
            row: {} for row in self._keys(layout.rows)
        }
        places = self._project(layout.rows), self._project(layout.columns)
        for row, column, kind in zip(*places, self._outcomes, strict=True):
            cells[row].setdefault(column, []).append(kind)
        kinds = {row: [k for cell in cells[row].values() for k in cell] for row in cells}
        urgent = sorted(cells, key=lambda row: min(map(BY_URGENCY.index, set(kinds[row]))))
        hidden = set(urgent[_MOST_ROWS:])
        rows = [row for row in cells if row not in hidden]
        columns = self._keys(layout.columns)
        body = [[_cell(cells[row].get(c, []), self._console) for c in columns] for row in rows]
        left = self._row_headings(layout, rows)
        right = self._columns(columns, body, len(left) - len(rows))
        indent = max(heading.width for heading in left)
        indent += _GAP if indent else 0
        table = [
            _Text((heading.padded(indent) + line.text).rstrip(), indent + line.width)
            for heading, line in zip(left, right, strict=True)
        ]
        if hidden:
            rest = _cell([kind for row in hidden for kind in kinds[row]], self._console)
            table += [_Text(line) for line in self._more(len(hidden), rest)]
        return table

    def _more(self, count: int, rest: _Text) -> list[str]:
        return _flowed([self._label(counted(count, "more row"), "dim"), rest], self._width)

    def _row_headings(self, layout: _Layout, rows: Sequence[_Key]) -> list[_Text]:
        """The left edge: the axes' names beside the column headings, then the rows' values."""
        labels = [[self._label(value) for value in row] for row in rows]
        outer = max(row[0].width for row in labels) + 2 if len(layout.rows) == 2 else 0
        headings = []
        for index, row in enumerate(labels):
            repeated = index > 0 and rows[index - 1][:1] == rows[index][:1]
            first = _Text() if repeated or not outer else row[0]
            last = row[-1] if row else _Text()
            headings.append(_Text(first.padded(outer) + last.text, outer + last.width))
        names = [self._label(axis, "dim") for axis in layout.columns]
        edge = max(text.width for text in headings + names)
        return [_Text(" " * (edge - name.width) + name.text, edge) for name in names] + headings

    def _columns(
        self, columns: Sequence[_Key], body: list[list[_Text]], levels: int
    ) -> list[_Text]:
        """The headings and cells, with the columns of one outer value close together."""
        blocks = []
        for outer, members in groupby(range(len(columns)), key=lambda n: columns[n][:1]):
            strips = [
                [*map(self._label, columns[n][1:]), *(row[n] for row in body)] for n in members
            ]
            counts = any(cell.width > _MOST_MARKS for strip in strips for cell in strip[1:])
            block = _side_by_side(strips, 2 if counts else 1)
            blocks.append([self._label(outer[0]), *block] if levels else block)
        return _side_by_side(blocks, _GAP if levels == 2 else 2)

    def _label(self, text: str, *styles: str) -> _Text:
        label = _shortened(self._console.label(text), min(_WIDEST_LABEL, self._width // 2))
        return _Text(self._console.paint(label, *styles), cell_len(label))


def _cell(kinds: Sequence[ResultKind], console: Console) -> _Text:
    if len(kinds) <= _MOST_MARKS:
        return _Text("".join(map(console.mark, kinds)), len(kinds))
    counts = Counter(kinds)
    parts = [(kind, str(counts[kind])) for kind in BY_URGENCY if counts[kind]]
    text = " ".join(console.mark(kind) + console.paint(n, kind.colour) for kind, n in parts)
    return _Text(text, sum(len(n) + 2 for _, n in parts) - 1)


def _side_by_side(strips: Sequence[Sequence[_Text]], gap: int) -> list[_Text]:
    widths = [max(text.width for text in strip) for strip in strips]
    total = sum(widths) + gap * (len(widths) - 1)
    return [
        _Text((" " * gap).join(map(_Text.padded, line, widths)), total)
        for line in zip(*strips, strict=True)
    ]


def _flowed(items: Sequence[_Text], limit: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        last = lines[-1]
        if last.width + _GAP + item.width <= limit:
            lines[-1] = _Text(last.text + " " * _GAP + item.text, last.width + _GAP + item.width)
        else:
            lines.append(item)
    return [line.text for line in lines]


def _shortened(text: str, limit: int) -> str:
    """Without its middle: paths differ at their end, and names often at their start."""
    keep = limit - 2
    short = text
    while cell_len(short) > limit:
        short = text[: keep // 3] + ".." + text[len(text) - (keep - keep // 3) :]
        keep -= 1
    return short
