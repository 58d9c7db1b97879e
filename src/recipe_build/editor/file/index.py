"""A file's scopes, and the names that it binds and uses, whether or not it runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from recipe_build.base.diagnostics import Span
from recipe_build.language import operator_runs, schema
from recipe_build.language.schema import FILE_NAME
from recipe_build.model.attribute_types import USES
from recipe_build.model.values import TARGET_KINDS
from recipe_build.syntax import tree

Role = Literal["let", "template", "parameter", "loop variable", "declaration", "quoted target"]


class Owner(NamedTuple):
    """The declaration whose attributes a block sets. The name matters only for `defaults`."""

    kind: str
    name: str = ""

    @classmethod
    def if_known(cls, kind: str, name: str) -> Owner | None:
        is_known = kind in schema.KINDS and (kind != "defaults" or name in schema.DEFAULTS)
        return cls(kind, name) if is_known else None


TOP_LEVEL = Owner("")


@dataclass(eq=False, slots=True)
class Scope:
    span: Span
    parent: Scope | None
    owner: Owner | None  # None where it depends on the caller.
    may_not_run: bool = False
    has_condition: bool = False
    is_template: bool = False
    # With each symbol, the offset from which it is seen.
    symbols: dict[str, list[tuple[int, Symbol]]] = field(default_factory=dict)
    includes: list[tree.Call] = field(default_factory=list)

    def outwards(self) -> Iterator[Scope]:
        """This one, and then those around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


@dataclass(eq=False, slots=True)
class Symbol:
    name: str
    span: Span  # Of the name, without quotes.
    role: Role
    node: tree.Let | tree.Template | tree.Parameter | tree.Axis | tree.Declare
    scope: Scope

    @property
    def kind(self) -> str:
        """`let`, `library`, `parameter`, …"""
        return self.node.kind.text if type(self.node) is tree.Declare else self.role


class Use(NamedTuple):
    """An `argument` is the name in `f(name = …)`; a `target` is a string that names one."""

    name: str
    span: Span
    role: Literal["value", "template", "argument", "target"]
    scope: Scope
    around: tree.Call | tree.Field | None = None


