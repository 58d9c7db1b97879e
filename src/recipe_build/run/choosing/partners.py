"""The groups of tests that must `agree`, and whom a part of one needs to be compared with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from recipe_build.state.manifest import Test


def groups(tests: Iterable[Test]) -> list[list[Test]]:
    """Each in the order of `tests`, without those that are disabled."""
    found: dict[str, list[Test]] = {}
    for test in tests:
        if test.agree_group and not test.disabled:
            found.setdefault(test.agree_group, []).append(test)
    return list(found.values())


def links_in_groups(tests: Iterable[Test]) -> Iterator[tuple[str, str]]:
    """For shards, which must be the same where other tests are disabled."""
    firsts: dict[str, str] = {}
    for test in tests:
        if test.agree_group:
            yield test.name, firsts.setdefault(test.agree_group, test.name)


def needs_no_device(test: Test) -> bool:
    return not (test.devices or test.gpus)


def partners(
    chosen: Iterable[Test],
    candidates: Sequence[Test],
    should_pass: Callable[[Test], bool] = needs_no_device,
) -> list[Test]:
    """The further `candidates` that the chosen need: first of all, the first of their groups.

    That one may be skipped or fail, so each also gets a partner that `should_pass`, if any does.
    """
    names, found = {test.name for test in chosen}, []
    for group in groups(candidates):
        if wanting := {test.name for test in group if test.name in names}:
            sure = [test.name for test in group if should_pass(test)]
            kept = {*wanting, group[0].name, *sure[:1]}
            if len(kept.intersection(sure)) == 1 and sure[0] in wanting:
                kept.update(sure[:2])
            if len(kept) == 1:
                kept.update(test.name for test in group[:2])
            found += [test for test in group if test.name in kept and test.name not in names]
    return found
