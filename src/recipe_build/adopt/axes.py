"""Give the axes of a family the names that its author would."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from recipe_build.adopt.families import Family, family_of, first_word, grouped, is_number
from recipe_build.adopt.rank_families import RankedNames, marker

DEVICE_SPELLINGS = {
    **dict.fromkeys(("cpu", "host", "serial", "seq"), "cpu"),
    **dict.fromkeys(("openmp", "omp"), "openmp"),
    **dict.fromkeys(("opencl", "ocl", "cl"), "opencl"),
    "cuda": "cuda",
    "hip": "hip",
    "rocm": "hip",
    "sycl": "sycl",
}
_TYPES = re.compile(r"float|double|half|long|short|char|u?int\d*|[fiu]p?\d+|bf16|complex\w*")
RANKS = "ranks"
_EMPTY_WORDS = ("test", "tests", "use", "with", "enable", "have", "d", "is", "run", "filter")

# For each name, phrases that may hold a value after the word for it: `ALGO=ring`, `ranks=4`.
Clues = Mapping[str, Sequence[str]]


def infer_axes(clues: Clues) -> dict[str, dict[str, str]]:
    """The axes of each name that is in a family."""
    ranked = RankedNames(ranks_in(clues))
    families = list(ranked.matrices(clues))
    placed = {name for family in families for name in family.cells}
    families += ranked.families([name for name in clues if name not in placed], marker)
    placed = {name for family in families for name in family.cells}
    rest = [name for name in clues if name not in placed]
    # A lone axis is worth having only if it is a number or a setting; any names have a pattern.
    for key in (lambda name: re.sub(r"\d+", "", name), first_word):
        for family in map(family_of, grouped(rest, key)):
            if all(map(is_number, family.column(0))) or any(_words_before(family, 0, clues)):
                families.append(family)
                rest = [name for name in rest if name not in family.cells]
    axes: dict[str, dict[str, str]] = {}
    for family in families:
        names = axis_names(family, clues)
        axes |= {name: dict(zip(names, cell, strict=True)) for name, cell in family.cells.items()}
        # The names may say it in another way, as `3x2` does.
        ranks = {name: ranked.ranks[name] for name in family.cells if name in ranked.ranks}
        for name, count in ranks.items() if len(set(ranks.values())) > 1 else ():
            axes[name].setdefault(RANKS, str(count))
    return axes


def ranks_in(clues: Clues) -> dict[str, int]:
    """Those of the names whose first clue gives their ranks."""
    found = {
        name: re.fullmatch(rf"{RANKS}=(\d+)", "".join(each[:1])) for name, each in clues.items()
    }
    return {name: int(match[1]) for name, match in found.items() if match}


def axis_names(family: Family, clues: Clues, taken: Collection[str] = ()) -> list[str]:
    evidence = [list(_words_before(family, axis, clues)) for axis in range(family.axis_count)]
    names: list[str] = []
    for axis, words in enumerate(evidence):
        # In SEND_TAUSCH_CPU and RECV_TAUSCH_CPU, the word that differs is the name.
        others = {word for other in evidence if other is not words for word in other}
        wishes = [word for word in words if word not in others or word == RANKS]
        wishes += _guesses(family, axis)
        wishes += [f"{wishes[-1]}{number}" for number in range(2, len(taken) + len(evidence) + 3)]
        names.append(next(wish for wish in wishes if wish not in taken and wish not in names))
    return names


def _words_before(family: Family, axis: int, clues: Clues) -> Iterator[str]:
    """Words that stand before the axis's value in a phrase that every member has, nearest first."""
    if "" in family.column(axis):
        return
    shared: list[str] | None = None
    for name, cell in family.cells.items():
        spellings = "|".join(
            map(re.escape, {cell[axis], DEVICE_SPELLINGS.get(cell[axis], cell[axis])})
        )
        ending = re.compile(rf"(.*[^a-z0-9])(?:{spellings})\W*", re.IGNORECASE)
        starts = [found[1] for found in map(ending.fullmatch, clues[name]) if found]
        shared = starts if shared is None else [start for start in shared if start in starts]
    for start in shared or ():
        words = re.findall(r"[a-z][a-z0-9]*", start.lower())
        yield from (word for word in reversed(words) if word not in _EMPTY_WORDS)


def _guesses(family: Family, axis: int) -> list[str]:
    values = family.values(axis)
    guesses = []
    if family.texts[axis + 1].strip("_-.") in ("2", "to"):
        guesses.append("sender")
    if axis and family.texts[axis].strip("_-.") in ("2", "to"):
        guesses.append("receiver")
    if all(value.lower() in DEVICE_SPELLINGS for value in values):
        return [*guesses, "device", "backend"]
    if all(map(_TYPES.fullmatch, values)):
        return [*guesses, "type"]
    if all(map(is_number, values)):
        touching = re.findall(r"[a-z]+$", family.texts[axis].lower())
        return [*guesses, *(word for word in touching if word not in _EMPTY_WORDS), "n"]
    return (
        [*guesses, "name", "variant"] if family.axis_count == 1 else [*guesses, "case", "variant"]
    )


def phrases_of(arguments: Sequence[str]) -> list[str]:
    """The flags in a command, each with the word after it too, as in `--algo ring`."""
    pairs = itertools.pairwise(arguments)
    flags = [word for word in arguments if word.startswith("-")]
    return flags + [f"{flag} {value}" for flag, value in pairs if flag.startswith("-")]
