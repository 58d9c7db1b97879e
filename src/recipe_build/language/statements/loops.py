"""`for`: run a block for each cell of a cross product, with its variables as axes."""

from __future__ import annotations

import os

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.language.expressions import compile_condition, compile_expression, items_of
from recipe_build.language.frames import Binding, Frame, Step, binds_names
from recipe_build.model.values import UNKNOWN, Path, Value, text_of
from recipe_build.syntax import tree


def compile_loop(node: tree.For, body: Step, depth: int) -> Step:
    # Each turn runs the rest of the header again.
    cost = 1 + limits.cost_of_text(node.axes[0].span.end, node.body.span.start)
    step = (lambda frame: body(frame.child(own_names=True))) if binds_names(node.body) else body
    if node.condition:
        step = _filtered(node.condition, step, depth)
    for axis in reversed(node.axes):
        step = _axis(axis, step, cost, depth)

    def run(frame: Frame) -> None:
        inner = frame.child()
        inner.trace = (node, frame.trace)
        step(inner)

    return run


def _filtered(node: tree.Expression, step: Step, depth: int) -> Step:
    condition = compile_condition(node, depth)

    def run(frame: Frame) -> None:
        holds = condition(frame)
        if holds is not False:
            step(frame if holds is True else frame.in_doubt(node.span))

    return run


def _axis(axis: tree.Axis, step: Step, cost: int, depth: int) -> Step:
    values, name = compile_expression(axis.values, depth), axis.name.text

    def run(frame: Frame) -> None:
        if name in frame.axes:
            raise RecipeError(
                f"`{name}` is already an axis here",
                axis.name.span,
                help="axes follow template calls and includes; pick another name",
            )
        source = values(frame)
        items = items_of(source, axis.values.span)
        session = frame.session
        session.budget.spend(len(items) * cost + 2)
        inner = frame.child(own_names=True)
        inner.bindings[name] = Binding(axis.name.span, "loop variable", frame.unit)
        if source is UNKNOWN:
            inner.unsure = axis.values.span
        observe = session.request.observe
        for value in items:
            inner.names[name] = value
            if type(value) is str or type(value) is int:
                text = str(value)
            else:
                text = _axis_text(value, session.project.root)
                session.budget.spend(len(text) // 4 if type(value) in (list, dict) else 0)
            inner.axes = axes = frame.axes.copy()
            axes[name] = text
            inner.defaults = frame.defaults
            if observe:
                observe(axis.name, value)
            try:
                step(inner)
            except RecipeError as error:  # From a later axis, or from the filter.
                inner.report(error, axis)

    return run


def _axis_text(value: Value, root: str) -> str:
    if type(value) is Path:
        inside = is_within(value.absolute, root) and value.absolute != root
        return value.absolute[len(root) + 1 :] if inside else os.path.relpath(value.absolute, root)
    if type(value) is dict and "name" in value:
        return _axis_text(value["name"], root)
    return text_of(value)
