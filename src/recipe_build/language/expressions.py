"""Turn an expression into a Python function of the frame, so that a loop's body is read once."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from recipe_build.diagnostics import RecipeError, Span, unknown_name
from recipe_build.language import chains, limits, operators, schema
from recipe_build.language.calls import compile_function_call
from recipe_build.language.declarations import Declaration
from recipe_build.language.frames import Evaluate, Frame
from recipe_build.language.functions import FUNCTIONS
from recipe_build.language.values import (
    UNKNOWN,
    UNKNOWN_NAME,
    Decimal,
    Lazy,
    Path,
    Template,
    Value,
    text_of,
    type_name,
)
from recipe_build.syntax import tree

_ABSENT = object()
_FILE_NAME = re.compile(r"[\w./-]{1,200}\.(c|cc|cpp|cxx|cu|h|hpp|[fF]90|py|sh|txt)\b(?!\.)")
_OTHER_LANGUAGES = {"True": "true", "False": "false", "None": "none", "null": "none"}
_OTHER_LANGUAGES |= {"ON": "true", "OFF": "false", "TRUE": "true", "FALSE": "false"}


def compile_expression(node: tree.Expression, depth: int) -> Evaluate:
    if depth > limits.NESTING:
        raise limits.too_deep().at(node.span)
    return _COMPILERS[type(node)](node, depth + 1)


def _literal(node: tree.Literal, depth: int) -> Evaluate:
    value: Value = node.value
    if type(value) is float:
        value = Decimal(value)
        value.spelling = node.span.text

    def long_text(frame: Frame) -> Value:
        frame.session.budget.has_long_text = True
        return value

    return long_text if _is_long_text(node) else lambda frame: value


def _is_long_text(node: tree.Literal) -> bool:
    return type(node.value) is str and len(node.value) > limits.SHORT_TEXT


def _name(node: tree.Name, depth: int) -> Evaluate:
    text = node.text

    def read(frame: Frame) -> Value:
        value = frame.names.get(text, _ABSENT)
        if value is _ABSENT:
            value = frame.session.globals.get(text, _ABSENT)
            if value is _ABSENT:
                value = _by_place(node, frame)
        elif type(value) is Template:
            raise RecipeError(f"`{text}` is a template, not a value", node.span)
        return value

    return read


def _enclosing_target(name: str, owner: Declaration | None) -> Declaration | None:
    """A header's name is bound at the end of its block, but a test inside may need it already."""
    parent = owner.parent if owner and owner.kind == "test" else None
    is_bare = parent and parent.node and type(parent.node.name) is tree.Name
    return parent if parent and is_bare and parent.name == name else None


def _by_place(node: tree.Name, frame: Frame) -> Value:
    """The predefined names whose value depends on where they stand."""
    name, owner = node.text, frame.owner
    if name == "self" and owner and owner.kind in ("public", "source"):
        owner = owner.parent
    if name == "self" and owner and owner.kind != "defaults":
        return owner
    if name == "here":
        return Path(os.path.dirname(node.span.source.path))
    if name == "self":
        raise RecipeError("`self` means nothing outside a declaration", node.span)
    if frame.session.project.partial:
        return UNKNOWN
    message = f"unknown name `{name}`"
    if file := _FILE_NAME.match(node.span.source.text, node.span.start):
        raise RecipeError(message, node.span, help=f'a file is written in quotes: "{file[0]}"')
    if enclosing := _enclosing_target(name, owner):
        return enclosing
    if name in _OTHER_LANGUAGES:
        fix = _OTHER_LANGUAGES[name]
        raise RecipeError(message, node.span, help=f"write `{fix}`", replacement=fix)
    advice = f'if it is text, or a target that is declared later, write "{name}"'
    if name in FUNCTIONS:
        advice = f"it is a function: `{FUNCTIONS[name].signature(name)}`"
    elif owner and name in owner.attributes:
        advice = "attributes are not variables; bind the value with `let`"
    elif re.search(rf"\blet\s+{name}\s*=", node.span.source.text[: node.span.start]):
        advice = f"a `let` ends with its block; to choose, write `let {name} = condition ? a : b`"
    elif name in schema.DEVICE_KINDS or name in ("mpi", "threads", "gtest", "catch2"):
        kind = "device" if name in schema.DEVICE_KINDS else "package"
        raise RecipeError(message, node.span, help=f"declare it first: `{kind} {name}`")
    raise unknown_name(message, name, [*frame.names, *frame.session.globals], node.span, advice)


