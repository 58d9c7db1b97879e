"""The families that are worth trying as loops, the most promising first."""

import operator
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence

from recipe_build.adopt.axes import RANKS, phrases_of, ranks_in
from recipe_build.adopt.families import Family, family_of, first_word, grouped, last_word
from recipe_build.adopt.importer.writing.clauses import Clause
from recipe_build.adopt.importer.writing.entries import GENERATORS, Entry
from recipe_build.adopt.precision_families import precision_families
from recipe_build.adopt.quoting import escaped
from recipe_build.adopt.rank_families import RankedNames, marker, without_numbers


def candidates(
    entries: Mapping[str, Entry],
    done: Collection[Entry],
    clauses: Callable[[Entry], Sequence[Clause]],
) -> Iterator[Family]:
    """Matrices, and then ever smaller groups of what is left. `done` grows meanwhile."""

    def left() -> list[str]:
        return [name for name, entry in entries.items() if entry not in done]

    def shape(name: str, values: Sequence[str], flags: int = 0) -> Hashable:
        longest_first = sorted(map(escaped, filter(None, values)), key=len, reverse=True)
        own = re.compile("|".join(map(re.escape, longest_first)), flags)
        return tuple(own.sub("", clause.text) for clause in clauses(entries[name]))

    def parts(family: Family) -> Iterator[list[str]]:
        keys: list[Callable[[str], Hashable]] = [
            lambda name: shape(name, family.cells[name]),
            lambda name: shape(name, family.cells[name], re.IGNORECASE),
            lambda name: first_word(family.cells[name][0]),
        ]
        for key in keys:
            yield from grouped((n for n in family.cells if entries[n] not in done), key)

    tests = {name: clues_of(entry) for name, entry in entries.items() if entry.kind == "test"}
    is_generator = next(iter(entries.values())).kind in GENERATORS
    ranked = RankedNames(ranks_in(tests))
    yield from ranked.matrices(entries)
    yield from ranked.families(left(), marker)
    yield from (f for f in ranked.families(left(), without_numbers) if f.axis_count > 1)
    for side in (marker, operator.itemgetter(0), operator.itemgetter(1), tuple):
        for family in ranked.families(left(), side):
            yield family
            for part in parts(family):
                yield from ranked.families(part, side)
    if not is_generator:
        yield from precision_families(left(), without_numbers)
        yield from precision_families(left(), tuple)
    keys: list[Callable[[str], Hashable]] = [
        lambda name: re.sub(r"\d+", "", name),
        lambda name: entries[name].family_hint,
        first_word,
        last_word,
        lambda name: shape(name, [name]),
    ]
    if is_generator:  # Those of one user belong together.
        keys[:2] = keys[1::-1]
    for key in keys:
        for family in map(family_of, grouped(left(), key)):
            yield family
            yield from map(family_of, parts(family))


def clues_of(entry: Entry) -> list[str]:
    def plain(text: str) -> str:
        return text.strip("\"'")

    ranks, _, ppn = plain(str(entry.settings.get("procs", ""))).partition(":")
    clues = [f"{RANKS}={ranks}", f"ppn={ppn or ranks}", *map(plain, entry.items("defines"))]
    for key, value in entry.settings.items():
        if isinstance(value, dict):
            clues += [f"{name}={plain(text)}" for name, text in value.items()]
        elif key in ("threads", "linkage", "cxx_std", "c_std"):
            clues.append(f"{key}={plain(str(value))}")
    clues += phrases_of([*map(plain, entry.items("args") + entry.items("run"))])
    return clues + [clue for inner in entry.blocks for clue in clues_of(inner)]
