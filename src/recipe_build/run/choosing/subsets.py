"""Parts of a selection that are the same on every machine: shards, and a pairwise cover."""

from __future__ import annotations

import heapq
import itertools
import random
from collections import Counter
from collections.abc import Sequence

from recipe_build.base.walks import leaders
from recipe_build.run.choosing.partners import links_in_groups
from recipe_build.run.choosing.scratch import previous_in_scratch
from recipe_build.state.manifest import Test

_MOST_COVERS_TRIED = 200
_PAIRS_TO_VISIT = 100_000  # Shared among the tries, so a large matrix gets few.


def shard(tests: Sequence[Test], index: int, count: int) -> list[Test]:
    """Part `index` (from 1) of `count`. `tests` holds its own prerequisites; chains stay whole."""
    links = [(test.name, other) for test in tests for other in (*test.after, *test.cleanup)]
    links += previous_in_scratch(tests).items()
    links += links_in_groups(tests)
    leader = leaders(sorted(test.name for test in tests), links)
    weights: Counter[str] = Counter()
    for test in tests:
        weights[leader[test.name]] += test.ranks or 1
    loads = [(0, number) for number in range(1, min(count, len(weights)) + 1)]
    mine = set()
    for name in sorted(weights, key=lambda name: (-weights[name], name)):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + weights[name], number))
        if number == index:
            mine.add(name)
    return [test for test in tests if leader[test.name] in mine]


def pairwise(tests: Sequence[Test]) -> list[Test]:
    """The tests of a few cells that have, between them, every pair of axis values in `tests`."""
    cell_of = [tuple(sorted(test.axes.items())) for test in tests]
    cells = sorted(set(cell_of))
    numbers: dict[object, int] = {}
    pairs = [
        frozenset(
            numbers.setdefault(pair, len(numbers))
            for pair in itertools.combinations(cell, min(2, len(cell)))
        )
        for cell in cells
    ]
    tries = max(1, min(_MOST_COVERS_TRIED, _PAIRS_TO_VISIT // max(1, sum(map(len, pairs)))))
    best = min((_greedy_cover(pairs, random.Random(seed)) for seed in range(tries)), key=len)
    kept = {cells[index] for index in best}
    return [test for test, cell in zip(tests, cell_of, strict=True) if cell in kept]


def _greedy_cover(sets: Sequence[frozenset[int]], ties: random.Random) -> list[int]:
    # A set's gain only falls, so a stale entry is corrected when it comes to the top.
    heap = [(-len(members), ties.random(), index) for index, members in enumerate(sets)]
    heapq.heapify(heap)
    uncovered = set().union(*sets)
    chosen = []
    while uncovered:
        claimed, tie, index = heapq.heappop(heap)
        gain = len(sets[index] & uncovered)
        if gain == -claimed:
            chosen.append(index)
            uncovered -= sets[index]
        elif gain:
            heapq.heappush(heap, (-gain, tie, index))
    times = Counter(member for index in chosen for member in sets[index])
    needed = []
    for index in chosen:
        if all(times[member] > 1 for member in sets[index]):
            times.subtract(sets[index])
        else:
            needed.append(index)
    return needed
