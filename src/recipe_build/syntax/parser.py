"""Drive Lark over `recipe.lark`, and build the tree as it reduces."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any

from lark import Lark, Token, UnexpectedInput

from recipe_build.diagnostics import RecipeError, Source, Span
from recipe_build.files import user_cache_folder
from recipe_build.syntax import tree
from recipe_build.syntax.literals import number, quoted_string, raw_string
from recipe_build.syntax.mistakes import explain
from recipe_build.syntax.scanner import Scanner

_TOKEN: Any = Token
_CONSTANTS = {"true": True, "false": False, "none": None}


def parse(source: Source) -> tree.Block:
    """The statements of a file. Raises a `RecipeError` at the first syntax error."""
    return parse_part(Span(source, 0, len(source.text)))


def parse_part(span: Span) -> tree.Block:
    """The statements in a stretch of a file."""
    block: tree.Block = _parse(span, "start")
    return block


def _parse_embedded(span: Span) -> tree.Expression:
    if (text := span.text).isascii() and text.isidentifier() and text not in tree.RESERVED:
        return tree.Name(span, text)
    expression: tree.Expression = _parse(span, "expression")
    return expression


def _parse(span: Span, start: str) -> Any:
    outer, _BUILDER.within = _BUILDER.within, span
    try:
        return _scanner().parse(span.text, start)
    except UnexpectedInput as error:
        raise explain(error, span, embedded=start != "start") from None
    finally:
        _BUILDER.within = outer


@functools.cache
def _scanner() -> Scanner:
    return Scanner(_lark())


def _lark() -> Lark:
    here = os.path.dirname(os.path.abspath(__file__))
    grammar = f"{here}/recipe.lark"
    if not os.path.exists(grammar):  # A checkout, not a wheel.
        grammar = f"{here}/../../../grammars/recipe.lark"
    with contextlib.suppress(OSError):
        os.makedirs(user_cache_folder(), exist_ok=True)
    with open(grammar, encoding="utf-8") as file:
        return Lark(
            file.read(),
            parser="lalr",
            start=["start", "expression"],
            transformer=_BUILDER,
            cache=f"{user_cache_folder()}/parser-{sys.implementation.cache_tag}",
        )


class _Builder:
    """One method for each rule, and for each terminal that is a value."""

    within = Span(Source("", ""), 0, 0)

    def _span(self, first: Any, last: Any) -> Span:
        """From the start of one token or node to the end of another."""
        source, offset, _ = self.within
        start = first.span.start if type(first) is not _TOKEN else first.start_pos + offset
        end = last.span.end if type(last) is not _TOKEN else last.end_pos + offset
        return Span(source, start, end)

    def _name(self, token: Token) -> tree.Name:
        return tree.Name(self._span(token, token), token.value)

    def _name_or_string(self, item: Any) -> Any:
        return self._name(item) if type(item) is Token else item

    def STRING(self, token: Token) -> tree.Literal | tree.Interpolation:
        return quoted_string(self._span(token, token), _parse_embedded)

    def RAW_STRING(self, token: Token) -> tree.Literal:
        return raw_string(self._span(token, token))

    def NUMBER(self, token: Token) -> tree.Literal:
        return number(self._span(token, token))

    def CONSTANT(self, token: Token) -> tree.Literal:
        return tree.Literal(self._span(token, token), _CONSTANTS[token])

    def start(self, items: list[Any]) -> tree.Block:
        return tree.Block(self.within, tuple(items))

    def block(self, items: list[Any]) -> tree.Block:
        return tree.Block(self._span(items[0], items[-1]), tuple(items[1:-1]))

    def declaration(self, items: list[Any]) -> tree.Declare:
        kind, name, body = items
        span = self._span(kind, body or name)
        return tree.Declare(span, self._name(kind), self._name_or_string(name), body)

    def nameless_declaration(self, items: list[Any]) -> tree.Declare:
        kind, body = items
        return tree.Declare(self._span(kind, body or kind), self._name(kind), None, body)

    def assignment(self, items: list[Any]) -> tree.Assign:
        key, operator, value = items
        return tree.Assign(self._span(key, value), self._name(key), operator == "+=", value)

    def let(self, items: list[Any]) -> tree.Let:
        keyword, name, _, value = items
        return tree.Let(self._span(keyword, value), self._name(name), value)

    def for_loop(self, items: list[Any]) -> tree.For:
        condition = items[3] if len(items) == 5 else None
        return tree.For(self._span(items[0], items[-1]), items[1], condition, items[-1])

    def if_chain(self, items: list[Any]) -> tree.If:
        keyword, condition, then = items[:3]
        otherwise = items[4] if len(items) == 5 else None
        return tree.If(self._span(keyword, otherwise or then), condition, then, otherwise)

    def template(self, items: list[Any]) -> tree.Template:
        keyword, name, _, *parameters, _, body = items
        return tree.Template(self._span(keyword, body), self._name(name), tuple(parameters), body)

    def axes(self, items: list[Any]) -> tuple[tree.Axis, ...]:
        return tuple(items)

    def axis(self, items: list[Any]) -> tree.Axis:
        name, _, values = items
        return tree.Axis(self._span(name, values), self._name(name), values)

    def parameter(self, items: list[Any]) -> tree.Parameter:
        default = items[2] if len(items) == 3 else None
        return tree.Parameter(self._span(items[0], items[-1]), self._name(items[0]), default)

    def conditional(self, items: list[Any]) -> tree.Conditional:
        return tree.Conditional(self._span(items[0], items[2]), *items)

    def binary(self, items: list[Any]) -> tree.Binary:
        left, operator, right = items
        return tree.Binary(self._span(left, right), left, operator.value, right)

    def not_in(self, items: list[Any]) -> tree.Binary:
        return tree.Binary(self._span(items[0], items[3]), items[0], "not in", items[3])

    def unary(self, items: list[Any]) -> tree.Unary:
        operator, operand = items
        return tree.Unary(self._span(operator, operand), operator.value, operand)

    def name(self, items: list[Any]) -> tree.Name:
        return self._name(items[0])

    def field(self, items: list[Any]) -> tree.Field:
        subject, name = items
        return tree.Field(self._span(subject, name), subject, self._name(name))

    def index(self, items: list[Any]) -> tree.Index:
        return tree.Index(self._span(items[0], items[3]), items[0], items[2])

    def group(self, items: list[Any]) -> tree.Group:
        return tree.Group(self._span(items[0], items[2]), items[1])

    def comprehension(self, items: list[Any]) -> tree.Comprehension:
        condition = items[5] if len(items) == 7 else None
        return tree.Comprehension(self._span(items[0], items[-1]), items[1], items[3], condition)

    def record(self, items: list[Any]) -> tree.Record:
        return tree.Record(self._span(items[0], items[-1]), tuple(items[1:-1]))

    def entry(self, items: list[Any]) -> tree.Entry:
        key, _, value = items
        return tree.Entry(self._span(key, value), self._name_or_string(key), value)

    def call(self, items: list[Any]) -> tree.Call:
        name, _, *arguments, close = items
        named = False
        for argument in arguments:
            if named and argument.name is None:
                raise RecipeError("an argument without a name follows a named one", argument.span)
            named = argument.name is not None
        return tree.Call(self._span(name, close), self._name(name), tuple(arguments))

    def argument(self, items: list[Any]) -> tree.Argument:
        name = self._name(items[0]) if len(items) == 3 else None
        return tree.Argument(self._span(items[0], items[-1]), name, items[-1])

    def list(self, items: Any) -> tree.List:
        return tree.List(self._span(items[0], items[-1]), tuple(items[1:-1]))


_BUILDER = _Builder()
