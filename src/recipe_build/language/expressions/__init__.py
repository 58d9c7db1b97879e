"""Turn an expression into a Python function of the frame, so that a loop's body is read once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, Span
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import evaluation_order, operators, texts
from recipe_build.language.expressions.calls import compile_function_call
from recipe_build.language.expressions.names import compile_name
from recipe_build.language.frames import Compile, Evaluate, EvaluateCondition, EvaluateText, Frame
from recipe_build.model.values import UNKNOWN, UNKNOWN_NAME, Decimal, Value, type_name
from recipe_build.syntax import tree

_SHORT = limits.SHORT_TEXT
_TO_LIST: dict[type, str] = {
    int: "count with `range(n)`",
    str: "split it with `split` or `proc_map`",
}


def compile_expression(node: tree.Expression, depth: int) -> Evaluate:
    if depth > limits.NESTING:
        raise limits.too_deep().at(node.span)
    return _COMPILERS[type(node)](node, depth + 1)


def compile_text(node: tree.Expression, depth: int, message: bool = False) -> EvaluateText:
    return texts.text(node, _at(depth), message)


def compile_condition(node: tree.Expression, depth: int) -> EvaluateCondition:
    return evaluation_order.condition(node, _at(depth))


def _at(depth: int) -> Compile:
    return lambda node: compile_expression(node, depth)


def _literal(node: tree.Literal, depth: int) -> Evaluate:
    value: Value = node.value
    if type(value) is float:
        value = Decimal(value)
        value.spelling = node.span.text

    def long_text(frame: Frame) -> Value:
        frame.session.budget.has_long_text = True
        return value

    return long_text if type(value) is str and len(value) > _SHORT else lambda frame: value


def _field(node: tree.Field, depth: int) -> Evaluate:
    subject, name = compile_expression(node.subject, depth), node.name.text

    def read(frame: Frame) -> Value:
        value = subject(frame)
        if name == "name" and type(value) is Declaration:
            return UNKNOWN if value.name is UNKNOWN_NAME else value.name
        try:
            value = value if value is UNKNOWN else operators.field(value, name, frame.session.host)
        except RecipeError as error:
            raise error.at(node.name.span) from None
        return value

    return read


def _index(node: tree.Index, depth: int) -> Evaluate:
    subject, key = compile_expression(node.subject, depth), compile_expression(node.key, depth)

    def read(frame: Frame) -> Value:
        container, position = subject(frame), key(frame)
        if container is UNKNOWN or position is UNKNOWN:
            return UNKNOWN
        try:
            return operators.index(container, position)
        except RecipeError as error:
            raise error.at(node.key.span) from None

    return read


def _list(node: tree.List, depth: int) -> Evaluate:
    constant: list[Value] = [
        item.value
        for item in node.items
        if type(item) is tree.Literal
        and (type(item.value) is int or (type(item.value) is str and len(item.value) <= _SHORT))
    ]
    if len(constant) == len(node.items):
        return lambda frame: constant
    items = [compile_expression(item, depth) for item in node.items]
    return lambda frame: [item(frame) for item in items]


def _record(node: tree.Record, depth: int) -> Evaluate:
    entries = [
        (
            entry.key.text if isinstance(entry.key, tree.Name) else compile_text(entry.key, depth),
            compile_expression(entry.value, depth),
            entry.key.span,
        )
        for entry in node.entries
    ]

    def build(frame: Frame) -> Value:
        record: dict[str, Value] = {}
        known = True
        for key, value, span in entries:
            name = key if isinstance(key, str) else key(frame)
            if name in record:
                raise RecipeError(f"this record has `{name}` twice", span)
            item = value(frame)
            if name is UNKNOWN:
                known = False
            else:
                record[name] = item
        return record if known else UNKNOWN

    return build


def items_of(value: Value, span: Span) -> Sequence[Value]:
    """What a loop runs over. An unknown list counts as one unknown item."""
    if type(value) is list:
        return value
    if type(value) is dict:
        return list(value)
    if value is UNKNOWN:
        return [value]
    message = f"a loop takes a list or a record, not {type_name(value)}"
    raise RecipeError(message, span, help=_TO_LIST.get(type(value)))


def _comprehension(node: tree.Comprehension, depth: int) -> Evaluate:
    depth += len(node.axes)
    axes = [(axis, compile_expression(axis.values, depth)) for axis in node.axes]
    condition = node.condition and compile_condition(node.condition, depth)
    item = compile_expression(node.item, depth)
    cost = 1 + limits.cost_of_text(node.span.start, node.span.end)

    def extend(built: list[Value], frame: Frame, level: int) -> bool:
        """Adds the items of this axis and the later ones. False if they aren't all known."""
        if level == len(axes):
            holds = condition(frame) if condition else True
            if holds is not False:
                built.append(item(frame if holds is True else frame.in_doubt(node.span)))
            return holds is not UNKNOWN
        axis, values = axes[level]
        source = values(frame)
        items = items_of(source, axis.values.span)
        frame.session.budget.spend(len(items) * cost + 2)
        inner, known = frame.child(own_names=True), source is not UNKNOWN
        for value in items:
            inner.names[axis.name.text] = value
            inner.observe(axis.name, value)
            known &= extend(built, inner, level + 1)
        return known

    def build(frame: Frame) -> Value:
        built: list[Value] = []
        known = extend(built, frame, 0)
        frame.session.budget.spend_on(built)
        return built if known else UNKNOWN

    return build


def _call(node: tree.Call, depth: int) -> Evaluate:
    values = [compile_expression(argument.value, depth) for argument in node.arguments]
    return compile_function_call(node, values)


_COMPILERS: dict[type, Callable[[Any, int], Evaluate]] = {
    tree.Literal: _literal,
    tree.Interpolation: lambda node, depth: texts.interpolation(node, _at(depth)),
    tree.Name: lambda node, depth: compile_name(node),
    tree.Field: _field,
    tree.Index: _index,
    tree.Call: _call,
    tree.Unary: lambda node, depth: evaluation_order.unary(node, _at(depth)),
    tree.Binary: lambda node, depth: evaluation_order.binary(node, _at(depth)),
    tree.Conditional: lambda node, depth: evaluation_order.conditional(node, _at(depth)),
    tree.Group: lambda node, depth: compile_expression(node.inner, depth),
    tree.List: _list,
    tree.Comprehension: _comprehension,
    tree.Record: _record,
}
