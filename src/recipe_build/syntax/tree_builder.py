"""The node that each terminal and rule of the grammar becomes, while Lark parses."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from itertools import pairwise

from lark import Token, Transformer, v_args

from recipe_build.base.diagnostics import RecipeError, Span
from recipe_build.syntax import literals, tree
from recipe_build.syntax.tree import Axis, Block, Expression, Name

_Label = Name | tree.Literal | tree.Interpolation
_being_read: ContextVar[Span] = ContextVar("being_read")


@contextlib.contextmanager
def reading(span: Span) -> Iterator[None]:
    """Say where the text that Lark is given lies in its file, which tokens don't know."""
    before = _being_read.set(span)
    try:
        yield
    finally:
        _being_read.reset(before)


def _place(part: Token | tree.Node) -> Span:
    if not isinstance(part, Token):
        return part.span
    source, offset, _ = _being_read.get()
    start = offset + (part.start_pos or 0)
    return Span(source, start, start + len(part))


def _span(first: Token | tree.Node, last: Token | tree.Node) -> Span:
    source, start, _ = _place(first)
    return Span(source, start, _place(last).end)


@v_args(inline=True)
class TreeBuilder(Transformer[Token, tree.Node]):
    """Lark calls each method by the grammar's name for it. An absent `[part]` comes as None."""

    def __init__(self, parse_interpolated: Callable[[Span], Expression]) -> None:
        super().__init__()
        self._parse_interpolated = parse_interpolated

    def NAME(self, token: Token) -> Name:
        return Name(_place(token), token.value)

    KIND = NAME

    def STRING(self, token: Token) -> tree.Literal | tree.Interpolation:
        return literals.quoted_string(_place(token), self._parse_interpolated)

    def RAW_STRING(self, token: Token) -> tree.Literal:
        return literals.raw_string(_place(token))

    def NUMBER(self, token: Token) -> tree.Literal:
        return literals.number(_place(token))

    def CONSTANT(self, token: Token) -> tree.Literal:
        return literals.constant(_place(token))

    def start(self, *statements: tree.Statement) -> Block:
        return Block(_being_read.get(), statements)

    def block(self, *parts: *tuple[Token, *tuple[tree.Statement, ...], Token]) -> Block:
        return Block(_span(parts[0], parts[-1]), parts[1:-1])

    def declaration(self, kind: Name, name: _Label, body: Block | None) -> tree.Declare:
        return tree.Declare(_span(kind, body or name), kind, name, body)

    def nameless_declaration(self, kind: Name, body: Block | None) -> tree.Declare:
        return tree.Declare(_span(kind, body or kind), kind, None, body)

    def assignment(self, key: Name, sign: Token, value: Expression) -> tree.Assign:
        return tree.Assign(_span(key, value), key, sign.type == "EXTEND", value)

    def let(self, keyword: Token, name: Name, _: Token, value: Expression) -> tree.Let:
        return tree.Let(_span(keyword, value), name, value)

    def for_loop(
        self, keyword: Token, axes: tuple[Axis, ...], condition: Expression | None, body: Block
    ) -> tree.For:
        return tree.For(_span(keyword, body), axes, condition, body)

    def if_chain(
        self, keyword: Token, condition: Expression, then: Block, otherwise: Block | tree.If | None
    ) -> tree.If:
        return tree.If(_span(keyword, otherwise or then), condition, then, otherwise)

    def template(
        self, keyword: Token, name: Name, parameters: tuple[tree.Parameter, ...], body: Block
    ) -> tree.Template:
        return tree.Template(_span(keyword, body), name, parameters, body)

    def axes(self, *axes: Axis) -> tuple[Axis, ...]:
        return axes

    def axis(self, name: Name, _: Token, values: Expression) -> Axis:
        return Axis(_span(name, values), name, values)

    def condition(self, _: Token, condition: Expression) -> Expression:
        return condition

    def otherwise(self, _: Token, branch: Block | tree.If) -> Block | tree.If:
        return branch

    def parameters(
        self, *parts: *tuple[Token, *tuple[tree.Parameter, ...], Token]
    ) -> tuple[tree.Parameter, ...]:
        return parts[1:-1]

    def parameter(self, name: Name, _: Token | None, default: Expression | None) -> tree.Parameter:
        return tree.Parameter(_span(name, default or name), name, default)

    def conditional(
        self, condition: Expression, then: Expression, otherwise: Expression
    ) -> tree.Conditional:
        return tree.Conditional(_span(condition, otherwise), condition, then, otherwise)

    def binary(self, left: Expression, operator: Token, right: Expression) -> tree.Binary:
        return tree.Binary(_span(left, right), left, operator.value, right)

    def not_in(self, left: Expression, _not: Token, _in: Token, right: Expression) -> tree.Binary:
        return tree.Binary(_span(left, right), left, "not in", right)

    def unary(self, operator: Token, operand: Expression) -> tree.Unary:
        return tree.Unary(_span(operator, operand), operator.value, operand)

    def field(self, subject: Expression, name: Name) -> tree.Field:
        return tree.Field(_span(subject, name), subject, name)

    def index(self, subject: Expression, _: Token, key: Expression, closer: Token) -> tree.Index:
        return tree.Index(_span(subject, closer), subject, key)

    def group(self, opener: Token, inner: Expression, closer: Token) -> tree.Group:
        return tree.Group(_span(opener, closer), inner)

    def list(self, *parts: *tuple[Token, *tuple[Expression, ...], Token]) -> tree.List:
        return tree.List(_span(parts[0], parts[-1]), parts[1:-1])

    def comprehension(
        self,
        opener: Token,
        item: Expression,
        _: Token,
        axes: tuple[Axis, ...],
        condition: Expression | None,
        closer: Token,
    ) -> tree.Comprehension:
        return tree.Comprehension(_span(opener, closer), item, axes, condition)

    def record(self, *parts: *tuple[Token, *tuple[tree.Entry, ...], Token]) -> tree.Record:
        return tree.Record(_span(parts[0], parts[-1]), parts[1:-1])

    def entry(self, key: _Label, _: Token, value: Expression) -> tree.Entry:
        return tree.Entry(_span(key, value), key, value)

    def call(
        self, name: Name, *parts: *tuple[Token, *tuple[tree.Argument, ...], Token]
    ) -> tree.Call:
        arguments = parts[1:-1]
        for earlier, argument in pairwise(arguments):
            if earlier.name and not argument.name:
                raise RecipeError("an argument without a name follows a named one", argument.span)
        return tree.Call(_span(name, parts[-1]), name, arguments)

    def argument(self, name: Name | None, _: Token | None, value: Expression) -> tree.Argument:
        return tree.Argument(_span(name or value, value), name, value)
