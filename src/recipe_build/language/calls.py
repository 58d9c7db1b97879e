"""Call a function: match its arguments to its parameters, and each value to its type."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from recipe_build.diagnostics import RecipeError, counted, unknown_name
from recipe_build.language import schema
from recipe_build.language.frames import Evaluate, Frame
from recipe_build.language.functions import FUNCTIONS, REQUIRED
from recipe_build.language.types import ANY, BadItem, Mismatch
from recipe_build.language.values import UNKNOWN, Template, Value, has_unknown, type_name
from recipe_build.syntax import tree


def compile_function_call(node: tree.Call, values: Sequence[Evaluate]) -> Evaluate:
    name, function = node.name.text, FUNCTIONS.get(node.name.text)
    if function is None:
        return lambda frame: _refuse_call(node, frame)
    parameters = {parameter.name: parameter for parameter in function.parameters}
    defaults = {p.name: p.default for p in function.parameters if p.default is not REQUIRED}
    matched: list[str] = []

    def call(frame: Frame) -> Value:
        if function.repeats and values and not any(a.name for a in node.arguments):
            matched[:] = [*parameters] * len(values)
        elif not matched:
            matched[:] = match_arguments(node, [*parameters], defaults, function.signature(name))
        given = [value(frame) for value in values]
        budget = frame.session.budget
        if any(v is UNKNOWN or (type(v) in (list, dict) and has_unknown(v, budget)) for v in given):
            return UNKNOWN
        budget.left -= 3
        for position, key in enumerate(matched):
            wanted = parameters[key].type
            if wanted.extends or (budget.has_long_text and wanted is not ANY):
                budget.spend_on_all(given[position])
            try:
                given[position] = wanted.convert(given[position], frame.folder)
            except (Mismatch, BadItem, RecipeError) as problem:
                written = node.arguments[position].value
                raise conversion_error(problem, name, wanted.name, written) from None
        if not function.repeats:
            by_name = defaults | dict(zip(matched, given, strict=True))
            given = [by_name[key] for key in parameters]
        try:
            result = function.call(frame, *given)
            budget.spend_on(result)
        except RecipeError as error:
            raise error.at(node.span) from None
        except Mismatch as problem:
            raise RecipeError(
                f"`{name}` can't take {type_name(problem.value)}", node.span
            ) from None
        return result

    return call


def _refuse_call(node: tree.Call, frame: Frame) -> None:
    name, span = node.name.text, node.name.span
    if name in schema.STATEMENTS or type(frame.names.get(name)) is Template:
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
