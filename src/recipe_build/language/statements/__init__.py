"""Turn files, blocks and statements into Python functions of the frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.language.expressions import compile_expression
from recipe_build.language.frames import Frame, Step
from recipe_build.language.statements.assignment import compile_assignment
from recipe_build.language.statements.branches import compile_if
from recipe_build.language.statements.calls import compile_call
from recipe_build.language.statements.declaring import compile_declaration
from recipe_build.language.statements.loops import compile_loop
from recipe_build.language.statements.templates import compile_template
from recipe_build.model.values import UNKNOWN, Value
from recipe_build.syntax import tree


def run_file(path: str, frame: Frame) -> None:
    session = frame.session
    if path in session.open_files:
        circle = [*session.open_files[session.open_files.index(path) :], path]
        raise RecipeError(f"these files include each other: {' -> '.join(map(shown_path, circle))}")
    try:
        if path not in session.compiled_files:
            session.request.inputs.watch(path)
            block = session.request.load(path)
            session.project.sources[path] = block.span.source
            session.budget.spend(block.span.end // 16)
            supply = session.request.compile
            session.compiled_files[path] = supply(block) if supply else compile_block(block, 0)
    except RecipeError:
        session.project.partial = True
        raise
    session.open_files.append(path)
    try:
        session.compiled_files[path](frame)
    finally:
        session.open_files.pop()


def compile_block(block: tree.Block, depth: int) -> Step:
    """A mistake ends only its own statement, so that one run reports several."""
    if depth > limits.NESTING:
        raise limits.too_deep().at(block.span)
    steps = [(_COMPILERS[type(node)](node, depth + 1), node) for node in block.statements]
    cost = 1 + sum(map(_cost, block.statements))

    def run(frame: Frame) -> None:
        budget = frame.session.budget
        budget.left -= cost
        if budget.left < 0:
            budget.spend(0)
        for step, node in steps:
            try:
                step(frame)
            except RecipeError as error:
                frame.report(error, node)
            except RecursionError:
                frame.report(limits.too_deep(), node)

    return run


def _cost(node: tree.Statement) -> int:
    """Without its blocks, which pay when they run."""
    _, start, end = node.span
    if type(last := node[-1]) is tree.Block or type(node) is tree.If:
        end = start if type(node) is tree.If else last.span.start  # type: ignore[union-attr]
    return 1 + limits.cost_of_text(start, end)


def _declare(node: tree.Declare, depth: int) -> Step:
    return compile_declaration(node, node.body and compile_block(node.body, depth), depth)


def _for(node: tree.For, depth: int) -> Step:
    depth += len(node.axes)
    return compile_loop(node, compile_block(node.body, depth), depth)


def _let(node: tree.Let, depth: int) -> Step:
    evaluate = compile_expression(node.value, depth)

    def bind(frame: Frame) -> None:
        value: Value = UNKNOWN  # After a mistake, its uses are not mistakes too.
        try:
            value = evaluate(frame)
        finally:
            frame.bind(node.name, value, "let")
            frame.observe(node.name, value)

    return bind


_COMPILERS: dict[type, Callable[[Any, int], Step]] = {
    tree.Declare: _declare,
    tree.Assign: compile_assignment,
    tree.Let: _let,
    tree.For: _for,
    tree.If: lambda node, depth: compile_if(node, depth, compile_block),
    tree.Template: lambda node, depth: compile_template(
        node, compile_block(node.body, depth), depth
    ),
    tree.Call: lambda node, depth: compile_call(node, depth, run_file),
}
