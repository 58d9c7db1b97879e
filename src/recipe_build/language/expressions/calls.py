"""Call a function: match its arguments to its parameters, and each value to its type."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NoReturn

from recipe_build.base.diagnostics import RecipeError, counted, unknown_name
from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS, REQUIRED, Function
from recipe_build.language.frames import Evaluate, Frame
from recipe_build.model.attribute_types import ANY, BadItem, Mismatch, Type
from recipe_build.model.values import UNKNOWN, Template, Value, has_unknown, type_name
from recipe_build.syntax import tree


def compile_function_call(node: tree.Call, values: Sequence[Evaluate]) -> Evaluate:
    name, function = node.name.text, FUNCTIONS.get(node.name.text)
    if function is None:
        return lambda frame: refuse_call(node, type(frame.names.get(name)) is Template)
    plan: list[tuple[int, Type]] | None = None
    defaults = [parameter.default for parameter in function.parameters]
    defaults *= max(1, len(values)) if function.repeats else 1

    def call(frame: Frame) -> Value:
        nonlocal plan
        if plan is None:  # A call that is never reached is no mistake.
            plan = plan_call(node, function)
        given = [value(frame) for value in values]
        budget = frame.session.budget
        for value in given:
            if value is UNKNOWN or (type(value) in (list, dict) and has_unknown(value, budget)):
                return UNKNOWN
        budget.left -= 3
        arguments = defaults.copy()
        for position, (place, wanted) in enumerate(plan):
            if wanted.extends or (budget.has_long_text and wanted is not ANY):
                budget.spend_on_all(given[position])
            try:
                arguments[place] = wanted.convert(given[position], frame.folder)
            except (Mismatch, BadItem, RecipeError) as problem:
                written = node.arguments[position].value
                raise conversion_error(problem, name, wanted.name, written) from None
        try:
            result = function.call(frame, *arguments)
            budget.spend_on(result)
        except RecipeError as error:
            raise error.at(node.span) from None
        except Mismatch as problem:
            raise RecipeError(
                f"`{name}` can't take {type_name(problem.value)}", node.span
            ) from None
        return result

    return call


def plan_call(node: tree.Call, function: Function) -> list[tuple[int, Type]]:
    """For each argument as written, its place in the Python call and its type."""
    parameters = function.parameters
    if function.repeats and node.arguments and not any(each.name for each in node.arguments):
        return [(place, parameters[0].type) for place in range(len(node.arguments))]
    names = [parameter.name for parameter in parameters]
    optional = [parameter.name for parameter in parameters if parameter.default is not REQUIRED]
    matched = match_arguments(node, names, optional, function.signature(node.name.text))
    return [(place, parameters[place].type) for place in map(names.index, matched)]


def refuse_call(node: tree.Call, is_template: bool) -> NoReturn:
    name, span = node.name.text, node.name.span
    if name in schema.STATEMENTS or is_template:
        raise RecipeError(
            f"`{name}` gives no value", span, help="call it as a statement of its own"
        )
    raise unknown_name(f"unknown function `{name}`", name, FUNCTIONS, span)


def match_arguments(
    call: tree.Call, parameters: Sequence[str], optional: Collection[str], signature: str
) -> list[str]:
    """The parameter that each of the call's arguments is for."""
    callee = call.name.text
    usage = f"it is `{signature}`"
    matched: list[str] = []
    for position, argument in enumerate(call.arguments):
        if argument.name is None:
            if position >= len(parameters):
                most = f"{'at most ' if optional else ''}{counted(len(parameters), 'argument')}"
                raise RecipeError(f"`{callee}` takes {most}", argument.span, help=usage)
            matched.append(parameters[position])
            continue
        name, span = argument.name.text, argument.name.span
        if name not in parameters:
            raise unknown_name(
                f"`{callee}` has no parameter `{name}`", name, parameters, span, usage
            )
        if name in matched:
            raise RecipeError(f"`{name}` is given twice", span)
        matched.append(name)
    for name in parameters:
        if name not in matched and name not in optional:
            raise RecipeError(f"`{callee}` needs the argument `{name}`", call.span, help=usage)
    return matched


def conversion_error(
    problem: Mismatch | BadItem | RecipeError, taker: str, wanted: str, written: tree.Expression
) -> RecipeError:
    """What a type's `convert` raised, placed at the value or, in a list, at its item."""
    if isinstance(problem, RecipeError):
        return problem.at(written.span)
    span = written.span
    if problem.index is not None and isinstance(written, tree.List):
        span = written.items[problem.index].span
    if isinstance(problem, BadItem):
        return problem.error.at(span)
    found = type_name(problem.value)
    ending = f"not {found}" if problem.index is None else f"but item {problem.index + 1} is {found}"
    return RecipeError(f"`{taker}` takes {wanted}, {ending}", span, help=problem.help)
