"""The syntax tree. Every node's first field is its span."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from recipe_build.base.diagnostics import Span

RESERVED = (
    *("let", "for", "in", "if", "else", "template", "and", "or", "not"),
    *("true", "false", "none", "import", "as", "fn"),
)


class Literal(NamedTuple):
    """A constant, a number, or a string with nothing to interpolate."""

    span: Span
    value: bool | int | float | str | None


class Interpolation(NamedTuple):
    span: Span
    parts: tuple[str | Expression, ...]


class Name(NamedTuple):
    span: Span
    text: str


class Field(NamedTuple):
    span: Span
    subject: Expression
    name: Name


class Index(NamedTuple):
    span: Span
    subject: Expression
    key: Expression


class Argument(NamedTuple):
    span: Span
    name: Name | None
    value: Expression


class Call(NamedTuple):
    """Of a function in an expression; of a template, `include` and their like as a statement."""

    span: Span
    name: Name
    arguments: tuple[Argument, ...]


class Unary(NamedTuple):
    span: Span
    operator: str
    operand: Expression


class Binary(NamedTuple):
    span: Span
    left: Expression
    operator: str
    right: Expression


class Conditional(NamedTuple):
    span: Span
    condition: Expression
    then: Expression
    otherwise: Expression


class Group(NamedTuple):
    """Parentheses."""

    span: Span
    inner: Expression


class List(NamedTuple):
    span: Span
    items: tuple[Expression, ...]


class Axis(NamedTuple):
    span: Span
    name: Name
    values: Expression


class Comprehension(NamedTuple):
    span: Span
    item: Expression
    axes: tuple[Axis, ...]
    condition: Expression | None


class Entry(NamedTuple):
    span: Span
    key: Name | Literal | Interpolation
    value: Expression


class Record(NamedTuple):
    span: Span
    entries: tuple[Entry, ...]


class Block(NamedTuple):
    """Statements in braces, or those of a whole file."""

    span: Span
    statements: tuple[Statement, ...]


class Declare(NamedTuple):
    span: Span
    kind: Name
    name: Name | Literal | Interpolation | None
    body: Block | None


class Assign(NamedTuple):
    span: Span
    key: Name
    extends: bool
    value: Expression


class Let(NamedTuple):
    span: Span
    name: Name
    value: Expression


class For(NamedTuple):
    span: Span
    axes: tuple[Axis, ...]
    condition: Expression | None
    body: Block


class If(NamedTuple):
    span: Span
    condition: Expression
    then: Block
    otherwise: Block | If | None


class Parameter(NamedTuple):
    span: Span
    name: Name
    default: Expression | None


class Template(NamedTuple):
    span: Span
    name: Name
    parameters: tuple[Parameter, ...]
    body: Block


Expression = (
    Literal
    | Interpolation
    | Name
    | Field
    | Index
    | Call
    | Unary
    | Binary
    | Conditional
    | Group
    | List
    | Comprehension
    | Record
)
Statement = Declare | Assign | Let | For | If | Template | Call
Node = Expression | Statement | Block | Argument | Axis | Entry | Parameter


def children(node: Node) -> Iterator[Node]:
    """The nodes directly below a node, in the order of the text."""
    for field in node[1:]:
        for child in field if type(field) is tuple else (field,):
            if isinstance(child, tuple):
                yield child  # type: ignore[misc]


def walk(node: Node) -> Iterator[Node]:
    """A node and all below it, parents first."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(list(children(node)))
