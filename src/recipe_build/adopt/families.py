"""Find the loops behind a list of names: `cpu2cuda_4` and its like are `{}2{}_{}`."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.lists import group_by
from recipe_build.base.walks import leaders

Words = tuple[str, ...]
Halves = Mapping[Words, tuple[Words, Words]]

_WORD = re.compile(r"[0-9]+|[^\W\d_]+|.", re.DOTALL)
_LEAST_DENSITY = 0.6  # Of a matrix with cells missing.


class Family(NamedTuple):
    """Names that are `texts[0]`, a value, `texts[1]`, … , `texts[-1]`."""

    texts: Sequence[str]
    cells: Mapping[str, Words]  # Each name's values, one for each axis.

    @property
    def axis_count(self) -> int:
        return len(self.texts) - 1

    def column(self, axis: int) -> list[str]:
        return [cell[axis] for cell in self.cells.values()]

    def values(self, axis: int) -> list[str]:
        """In the order of their first use, or rising if they are numbers."""
        values = list(dict.fromkeys(self.column(axis)))
        return sorted(values, key=int) if all(map(is_number, values)) else values


def is_number(text: str) -> bool:
    return re.fullmatch(r"0|[1-9][0-9]{0,15}", text) is not None


def words_of(name: str) -> Words:
    return tuple(_WORD.findall(name))


def family_of(names: Sequence[str]) -> Family:
    """The pattern of two or more distinct names, with as many axes as fit them all."""
    rows = [words_of(name) for name in names]
    texts, values = _factor(list(dict.fromkeys(rows)))
    return Family(texts, {name: values[row] for name, row in zip(names, rows, strict=True)})


def matrices(names: Iterable[str]) -> Iterator[Family]:
    """The families with two or more axes. No name is in two."""
    pending = {words_of(name): name for name in names}
    while len(pending) >= 4:
        blocks = max(
            map(_dense_blocks, _splits(pending)),
            key=lambda blocks: (sum(map(len, blocks)), -len(blocks)),
            default=[],
        )
        if not blocks:
            return
        for block in blocks:
            yield family_of([pending.pop(row) for row in block])


def grouped(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The groups of two or more names that have one key."""
    return [group for group in group_by(names, key).values() if len(group) > 1]


def first_word(name: str) -> str:
    return "".join(words_of(name)[:1])


def last_word(name: str) -> str:
    return "".join(words_of(name)[-1:])


def _factor(rows: Sequence[Words]) -> tuple[list[str], dict[Words, Words]]:
    head = _shared(rows)
    tail = _shared([row[head:][::-1] for row in rows])
    middles = {row: row[head : len(row) - tail] for row in rows}
    texts = ["", ""]
    values: dict[Words, Words] = {middle: ("".join(middle),) for middle in middles.values()}
    for halves in _splits(values):
        if [len(block) for block in _dense_blocks(halves)] == [len(rows)]:
            left_texts, left = _factor(list(dict.fromkeys(a for a, _ in halves.values())))
            right_texts, right = _factor(list(dict.fromkeys(b for _, b in halves.values())))
            texts = [*left_texts[:-1], left_texts[-1] + right_texts[0], *right_texts[1:]]
            values = {row: left[a] + right[b] for row, (a, b) in halves.items()}
            break
    texts[0] = "".join(rows[0][:head]) + texts[0]
    texts[-1] += "".join(rows[0][len(rows[0]) - tail :])
    return texts, {row: values[middle] for row, middle in middles.items()}


def _shared(rows: Sequence[Words]) -> int:
    """How many words all rows start with. Each keeps at least one, so that no value is empty."""
    count, most = 0, min(map(len, rows)) - 1
    while count < most and len({row[count] for row in rows}) == 1:
        count += 1
    while count and not all(row[count].isalnum() for row in rows):  # Nor starts with a separator.
        count -= 1
    return count


def _splits(rows: Collection[Words]) -> Iterator[Halves]:
    """Ways to part rows in two: a value may be several words, on either side or on both."""
    for count in range(1, min(max(map(len, rows)), 24)):
        for cut in (count, -count):
            yield {row: (row[:cut], row[cut:]) for row in rows if len(row) > count}
    for mark in sorted({word for row in rows for word in row if not word.isalnum()}):
        places = {row: [n for n, word in enumerate(row) if n and word == mark] for row in rows}
        for which in (0, -1):
            yield {row: (row[: at[which]], row[at[which] :]) for row, at in places.items() if at}
    yield _at_second_fork(rows)
    backwards = _at_second_fork([row[::-1] for row in rows])
    yield {row[::-1]: (b[::-1], a[::-1]) for row, (a, b) in backwards.items()}


def _at_second_fork(rows: Collection[Words]) -> Halves:
    """Rows first differ in their first value, and where they differ again, the second begins."""
    following: dict[Words, set[Words]] = {}
    for row in rows:
        for count in range(len(row) + 1):
            following.setdefault(row[:count], set()).add(row[count : count + 1])
    forks = {row: [n for n in range(len(row)) if len(following[row[:n]]) > 1] for row in rows}
    return {row: (row[: at[1]], row[at[1] :]) for row, at in forks.items() if at[1:]}


def _dense_blocks(halves: Halves) -> list[list[Words]]:
    """Groups of rows that are most of a cross product of their first and second halves."""
    every = halves
    while True:
        lefts = Counter(left for left, _ in halves.values())
        rights = Counter(right for _, right in halves.values())
        kept = {row: (a, b) for row, (a, b) in halves.items() if lefts[a] > 1 and rights[b] > 1}
        if len(kept) == len(halves):
            break
        halves = kept
    firsts: dict[Words, Words] = {}
    links = [(left, firsts.setdefault(right, left)) for left, right in halves.values()]
    leader = leaders(lefts, links)
    blocks = group_by(halves, lambda row: leader[halves[row][0]])

    # In a triangle of numbers, such as ranks and ranks per node, a corner is alone in its line.
    shapes = {_without_numbers(row): block for block in blocks.values() for row in block}
    for row in every:
        if row not in halves and (block := shapes.get(_without_numbers(row))):
            block.append(row)
    order = {row: number for number, row in enumerate(every)}

    def density(block: Sequence[Words]) -> float:
        sizes = [len({every[row][side] for row in block}) for side in (0, 1)]
        return len(block) / sizes[0] / sizes[1]

    dense = [block for block in blocks.values() if density(block) >= _LEAST_DENSITY]
    return [sorted(block, key=order.__getitem__) for block in dense]


def _without_numbers(row: Words) -> Words:
    return tuple("0" if word.isdigit() else word for word in row)
