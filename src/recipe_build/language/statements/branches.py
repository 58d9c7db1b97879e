"""`if`: run the branch that holds or, where that is unknown, each that may."""

from __future__ import annotations

from collections.abc import Callable

from recipe_build.base import limits
from recipe_build.language import operator_runs
from recipe_build.language.expressions import compile_condition
from recipe_build.language.frames import Frame, Step, binds_names
from recipe_build.model.values import UNKNOWN
from recipe_build.syntax import tree

CompileBlock = Callable[[tree.Block, int], Step]


def compile_if(node: tree.If, depth: int, compile_block: CompileBlock) -> Step:
    links = operator_runs.branches(node)
    branches = [
        (
            link.condition.span,
            compile_condition(link.condition, depth),
            _branch(link.then, depth, compile_block),
        )
        for link in links
    ]
    otherwise = _branch(links[-1].otherwise, depth, compile_block)

    def run(frame: Frame) -> None:
        inner = frame
        for span, condition, then in branches:
            frame.session.budget.left -= 1 + limits.cost_of_text(span.start, span.end)
            holds = condition(inner)
            if holds is UNKNOWN:
                inner = inner.in_doubt(span)
            if holds is not False:
                then(inner)
            if holds is True:
                break
        else:
            otherwise(inner)
        frame.defaults = inner.defaults

    return run


def _branch(branch: tree.Block | tree.If | None, depth: int, compile_block: CompileBlock) -> Step:
    if not isinstance(branch, tree.Block):
        return lambda frame: None
    body, own_names = compile_block(branch, depth), binds_names(branch)
    # Defaults with nothing declared beside them can only be meant for what follows the `if`.
    passes_defaults_on = _only_defaults(branch)

    def run(frame: Frame) -> None:
        inner = frame.child(own_names)
        body(inner)
        if passes_defaults_on:
            frame.defaults = inner.defaults

    return run


def _only_defaults(branch: tree.Block | tree.If | None) -> bool:
    if isinstance(branch, tree.If):
        run = operator_runs.branches(branch)
        return all(_only_defaults(link.then) for link in run) and _only_defaults(run[-1].otherwise)
    return branch is None or all(
        _only_defaults(node)
        if type(node) is tree.If
        else type(node) is not tree.For
        and (type(node) is not tree.Declare or node.kind.text == "defaults")
        for node in branch.statements
    )
