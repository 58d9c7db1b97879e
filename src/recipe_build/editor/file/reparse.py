"""Parse a changed file again, reading only the statements around the change."""

from __future__ import annotations

import contextlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from recipe_build.base.diagnostics import RecipeError, Source, Span
from recipe_build.syntax import tree
from recipe_build.syntax.parser import parse_part


def reparse(source: Source, previous: tree.Block | None) -> tree.Block:
    """The same tree, or the same error, as `parse` gives. `previous` is of any other text."""
    whole = Span(source, 0, len(source.text))
    if previous is not None:
        with contextlib.suppress(RecursionError):  # A very long chain is too deep to move.
            return _around_change(whole, previous)
    return parse_part(whole)


def _around_change(whole: Span, previous: tree.Block) -> tree.Block:
    source = whole.source
    old, statements = previous.span.source.text, previous.statements
    shift = len(source.text) - len(old)
    prefix = _common_length(old, source.text)
    suffix = _common_length(old[prefix:][::-1], source.text[prefix:][::-1])
    # An untouched statement on each side is read too: the change may join or extend it.
    first, start = _restart(statements, prefix)
    last = bisect_left(statements, len(old) - suffix + 1, key=lambda node: node.span.start)
    rest = None
    if last < len(statements):
        anchor = statements[last].span
        with contextlib.suppress(RecipeError):
            middle = parse_part(Span(source, start, anchor.end + shift)).statements
            if middle and middle[-1].span[1:] == (anchor.start + shift, anchor.end + shift):
                rest = middle + _moved(statements[last + 1 :], source, shift)
    if rest is None:
        rest = parse_part(Span(source, start, whole.end)).statements
    return tree.Block(whole, _moved(statements[:first], source, 0) + rest)


def sound_until(text: str, previous: tree.Block | None) -> int:
    """The start of a top-level statement before which the text has no syntax error."""
    if previous is None:
        return 0
    return _restart(previous.statements, _common_length(previous.span.source.text, text))[1]


def _restart(statements: Sequence[tree.Statement], change: int) -> tuple[int, int]:
    first = max(0, bisect_left(statements, change, key=lambda node: node.span.end) - 1)
    return first, statements[first].span.start if first else 0


def _common_length(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _moved(item: Any, source: Source, shift: int) -> Any:
    """A node, or a tuple of them, with its spans in another source."""
    kind, new = type(item), tuple.__new__
    if kind is Span:
        return new(Span, (source, item[1] + shift, item[2] + shift))
    return new(kind, [_moved(i, source, shift) if isinstance(i, tuple) else i for i in item])
