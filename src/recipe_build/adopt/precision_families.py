"""Families whose names have BLAS's letter for a precision inside a word: `xslu` and `xdlu`."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator

from recipe_build.adopt.families import Family, grouped
from recipe_build.adopt.rank_families import Sides, family_around

_LETTERS = "sdcz"
_FEWEST = 3  # Fewer may well be chance.


def precision_families(
    names: Collection[str], key: Callable[[Sides], Hashable]
) -> Iterator[Family]:
    """One for each group of the names whose sides have one key."""
    options = {
        name: [(name[:n], name[n + 1 :]) for n, letter in enumerate(name) if letter in _LETTERS]
        for name in names
    }
    members = Counter(sides for each in options.values() for sides in each)
    best = {name: max(each, key=members.__getitem__) for name, each in options.items() if each}
    for group in grouped((n for n in best if members[best[n]] >= _FEWEST), lambda n: key(best[n])):
        yield family_around({name: best[name] for name in group})


def are_precisions(values: Collection[str]) -> bool:
    return len(values) >= _FEWEST and set(values) <= set(_LETTERS)
