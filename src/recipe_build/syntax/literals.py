"""The values of constant, number and string tokens."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Callable

from recipe_build.base.diagnostics import RecipeError, Span
from recipe_build.syntax import tree

LARGEST_INTEGER = 2**64
USE_A_RAW_STRING = "for plain text use a raw string, '…'; or write {{ and }} for braces"

_CONSTANTS = {"true": True, "false": False, "none": None}
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\\\": "\\", '\\"': '"', "{{": "{", "}}": "}"}
_SPECIAL = re.compile(r"\\.|\{\{|\}\}|\$\{(?!\{)|[{}]")
_INSIDE_BRACES = re.compile(r"'[^']*'|[{}]")


def constant(span: Span) -> tree.Literal:
    return tree.Literal(span, _CONSTANTS[span.text])


def number(span: Span) -> tree.Literal:
    text = span.text
    value = int(text) if text.isdigit() and len(text) < 30 else float(text)
    if len(text) > 64 or not math.isfinite(value) or (text.isdigit() and value > LARGEST_INTEGER):
        raise RecipeError(
            "this number is too large", span, help="put it in quotes to use it as text"
        )
    return tree.Literal(span, value)


def raw_string(span: Span) -> tree.Literal:
    text = span.text
    if not text.startswith("'''"):
        return tree.Literal(span, text[1:-1])
    return tree.Literal(span, textwrap.dedent(text[3:-3].replace("\r\n", "\n")).removeprefix("\n"))


def quoted_string(
    span: Span, parse_expression: Callable[[Span], tree.Expression]
) -> tree.Literal | tree.Interpolation:
    source, position, end = span
    position, end = position + 1, end - 1
    parts: list[str | tree.Expression] = []
    plain = ""
    while special := _SPECIAL.search(source.text, position, end):
        plain += source.text[position : special.start()]
        position = special.end()
        if special[0] in _ESCAPES:
            plain += _ESCAPES[special[0]]
            continue
        opening = Span(source, special.start(), special.end())
        if special[0] != "{":
            raise _misplaced(opening)
        inner = Span(source, position, _closing_brace(opening, end))
        expression = parse_expression(inner)
        position = inner.end + 1
        if isinstance(expression, tree.Literal) and type(expression.value) in (int, float):
            braces = Span(source, opening.start, position)
            raise RecipeError(
                f"`{braces.text}` interpolates a number", braces, help=USE_A_RAW_STRING
            )
        parts += [plain, expression] if plain else [expression]
        plain = ""
    plain += source.text[position:end]
    if not parts:
        return tree.Literal(span, plain)
    return tree.Interpolation(span, (*parts, plain) if plain else tuple(parts))


def _closing_brace(opening: Span, end: int) -> int:
    depth = 1
    for match in _INSIDE_BRACES.finditer(opening.source.text, opening.end, end):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    raise RecipeError(
        "this `{` is never closed",
        opening,
        help=f"inside braces, strings take single quotes; {USE_A_RAW_STRING}",
    )


def _misplaced(span: Span) -> RecipeError:
    if span.text == "${":
        return RecipeError(
            "`${` is not interpolation",
            span,
            help="write {name} for a recipe's value, or use a raw string, '…', to keep `${`",
        )
    if span.text == "}":
        return RecipeError("this `}` closes nothing", span, help=USE_A_RAW_STRING)
    return RecipeError(
        f"unknown escape `{span.text}`",
        span,
        help="the escapes are \\n \\t \\\\ and \\\"; in a raw string, '…', a backslash is text",
    )
