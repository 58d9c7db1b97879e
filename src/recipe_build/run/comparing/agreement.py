"""`agree`: hold each cell's result back until it has been compared with its group's first."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from attrs import evolve

from recipe_build.base.diagnostics import counted
from recipe_build.run.choosing.partners import groups
from recipe_build.run.comparing.comparison import Comparison
from recipe_build.run.comparing.difference import Product, first_difference
from recipe_build.run.comparing.lines import Rules
from recipe_build.run.judging import output
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


class Agreement:
    def __init__(self, tests: Sequence[Test]) -> None:
        self._groups = {group[0].agree_group: _Group(group) for group in groups(tests)}

    def released(self, result: Result) -> list[Result | Comparison]:
        """What waits for no test now. It may not be among them, and earlier ones may."""
        if not result.test.agree_group or result.test.disabled:
            return [result]
        return list(self._groups[result.test.agree_group].add(result))

    def remaining(self) -> list[Result | Comparison]:
        """Those that are still held, once no more tests will end."""
        return [result for group in self._groups.values() for result in group.close()]


class _Group:
    def __init__(self, tests: Sequence[Test]) -> None:
        self._in_order = deque(test.name for test in tests)  # Those that may yet be the first.
        self._running = set(self._in_order)
        self._held: dict[str, Result] = {}
        self._first: Result | None = None

    def add(self, result: Result) -> Iterator[Result | Comparison]:
        self._running.discard(result.test.name)
        if result.passed and result.copies:  # `recipe run` keeps none.
            self._held[result.test.name] = result
        else:
            yield result
        yield from self._release()

    def close(self) -> Iterator[Result | Comparison]:
        self._running.clear()
        return self._release()

    def _release(self) -> Iterator[Result | Comparison]:
        while not self._first and self._in_order and self._in_order[0] not in self._running:
            self._first = self._held.get(self._in_order.popleft())
        if not (first := self._first):
            return
        name = first.test.name
        if len(self._held) > 1 and name in self._held:
            yield evolve(self._held.pop(name), compared=True)
        if name not in self._held:
            yield from (_comparison(held, first) for held in self._held.values())
            self._held.clear()
        elif not self._running:
            axes = " or ".join(first.test.agree)
            alone = f"not compared: no test that differs only in {axes} ran and passed"
            reason = "; ".join(filter(None, [first.reason, alone]))
            yield evolve(self._held.pop(name), compared=False, reason=reason)


def _comparison(result: Result, first: Result) -> Comparison:
    return Comparison(result, functools.partial(_compared, first), [*result.copies, *first.copies])


def _compared(first: Result, result: Result) -> Result:
    result = evolve(result, compared=True, partner=first.test)
    try:
        reason = _difference(result, first)
    except output.READING_ERRORS as error:
        reason = output.trouble(error)
    return result.as_failure(reason) if reason else result


def _difference(result: Result, first: Result) -> str | None:
    """Files are paired by their place in the list, since their names may hold an axis."""
    own, theirs = result.test.agree_files, first.test.agree_files
    if len(own) != len(theirs):
        files = counted(len(own), "file")
        return f"its `agree_files` has {files}, and that of {first.test.name} has {len(theirs)}"
    for copy, reference, file, other in zip_longest(result.copies, first.copies, own, theirs):
        name, product = f"{first.test.name}'s {other or 'output'}", Product([copy], file)
        if difference := first_difference(reference, name, product, Rules.of(result.test)):
            return difference.reason
    return None