class Index:
    def __init__(self, block: tree.Block) -> None:
        is_folder = block.span.source.path.endswith(f"/{FILE_NAME}")
        self.top = Scope(block.span, None, TOP_LEVEL if is_folder else None)
        self.scopes = [self.top]
        self.symbols: list[Symbol] = []
        self.uses: list[Use] = []
        self.statements: list[tuple[tree.Statement, Scope]] = []
        self.calls: list[tuple[tree.Call, Scope]] = []  # Of functions.
        self.includes: list[tuple[tree.Call, Scope]] = []
        self._block(block, self.top)
        self.headers = [s for s in self.symbols if type(s.node) is tree.Declare]

    def scope_at(self, offset: int) -> Scope:
        holding = (s for s in reversed(self.scopes) if s.span.start < offset < s.span.end)
        return next(holding, self.top)

    def _scope(self, span: Span, parent: Scope, may_not_run: bool = False) -> Scope:
        self.scopes.append(Scope(span, parent, parent.owner, may_not_run or parent.may_not_run))
        return self.scopes[-1]

    def _bind(
        self,
        node: tree.Let | tree.Template | tree.Parameter | tree.Axis,
        role: Role,
        scope: Scope,
    ) -> None:
        symbol = Symbol(node.name.text, node.name.span, role, node, scope)
        self.symbols.append(symbol)
        scope.symbols.setdefault(symbol.name, []).append((node.span.end, symbol))

    def _block(self, block: tree.Block, scope: Scope) -> None:
        for node in block.statements:
            self.statements.append((node, scope))
            self._statement(node, scope)

    def _statement(self, node: tree.Statement, scope: Scope) -> None:
        match node:
            case tree.Declare():
                self._declare(node, scope)
            case tree.Assign():
                self._expression(node.value, scope)
                self._target_names(node, scope)
            case tree.Let():
                self._expression(node.value, scope)
                self._bind(node, "let", scope)
            case tree.For():
                inner = self._scope(node.span, scope, may_not_run=True)
                inner.has_condition = node.condition is not None
                self._axes(node.axes, node.condition, inner)
                self._block(node.body, inner)
            case tree.If():
                self._if(node, scope)
            case tree.Template():
                self._template(node, scope)
            case tree.Call():
                self._call(node, scope)

    def _declare(self, node: tree.Declare, scope: Scope) -> None:
        kind, header = node.kind.text, node.name
        row = schema.KINDS.get(kind)
        name = literal_text(header) or ""
        if type(header) is tree.Name:
            name = header.text
            extends_profile = kind == "profile" and name in schema.EXTENDED_PROFILES
            if (row is None or row.binds) and not extends_profile:
                self.symbols.append(Symbol(name, header.span, "declaration", node, scope))
        elif header and name and kind in TARGET_KINDS:
            self.symbols.append(Symbol(name, unquoted(header.span), "quoted target", node, scope))
        elif header:
            self._expression(header, scope)
        if node.body:
            inner = self._scope(node.body.span, scope)
            inner.owner = Owner.if_known(kind, name)
            self._block(node.body, inner)

    def _if(self, node: tree.If, scope: Scope) -> None:
        link: tree.If | tree.Block | None = node
        while link:
            if isinstance(link, tree.If):
                self._expression(link.condition, scope)
            block, link = (link.then, link.otherwise) if isinstance(link, tree.If) else (link, None)
            inner = self._scope(block.span, scope, may_not_run=True)
            inner.has_condition = True
            self._block(block, inner)

    def _template(self, node: tree.Template, scope: Scope) -> None:
        self._bind(node, "template", scope)
        inner = self._scope(node.span, scope, may_not_run=True)
        inner.owner, inner.is_template = None, True
        for parameter in node.parameters:
            if parameter.default:
                self._expression(parameter.default, inner)
            self._bind(parameter, "parameter", inner)
        self._block(node.body, inner)

    def _call(self, node: tree.Call, scope: Scope) -> None:
        if node.name.text == "include":
            scope.includes.append(node)
            self.includes.append((node, scope))
        else:
            self.uses.append(Use(node.name.text, node.name.span, "template", scope, node))
        for argument in node.arguments:
            if name := argument.name:
                self.uses.append(Use(name.text, name.span, "argument", scope, node))
            self._expression(argument.value, scope)

    def _axes(
        self, axes: Iterable[tree.Axis], condition: tree.Expression | None, scope: Scope
    ) -> None:
        for axis in axes:
            self._expression(axis.values, scope)
            self._bind(axis, "loop variable", scope)
        if condition:
            self._expression(condition, scope)

    def _expression(self, node: tree.Node, scope: Scope) -> None:
        match node:
            case tree.Literal():
                pass
            case tree.Name():
                self.uses.append(Use(node.text, node.span, "value", scope))
            case tree.Field(subject=tree.Name() as name):
                self.uses.append(Use(name.text, name.span, "value", scope, node))
            case tree.Field():
                self._expression(node.subject, scope)
            case tree.Call():
                self.calls.append((node, scope))
                for argument in node.arguments:
                    self._expression(argument.value, scope)
                    if node.name.text == "target":
                        self._target_name(argument.value, scope)
            case tree.Entry(key=tree.Name()):
                self._expression(node.value, scope)
            case tree.Comprehension():
                self._comprehension(node, scope)
            case tree.Binary():
                run = operator_runs.operations(node)
                for operand in (run[0].left, *(link.right for link in run)):
                    self._expression(operand, scope)
            case tree.Conditional():
                for choice in operator_runs.choices(node):
                    self._expression(choice.condition, scope)
                    self._expression(choice.then, scope)
                self._expression(choice.otherwise, scope)
            case _:
                for child in tree.children(node):
                    self._expression(child, scope)

    def _comprehension(self, node: tree.Comprehension, scope: Scope) -> None:
        axes = self._scope(node.span, scope)
        self._axes(node.axes, node.condition, axes)
        # The item is written before the axes, and sees them all.
        item = self._scope(node.span._replace(end=node.axes[0].span.start), scope)
        item.symbols = {name: [(0, found[-1][1])] for name, found in axes.symbols.items()}
        self._expression(node.item, item)

    def _target_names(self, node: tree.Assign, scope: Scope) -> None:
        key = node.key.text
        if key in _TAKE_TARGETS:
            for item in list_items(node.value):
                self._target_name(item, scope)
        elif key == "run" and not node.extends:
            first = node.value
            while isinstance(first, tree.Binary):
                first = first.left
            if isinstance(first, tree.List) and first.items:
                self._target_name(first.items[0], scope)

    def _target_name(self, node: tree.Expression, scope: Scope) -> None:
        if name := literal_text(node):
            self.uses.append(Use(name, unquoted(node.span), "target", scope))


_TAKE_TARGETS = {
    key for row in schema.KINDS.values() for key, a in row.attributes.items() if a.type is USES
}


def literal_text(node: tree.Node | None) -> str | None:
    return node.value if isinstance(node, tree.Literal) and isinstance(node.value, str) else None


def unquoted(span: Span) -> Span:
    quotes = 3 if span.source.text.startswith("'''", span.start) else 1
    return Span(span.source, span.start + quotes, span.end - quotes)


def list_items(node: tree.Expression) -> list[tree.Expression]:
    """The items that are written out in a list, or in a sum or choice of lists."""
    items: list[tree.Expression] = []
    pending = [node]
    while pending:
        match pending.pop():
            case tree.List(_, written):
                items += written
            case tree.Group(_, inner):
                pending.append(inner)
            case tree.Binary(_, first, "+", second) | tree.Conditional(_, _, first, second):
                pending += second, first
    return items
