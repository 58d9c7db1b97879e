"""Find the few statements that give each cell of a loop the settings that it must have."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.families import Words
from recipe_build.adopt.importer.writing.loops import Axis, Cells, spellings

UNORDERED = frozenset(
    {"sources", "files", "defines", "uses", "labels", "locks", "after", "data", "inputs"}
)


class Clause(NamedTuple):
    """A piece of a declaration that a condition can switch on by itself."""

    key: str
    shape: str  # One of "value", "list", "record" and "block".
    text: str


def cover(
    clauses: Mapping[Words, Sequence[Clause]], axes: Sequence[Axis]
) -> dict[Cells, list[Clause]]:
    """A few clauses with variables that give each cell its own, by the cells they serve."""
    clauses = _with_order_kept(clauses, axes)
    sources: dict[tuple[Clause, int], dict[Words, int]] = {}
    for cell, own in clauses.items():
        for number, clause in enumerate(own):
            place = sum(p.key == clause.key for p in own[:number]) if _is_ordered(clause) else 0
            for text in spellings(clause.text, axes, cell):
                sources.setdefault((clause._replace(text=text), place), {})[cell] = number
    covered: set[tuple[Words, int]] = set()
    chosen = []
    for (clause, place), uses in sorted(
        sources.items(), key=lambda entry: _merit(entry[0][0], len(entry[1]), axes)
    ):
        fresh = {cell: number for cell, number in uses.items() if (cell, number) not in covered}
        if fresh:
            covered.update(fresh.items())
            # Using a thing twice does no harm, and `[send, recv]` then needs no condition.
            held = frozenset(uses if clause.key.endswith("uses") else fresh)
            rank = sum(fresh.values()) / len(fresh)
            # CMake sorts them, and the axes' order reads better.
            if clause.key.endswith("defines"):
                rank = next((n for n, axis in enumerate(axes) if axis.name in clause.text), -1)
            chosen.append(((place, rank), held, clause))
    by_cells: dict[Cells, list[Clause]] = {}
    keys = list(dict.fromkeys(clause.key for own in clauses.values() for clause in own))
    for _, held, clause in sorted(chosen, key=lambda each: (keys.index(each[2].key), each[0])):
        by_cells.setdefault(held, []).append(clause)
    return by_cells


def _merit(clause: Clause, cells: int, axes: Sequence[Axis]) -> tuple[int, int]:
    """The most cells first; of equals, the text with the fewest variables."""
    return -cells, sum(len(re.findall(rf"\b{axis.name}\b", clause.text)) for axis in axes)


def _is_ordered(clause: Clause) -> bool:
    return clause.shape == "list" and clause.key.removeprefix("public.") not in UNORDERED


def _with_order_kept(
    clauses: Mapping[Words, Sequence[Clause]], axes: Sequence[Axis]
) -> dict[Words, list[Clause]]:
    """Where order matters, all after the start that the cells share becomes one clause."""
    joined = {
        cell: [clause for clause in own if not _is_ordered(clause)] for cell, own in clauses.items()
    }
    for key in dict.fromkeys(p.key for own in clauses.values() for p in own if _is_ordered(p)):
        lists = {cell: [p for p in own if p.key == key] for cell, own in clauses.items()}
        count = 0
        for column in zip(*lists.values(), strict=False):
            forms = [
                set(spellings(p.text, axes, cell)) for cell, p in zip(lists, column, strict=True)
            ]
            if not set.intersection(*forms):
                break
            count += 1
        for cell, items in lists.items():
            joined[cell] += items[:count]
            if rest := items[count:]:
                joined[cell].append(Clause(key, "list", ", ".join(p.text for p in rest)))
    for cell, own in clauses.items():
        keys = [clause.key for clause in own]
        joined[cell].sort(key=lambda clause: keys.index(clause.key))
    return joined
