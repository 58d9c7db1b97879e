"""Values as text, and strings with values in them."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.language.frames import Compile, Evaluate, EvaluateText, Frame
from recipe_build.model.attribute_types import ONLY_IN_ARGUMENTS
from recipe_build.model.values import (
    UNKNOWN,
    Lazy,
    Spliced,
    TargetName,
    Unknown,
    Value,
    is_built,
    text_of,
    type_name,
)
from recipe_build.syntax import tree


def text(node: tree.Expression, inner: Compile, message: bool = False) -> EvaluateText:
    """Only in a `message` may lists and records become text."""
    evaluate = (
        interpolation(node, inner, message) if type(node) is tree.Interpolation else inner(node)
    )

    def as_text(frame: Frame) -> str | Unknown:
        value = evaluate(frame)
        if type(value) is str:
            return value
        if is_built(value) and not message:
            problem = "a built file's path isn't known here"
            raise RecipeError(problem, node.span, help=ONLY_IN_ARGUMENTS)
        return _as_text(value, node, frame, message)

    return as_text


def interpolation(node: tree.Interpolation, inner: Compile, message: bool = False) -> Evaluate:
    pattern = "".join(p.replace("%", "%%") if type(p) is str else "%s" for p in node.parts)
    holes = [(inner(part), part) for part in node.parts if not isinstance(part, str)]
    fixed_length = len(pattern) - 2 * len(holes)

    def interpolate(frame: Frame) -> Value:
        texts: list[str] = []
        built: dict[int, Spliced | TargetName] = {}
        length, known = fixed_length, True
        for evaluate, part in holes:
            value = evaluate(frame)
            if type(value) is int:
                value = str(value)
            elif not isinstance(value, str):
                if is_built(value):
                    built[len(texts)] = value
                value = _as_text(value, part, frame, message)
                if value is UNKNOWN:
                    value, known = "", False
            length += len(value)
            texts.append(value)
        if length > limits.SHORT_TEXT:
            try:
                frame.session.budget.spend_on_text(length)
            except RecipeError as error:
                raise error.at(node.span) from None
        if not known:
            return UNKNOWN
        return _spliced(node, texts, built) if built else pattern % tuple(texts)

    return interpolate


def _spliced(
    node: tree.Interpolation, texts: list[str], built: dict[int, Spliced | TargetName]
) -> Spliced:
    filled = (built.get(number, text) for number, text in enumerate(texts))
    parts = [part if isinstance(part, str) else next(filled) for part in node.parts]
    return Spliced([each for p in parts for each in (p.parts if isinstance(p, Spliced) else [p])])


def _as_text(value: Value, node: tree.Expression, frame: Frame, message: bool) -> str | Unknown:
    if value is UNKNOWN:
        return value
    kind = type(value)
    if kind in (list, dict, Lazy) and not message:
        advice = "join its items: {join(items, ',')}" if kind is list else "pick a field"
        raise RecipeError(f"{type_name(value)} can't stand in a string", node.span, help=advice)
    written = text_of(value)
    if kind in (list, dict):
        frame.session.budget.spend(len(written) // 4)
    return written
