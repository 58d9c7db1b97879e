"""Choose tests by name, axis and label, and say what was nearest when nothing matches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError, counted, nearest, warn
from recipe_build.base.walks import reachable
from recipe_build.state.manifest import Test

_MOST_LISTED = 12


class NoMatch(RecipeError):
    """The command line was understood, and selects no test (exit status 4)."""


class Shard(NamedTuple):
    number: int  # From 1.
    total: int


class Criteria(NamedTuple):
    filters: Sequence[str] = ()
    excludes: Sequence[str] = ()
    where: Sequence[tuple[str, str]] = ()  # An axis, and its values with commas between them.
    labels: Sequence[str] = ()
    everything: bool = False  # Start from all tests, even those with `by_default = false`.


def select(tests: Sequence[Test], criteria: Criteria) -> list[Test]:
    """The tests that meet all the criteria, in the manifest's order. Never empty."""
    filters = [_searcher("--filter", pattern) for pattern in criteria.filters]
    excludes = [_searcher("--exclude", pattern) for pattern in criteria.excludes]
    if not tests:
        raise NoMatch("this project has no tests")
    chosen = list(tests)
    if filters:
        chosen = _named(tests, criteria.filters, filters)
    for axis, values in _wanted_values(tests, criteria.where).items():
        chosen = [test for test in chosen if test.axes.get(axis) in values]
    if criteria.labels:
        known = dict.fromkeys(label for test in tests for label in test.labels)
        for label in criteria.labels:
            if label not in known:
                raise _unknown(f"no test has the label `{label}`", label, known, "labels")
        chosen = [test for test in chosen if any(label in test.labels for label in criteria.labels)]
    if not chosen:
        raise NoMatch("no test meets all of the conditions, though each is met by some")
    if not (filters or criteria.where or criteria.labels or criteria.everything):
        chosen = [test for test in chosen if test.by_default]
        if not chosen:
            raise NoMatch(
                "no test runs by default", help="choose some with --filter, --where or --label"
            )
    kept = chosen
    for search in excludes:
        kept = [test for test in kept if not search(test.own_name)]
    if not kept:
        raise NoMatch(f"--exclude leaves none of the {counted(len(chosen), 'test')} selected")
    return kept


def with_prerequisites(chosen: Sequence[Test], tests: Sequence[Test]) -> list[Test]:
    """`chosen` and all that they come `after`, in the order of `tests`."""
    pending = [test for test in chosen if test.after or test.cleanup]
    if not pending:
        return list(chosen)
    by_name = {test.name: test for test in tests}
    names = {test.name for test in chosen}
    while pending:
        test = pending.pop()
        for name in (*test.after, *test.cleanup):
            if name not in by_name:
                raise RecipeError(f"the test `{test.name}` comes after `{name}`, which is no test")
            if name not in names:
                names.add(name)
                pending.append(by_name[name])
    return [test for test in tests if test.name in names]


def with_followers(names: Iterable[str], tests: Sequence[Test]) -> set[str]:
    """These names, and those of all the tests that come after them."""
    followers: dict[str, list[str]] = {}
    for test in tests:
        for name in (*test.after, *test.follows):
            followers.setdefault(name, []).append(test.name)
    return set(reachable(names, lambda name: followers.get(name, ())))


def exact_pattern(name: str) -> str:
    """A filter for just this name, with no more backslashes than it needs."""
    return "^" + re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", name) + "$"


_Search = Callable[[str], object]


def name_test(filters: Sequence[str]) -> Callable[[str], object]:
    """Whether `--filter` takes a name."""
    first, *others = (_searcher("--filter", pattern) for pattern in filters)
    return (lambda name: first(name) or any(s(name) for s in others)) if others else first


def _searcher(flag: str, pattern: str) -> _Search:
    try:
        return re.compile(pattern).search
    except (re.error, OverflowError, RecursionError) as error:
        hint = "`.*` stands for any text" if pattern.startswith("*") else None
        raise RecipeError(
            f"{flag} `{pattern}` is not a regular expression: {error}", help=hint
        ) from None


def _named(tests: Sequence[Test], patterns: Sequence[str], searches: list[_Search]) -> list[Test]:
    matches = [{test.name for test in tests if search(test.own_name)} for search in searches]
    idle = [pattern for pattern, names in zip(patterns, matches, strict=True) if not names]
    if len(idle) == len(patterns):
        close = _nearest_names(idle[0], [test.own_name for test in tests])
        raise NoMatch(
            "no test matches " + " or ".join(f"`{pattern}`" for pattern in idle),
            help=f"the nearest names are {_listed(close)}"
            if close
            else "`recipe test --list` prints the names",
        )
    for pattern in idle:
        warn(f"no test matches `{pattern}`")
    wanted = set().union(*matches)
    return [test for test in tests if test.name in wanted]


def _nearest_names(pattern: str, names: Sequence[str]) -> list[str]:
    """A filter is usually part of a name, so compare it with runs of the names' words."""
    text = re.sub(r"[\\^$*]", "", pattern)
    width = max(1, len(re.findall(r"[^\W_]+", text)))
    holders: dict[str, list[str]] = {}
    for name in names:
        words = [word.span() for word in re.finditer(r"[^\W_]+", name)]
        runs = [name[a[0] : b[1]] for a, b in zip(words, words[width - 1 :], strict=False)]
        for part in runs or [name]:
            holders.setdefault(part, []).append(name)
    close = [name for part in nearest(text, holders) for name in holders[part]]
    return list(dict.fromkeys(close))[:5] or nearest(text, names, 5)


def _wanted_values(tests: Sequence[Test], where: Sequence[tuple[str, str]]) -> dict[str, set[str]]:
    wanted: dict[str, set[str]] = {}
    for axis, text in where:
        known = dict.fromkeys(test.axes[axis] for test in tests if axis in test.axes)
        if not known:
            axes = dict.fromkeys(name for test in tests for name in test.axes)
            raise _unknown(f"no test has the axis `{axis}`", axis, axes, "axes")
        for value in [text] if text in known else text.split(","):
            if value not in known:
                raise _unknown(f"no test has {axis}={value}", value, known, f"values of {axis}")
            wanted.setdefault(axis, set()).add(value)
    return wanted


def _unknown(message: str, name: str, known: Iterable[str], plural: str) -> NoMatch:
    names = list(known)
    guess = "".join(f"did you mean `{match}`? " for match in nearest(name, names))
    listing = f"the {plural} are {_listed(names)}" if names else f"there are no {plural}"
    return NoMatch(message, help=guess + (listing[0].upper() + listing[1:] if guess else listing))


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
