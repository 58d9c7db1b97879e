"""The text of a loop: its head, conditions on its cells, and its variables inside other text."""

import itertools
import operator
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.families import Words, is_number
from recipe_build.adopt.precision_families import are_precisions
from recipe_build.adopt.quoting import escaped, quoted

STRING = r'"(?:\\.|[^"\\])*"'
RAW_STRING = r"'[^']*'"
_TOKEN = re.compile(rf"{STRING}|{RAW_STRING}|[\w.]+")
_NOT_TEXT = re.compile(r"\\.|\{\{|\}\}|\{[^}]*\}")
_JOINT = "\2"  # Marks where a string was cut, since that may leave an empty one.
_NEEDLESS = re.compile(rf"'{_JOINT}' \+ | \+ '{_JOINT}'|{_JOINT}")
_MOST_SPELLINGS = 128

Cells = frozenset[Words]


class Axis(NamedTuple):
    name: str
    values: Sequence[str]
    kinds: Mapping[str, str]  # If its values are devices: the kind of every device there is.
    formula: str = ""  # If it follows from the axes before it.

    @property
    def numeric(self) -> bool:
        return all(map(is_number, self.values))

    @property
    def is_text(self) -> bool:
        return not self.numeric and not self.kinds

    def spelt(self, value: str) -> str:
        return quoted(value) if self.is_text else value

    def listed(self, values: Sequence[str]) -> str:
        return f"[{', '.join(map(self.spelt, values))}]"

    def source(self) -> str:
        if self.formula:
            return f"[{self.formula}]"
        if list(self.kinds) == list(self.values):
            return "devices"
        if self.numeric and len(self.values) > 5:
            first, end = int(self.values[0]), int(self.values[-1]) + 1
            if end - first == len(self.values):
                return f"range({first}, {end})"
        return self.listed(self.values)

    def forms(self, value: str) -> list[tuple[str, str]]:
        """The texts that a value can give, each with the expression that gives it."""
        forms = [(value, self.name)]
        forms += [(self.kinds[value], f"{self.name}.kind")] if self.kinds else []
        for change in (str.upper, str.lower):
            forms += [
                (change(t), f"{change.__name__}({e})")
                for t, e in forms[:2]
                if change(t) != t and "(" not in e
            ]
        return forms


def loop_head(axes: Sequence[Axis], cells: Cells) -> str:
    head = "for " + ", ".join(f"{axis.name} in {axis.source()}" for axis in axes)
    axes = [axis for axis in axes if not axis.formula]
    cells = frozenset(cell[: len(axes)] for cell in cells)
    whole = frozenset(itertools.product(*(axis.values for axis in axes)))
    if cells == whole:
        return head
    present, absent = condition(axes, cells, whole), condition(axes, whole - cells, whole)
    return f"{head} if {min(present, f'not ({absent})', key=len)}"


def condition(axes: Sequence[Axis], wanted: Cells, cells: Cells) -> str:
    """An expression that holds for the wanted cells, and for none of the others."""
    others = cells - wanted
    terms, left = [], set(wanted)
    while left:
        first = min(left, key=lambda c: [a.values.index(v) for a, v in zip(axes, c, strict=True)])
        box = [{value} for value in first]
        for number, axis in enumerate(axes):  # Grow a box around the cell, an axis at a time.
            rest = [(n, values) for n, values in enumerate(box) if n != number]
            barred = {c[number] for c in others if all(c[n] in values for n, values in rest)}
            box[number] = set(axis.values) - barred
        left -= {cell for cell in left if all(map(operator.contains, box, cell))}
        terms.append(" and ".join(filter(None, map(_among, axes, box))))
    simple = [text for text, held in _relations(axes, cells) if held == wanted]
    terms.sort(key=lambda term: [axis.name for axis in axes].index(term.partition(" ")[0]))
    return min([" or ".join(terms), *simple], key=len)


def _among(axis: Axis, chosen: Collection[str]) -> str:
    inside = [value for value in axis.values if value in chosen]
    outside = [value for value in axis.values if value not in chosen]
    if not outside:
        return ""
    if len(inside) == 1:
        return f"{axis.name} == {axis.spelt(inside[0])}"
    if len(outside) == 1:
        return f"{axis.name} != {axis.spelt(outside[0])}"
    if len(outside) < len(inside):
        return f"{axis.name} not in {axis.listed(outside)}"
    return f"{axis.name} in {axis.listed(inside)}"


def _relations(axes: Sequence[Axis], cells: Cells) -> Iterator[tuple[str, Cells]]:
    """Conditions on two axes at once, each with the cells for which it holds."""
    for (i, a), (j, b) in itertools.permutations(enumerate(axes), 2):
        if a.numeric and b.numeric:
            yield f"{a.name} <= {b.name}", frozenset(c for c in cells if int(c[i]) <= int(c[j]))
        if i < j and a.numeric == b.numeric and a.kinds == b.kinds:
            yield f"{a.name} == {b.name}", frozenset(c for c in cells if c[i] == c[j])
            yield f"{a.name} != {b.name}", frozenset(c for c in cells if c[i] != c[j])
            for value in filter(b.values.__contains__, a.values):
                held = frozenset(c for c in cells if value in (c[i], c[j]))
                yield f"{a.spelt(value)} in [{a.name}, {b.name}]", held


def spellings(text: str, axes: Sequence[Axis], cell: Words) -> list[str]:
    """The ways to write `text` in one cell of a loop: with variables first, and as it is last."""
    places: dict[tuple[int, int], list[str]] = {}
    for axis, value in zip(axes, cell, strict=True):
        for place, replacement in _occurrences(text, axis, value) if value else ():
            places.setdefault(place, []).append(replacement)
    pieces: list[Sequence[str]] = []
    position = 0
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if start >= position:
            pieces += [[text[position:start]], [*places[start, end], text[start:end]]]
            position = end
    choices = itertools.islice(itertools.product(*pieces, [text[position:]]), _MOST_SPELLINGS)
    return list(dict.fromkeys([*(_NEEDLESS.sub("", "".join(each)) for each in choices), text]))


def _occurrences(text: str, axis: Axis, value: str) -> Iterator[tuple[tuple[int, int], str]]:
    for token in _TOKEN.finditer(text) if value.lower() in text.lower() or axis.kinds else ():
        if token[0] == value and (axis.numeric or axis.kinds):
            yield token.span(), axis.name
        elif token[0].startswith('"'):
            taken = [
                found.span()
                for found in _NOT_TEXT.finditer(token[0])
                if len(found[0]) > 2 or found[0][0] == "\\"
            ]
            for form, expression in axis.forms(value):
                pattern = form if are_precisions(axis.values) else _as_a_word(escaped(form))
                for found in re.finditer(pattern, token[0]):
                    span = token.start() + found.start(), token.start() + found.end()
                    around = [a for a, b in taken if a < found.start() < b or a < found.end() < b]
                    if not around:
                        yield span, f"{{{expression}}}"
                    elif token[0].count("'", around[0], found.start()) % 2 and axis.is_text:
                        yield span, f"{_JOINT}' + {expression} + '{_JOINT}"  # As in `{path('a')}`.


def _as_a_word(text: str) -> str:
    """A capital after a small letter starts a word too."""
    digit, letter = r"\d", r"[^\W\d_]"
    first, last = text[0], text[-1]
    before = digit if first.isdigit() else "[A-Z]" if first.isupper() else letter
    after = digit if last.isdigit() else "[a-z]" if last.islower() else letter
    start = f"(?<!{before})" if first.isalnum() else ""
    return start + re.escape(text) + (f"(?!{after})" if last.isalnum() else "")
