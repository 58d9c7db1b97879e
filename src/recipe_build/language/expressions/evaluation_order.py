"""Expressions with operators: which operands are evaluated, and how the unknown spreads."""

from __future__ import annotations

from recipe_build.base.diagnostics import RecipeError
from recipe_build.language import operator_runs
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import operators
from recipe_build.language.frames import Compile, Evaluate, EvaluateCondition, Frame
from recipe_build.model.values import UNKNOWN, Decimal, Unknown, Value, type_name
from recipe_build.syntax import tree

_EMPTY: dict[type, str] = {str: '""', list: "[]", int: "0"}


def condition(node: tree.Expression, inner: Compile) -> EvaluateCondition:
    evaluate = inner(node)

    def checked(frame: Frame) -> bool | Unknown:
        value = evaluate(frame)
        if type(value) is bool or value is UNKNOWN:
            return value
        written = node.span.text if len(node.span.text) < 40 else "…"
        tests = {"package": ".found", "program": ".found", "device": ".enabled", "probe": ".ok"}
        by_type = f" != {_EMPTY.get(type(value), 'none')}"
        ending = tests.get(value.kind, by_type) if type(value) is Declaration else by_type
        meant = written + ending
        if type(value) is Declaration and value.kind == "profile":
            meant = "profile == debug" if written == "profile" else f"profile == {written}"
        message = f"a condition must be a boolean, not {type_name(value)}"
        raise RecipeError(message, node.span, help=f"did you mean `{meant}`?")

    return checked


def unary(node: tree.Unary, inner: Compile) -> Evaluate:
    if node.operator == "not":
        holds = condition(node.operand, inner)
        return lambda frame: value if (value := holds(frame)) is UNKNOWN else not value
    operand = inner(node.operand)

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


def binary(node: tree.Binary, inner: Compile) -> Evaluate:
    if node.operator in ("and", "or"):
        return _logical(node, inner)
    if len(run := operator_runs.operations(node)) > 1:
        return _arithmetic(run, inner)
    left, right = inner(node.left), inner(node.right)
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


def _arithmetic(run: list[tree.Binary], inner: Compile) -> Evaluate:
    operands = [inner(n) for n in (run[0].left, *(link.right for link in run))]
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


def _logical(node: tree.Binary, inner: Compile) -> Evaluate:
    run = operator_runs.operations(node)
    operands = [(n, condition(n, inner)) for n in (run[0].left, *(b.right for b in run))]
    deciding = node.operator == "or"

    def decide(frame: Frame) -> Value:
        result: Value = not deciding
        for written, operand in operands:
            value = operand(frame)
            if value is deciding:
                return value
            if value is UNKNOWN:
                result, frame = UNKNOWN, frame.in_doubt(written.span)
        return result

    return decide


def conditional(node: tree.Conditional, inner: Compile) -> Evaluate:
    run = operator_runs.choices(node)
    choices = [(c.condition, condition(c.condition, inner), inner(c.then)) for c in run]
    otherwise = inner(run[-1].otherwise)

    def choose(frame: Frame) -> Value:
        place, chosen = frame, otherwise
        for written, test, then in choices:
            holds = test(place)
            if holds is True:
                chosen = then
                break
            if holds is UNKNOWN:
                place = place.in_doubt(written.span)
                then(place)  # For its mistakes.
        value = chosen(place)
        return value if place is frame else UNKNOWN

    return choose
