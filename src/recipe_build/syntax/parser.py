"""Parse by the tables that Lark makes, and build the tree while reducing.

Lark's own loop takes twice as long, and importing it takes longer than parsing most projects.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from recipe_build.base.diagnostics import Source, Span
from recipe_build.syntax import literals, tables, tree
from recipe_build.syntax.nodes import NODES

_make: Any = tuple.__new__  # A named tuple's own constructor is a call into Python.


def parse(source: Source) -> tree.Block:
    """The statements of a file. Raises a `RecipeError` at the first syntax error."""
    span = Span(source, 0, len(source.text))
    return tree.Block(span, _parser().run(span, "start"))


def _parse_embedded(span: Span) -> tree.Expression:
    if (text := span.text).isascii() and text.isidentifier() and text not in tree.RESERVED:
        return tree.Name(span, text)
    expression: tree.Expression = _parser().run(span, "expression")
    return expression


_VALUES: dict[str, Callable[[Span], tree.Expression]] = {
    "STRING": lambda span: literals.quoted_string(span, _parse_embedded),
    "RAW_STRING": literals.raw_string,
    "NUMBER": literals.number,
    "CONSTANT": literals.constant,
}


class _Parser:
    def __init__(self) -> None:
        pattern, dropped, self._states, self._starts = tables.load()
        self._tokens = re.compile(pattern).finditer
        self._dropped = frozenset(dropped)

    def run(self, within: Span, start: str) -> Any:
        """Each token that isn't a value or dropped becomes a `Name`, whatever its text."""
        source, states = within.source, self._states
        first, last = self._starts[start]
        row = states[first]
        stack = [(row, 0)]  # Each state, with the number of parts on reaching it.
        parts: list[Any] = []
        for match in self._tokens(source.text, within.start, within.end):
            kind = match.lastgroup or tables.END
            if kind == "KIND" and kind not in row:
                kind = "NAME"
            while type(step := row.get(kind)) is list:
                length, rule, node = step
                if length:
                    del stack[-length:]
                row, before = stack[-1]
                if node:
                    parts[before:] = [NODES[node](*parts[before:])]
                if row[rule] == last and kind == tables.END:
                    return parts[0]
                row = states[row[rule]]
                stack.append((row, len(parts)))
            if step is None:
                from recipe_build.syntax.mistakes import explain

                place = match.start(match.lastgroup) if match.lastgroup else None
                raise explain(within, place, row, parts, embedded=start != "start")
            if kind not in self._dropped:
                begin, end = match.span(match.lastindex or 0)
                span, value = _make(Span, (source, begin, end)), _VALUES.get(kind)
                parts.append(
                    value(span) if value else _make(tree.Name, (span, source.text[begin:end]))
                )
            row = states[step]
            stack.append((row, len(parts)))
        raise AssertionError("the pattern always matches the end")


_parser = functools.cache(_Parser)
