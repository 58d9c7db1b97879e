"""Families of tests that have their number of ranks in their names, wherever it stands."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from recipe_build.adopt.families import Family, Words, family_of, grouped, matrices

Sides = tuple[str, str]  # What stands before and after the number.


class RankedNames:
    def __init__(self, ranks: Mapping[str, int]) -> None:
        self.ranks = ranks
        options = {name: list(_sides(name, count)) for name, count in ranks.items()}
        members = Counter(sides for each in options.values() for sides in each)
        # In `blend-p2-k2`, the number that changes with the ranks has the most company.
        best = {n: max(each, key=members.__getitem__) for n, each in options.items() if each}
        starts = {sides[0] for sides in best.values() if members[sides] > 1}
        self._sides = {
            name: sides for name, sides in best.items() if members[sides] > 1 or sides[0] in starts
        }

    def matrices(self, names: Iterable[str]) -> Iterator[Family]:
        """Without those that hide the ranks inside another value."""
        for family in matrices(names):
            ranks = [str(self.ranks.get(name)) for name in family.cells]
            is_an_axis = ranks in map(family.column, range(family.axis_count))
            if is_an_axis or not all(name in self._sides for name in family.cells):
                yield family

    def families(self, names: Iterable[str], key: Callable[[Sides], Hashable]) -> Iterator[Family]:
        """One for each group of the names whose sides have one key."""
        ranked = (name for name in names if name in self._sides)
        for group in grouped(ranked, lambda name: key(self._sides[name])):
            if len({self.ranks[name] for name in group}) > 1:
                yield family_around({name: self._sides[name] for name in group})


def family_around(sides: Mapping[str, Sides]) -> Family:
    """What stands between each name's sides is one axis, and the sides may have more."""
    start, end = (_pattern([each[side] for each in sides.values()]) for side in (0, 1))
    cells: dict[str, Words] = {
        name: (*start.cells[before], name[len(before) : len(name) - len(after)], *end.cells[after])
        for name, (before, after) in sides.items()
    }
    return Family([*start.texts, *end.texts], cells)


def marker(sides: Sides) -> str:
    """What introduces the number, as `-np` does in `solve-np4`."""
    return "".join(re.findall(r"[\W_]?[^\W\d_]{0,5}$", sides[0])[:1])


def without_numbers(sides: Sides) -> Sides:
    return re.sub(r"\d+", "", sides[0]), re.sub(r"\d+", "", sides[1])


def _sides(name: str, ranks: int) -> Iterator[Sides]:
    for number in re.finditer(r"\d+", name):
        if number[0] == str(ranks):
            yield name[: number.start()], name[number.end() :]


def _pattern(texts: Sequence[str]) -> Family:
    distinct = list(dict.fromkeys(texts))
    return family_of(distinct) if distinct[1:] else Family(distinct, {distinct[0]: ()})