def compile_text(node: tree.Expression, depth: int, message: bool = False) -> Evaluate:
    """Gives a string, or unknown. Only in a `message` may lists and records become text."""
    if type(node) is tree.Interpolation:
        return _interpolation(node, depth, message)
    evaluate = compile_expression(node, depth)

    def text(frame: Frame) -> Value:
        value = evaluate(frame)
        kind = type(value)
        if kind is str or value is UNKNOWN:
            return value
        if kind is int:
            return str(value)
        if kind in (list, dict, Lazy) and not message:
            advice = "join its items: {join(items, ',')}" if kind is list else "pick a field"
            raise RecipeError(f"{type_name(value)} can't stand in a string", node.span, help=advice)
        written = text_of(value)
        if kind in (list, dict):
            frame.session.budget.spend(len(written) // 4)
        return written

    return text


def _interpolation(node: tree.Interpolation, depth: int, message: bool = False) -> Evaluate:
    pattern = "".join(p.replace("%", "%%") if type(p) is str else "%s" for p in node.parts)
    holes = [compile_text(p, depth, message) for p in node.parts if not isinstance(p, str)]
    fixed_length = len(pattern) - 2 * len(holes)

    def interpolate(frame: Frame) -> Value:
        texts, length = [], fixed_length
        for hole in holes:
            text = hole(frame)
            length += 0 if text is UNKNOWN else len(text)
            texts.append(text)
        if length > limits.SHORT_TEXT:
            try:
                frame.session.budget.spend_on_text(length)
            except RecipeError as error:
                raise error.at(node.span) from None
        return UNKNOWN if UNKNOWN in texts else pattern % tuple(texts)

    return interpolate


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


def compile_condition(node: tree.Expression, depth: int) -> Evaluate:
    """Gives a boolean, or unknown."""
    evaluate = compile_expression(node, depth)

    def condition(frame: Frame) -> Value:
        value = evaluate(frame)
        if type(value) is bool or value is UNKNOWN:
            return value
        written = node.span.text if len(node.span.text) < 40 else "…"
        tests = {"package": ".found", "program": ".found", "device": ".enabled", "probe": ".ok"}
        by_type = {str: ' != ""', list: " != []", int: " != 0"}.get(type(value), " != none")
        ending = tests.get(value.kind, by_type) if type(value) is Declaration else by_type
        meant = written + ending
        if type(value) is Declaration and value.kind == "profile":
            meant = "profile == debug" if written == "profile" else f"profile == {written}"
        message = f"a condition must be a boolean, not {type_name(value)}"
        raise RecipeError(message, node.span, help=f"did you mean `{meant}`?")

    return condition


def _unary(node: tree.Unary, depth: int) -> Evaluate:
    if node.operator == "not":
        condition = compile_condition(node.operand, depth)
        return lambda frame: value if (value := condition(frame)) is UNKNOWN else not value
    operand = compile_expression(node.operand, depth)

    def negate(frame: Frame) -> Value:
        value = operand(frame)
        if type(value) is Decimal and value > 0:
            negative = Decimal(-value)
            negative.spelling = f"-{value.spelling}"
            return negative
        if type(value) is int or isinstance(value, float):
            return -value
        if value is UNKNOWN:
            return value
        raise RecipeError(f"`-` takes a number, not {type_name(value)}", node.span)

    return negate


def _binary(node: tree.Binary, depth: int) -> Evaluate:
    if node.operator in ("and", "or"):
        return _logical(node, depth)
    if len(run := chains.operations(node)) > 1:
        return _arithmetic(run, depth)
    left, right = compile_expression(node.left, depth), compile_expression(node.right, depth)
    sign = node.operator
    orders_versions = sign in ("<", "<=", ">", ">=") and any(
        type(side) is tree.Field and side.name.text == "version" for side in (node.left, node.right)
    )

    def apply(frame: Frame) -> Value:
        a, b = left(frame), right(frame)
        if a is UNKNOWN or b is UNKNOWN:
            if orders_versions:  # A mistake whatever the look-up finds.
                message = f"`{sign}` takes numbers, not a string"
                raise RecipeError(message, node.span, help=operators.version_advice(sign))
            return UNKNOWN
        try:
            return operators.apply(sign, a, b, frame.session.budget)
        except RecipeError as error:
            raise error.at(node.span) from None

    return apply


def _arithmetic(run: list[tree.Binary], depth: int) -> Evaluate:
    operands = [compile_expression(n, depth) for n in (run[0].left, *(link.right for link in run))]
    only_sums = all(link.operator == "+" for link in run)

    def apply(frame: Frame) -> Value:
        values, budget, link = [each(frame) for each in operands], frame.session.budget, run[-1]
        try:
            if only_sums and (joined := operators.concatenated(values, budget)) is not None:
                return joined
            result = values[0]
            for link, value in zip(run, values[1:], strict=True):
                if result is UNKNOWN or value is UNKNOWN:
                    return UNKNOWN
                result = operators.apply(link.operator, result, value, budget)
        except RecipeError as error:
            raise error.at(link.span) from None
        return result

    return apply


def _unsure(frame: Frame, condition: tree.Expression) -> Frame:
    maybe = frame.child()
    maybe.unsure = condition.span
    return maybe


def _logical(node: tree.Binary, depth: int) -> Evaluate:
    run = chains.operations(node)
    operands = [(n, compile_condition(n, depth)) for n in (run[0].left, *(b.right for b in run))]
    deciding = node.operator == "or"

    def decide(frame: Frame) -> Value:
        result: Value = not deciding
        for written, operand in operands:
            value = operand(frame)
            if value is deciding:
                return value
            if value is UNKNOWN:
                result, frame = UNKNOWN, _unsure(frame, written)
        return result

    return decide


def _conditional(node: tree.Conditional, depth: int) -> Evaluate:
    run = chains.choices(node)
    choices = [
        (c.condition, compile_condition(c.condition, depth), compile_expression(c.then, depth))
        for c in run
    ]
    otherwise = compile_expression(run[-1].otherwise, depth)

    def choose(frame: Frame) -> Value:
        inner, chosen = frame, otherwise
        for written, condition, then in choices:
            holds = condition(inner)
            if holds is True:
                chosen = then
                break
            if holds is UNKNOWN:
                inner = _unsure(inner, written)
                then(inner)  # For its mistakes.
        value = chosen(inner)
        return value if inner is frame else UNKNOWN

    return choose


def _list(node: tree.List, depth: int) -> Evaluate:
    if all(
        type(i) is tree.Literal and type(i.value) is not float and not _is_long_text(i)
        for i in node.items
    ):
        constant = [item[1] for item in node.items]
        return lambda frame: constant
    items = [compile_expression(item, depth) for item in node.items]
    return lambda frame: [item(frame) for item in items]


def _record(node: tree.Record, depth: int) -> Evaluate:
    entries = [
        (
            entry.key.text if type(entry.key) is tree.Name else compile_text(entry.key, depth),
            compile_expression(entry.value, depth),
            entry.key.span,
        )
        for entry in node.entries
    ]

    def build(frame: Frame) -> Value:
        record: dict[Value, Value] = {}
        for key, value, span in entries:
            name = key if isinstance(key, str) else key(frame)
            if name in record and name is not UNKNOWN:
                raise RecipeError(f"this record has `{name}` twice", span)
            record[name] = value(frame)
        return UNKNOWN if UNKNOWN in record else record

    return build


def items_of(value: Value, span: Span) -> Sequence[Value]:
    """What a loop runs over. An unknown list counts as one unknown item."""
    if type(value) is list:
        return value
    if type(value) is dict:
        return list(value)
    if value is UNKNOWN:
        return [value]
    advice = {int: "count with `range(n)`", str: "split it with `split` or `proc_map`"}
    message = f"a loop takes a list or a record, not {type_name(value)}"
    raise RecipeError(message, span, help=advice.get(type(value)))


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
                built.append(item(frame if holds is True else _unsure(frame, node)))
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
    tree.Interpolation: _interpolation,
    tree.Name: _name,
    tree.Field: _field,
    tree.Index: _index,
    tree.Call: _call,
    tree.Unary: _unary,
    tree.Binary: _binary,
    tree.Conditional: _conditional,
    tree.Group: lambda node, depth: compile_expression(node.inner, depth),
    tree.List: _list,
    tree.Comprehension: _comprehension,
    tree.Record: _record,
}
