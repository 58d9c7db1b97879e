"""Runs of `else if`, of operators and of `? :`. They are deep as trees, but flat as written."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.syntax import tree

_PEERS = (("or",), ("and",), ("+", "-"), ("*", "/", "%"))


def operations(node: tree.Binary) -> list[tree.Binary]:
    """A run of operators that bind equally, leftmost first."""
    peers = next((signs for signs in _PEERS if node.operator in signs), ())
    run = [node]
    while isinstance(left := run[-1].left, tree.Binary) and left.operator in peers:
        run.append(left)
    _check_length(len(run), node)
    return run[::-1]


def choices(node: tree.Conditional) -> list[tree.Conditional]:
    run = [node]
    while isinstance(otherwise := run[-1].otherwise, tree.Conditional):
        run.append(otherwise)
    _check_length(len(run), node)
    return run


def branches(node: tree.If) -> list[tree.If]:
    run = [node]
    while isinstance(otherwise := run[-1].otherwise, tree.If):
        run.append(otherwise)
    _check_length(len(run), node)
    return run


def _check_length(length: int, node: tree.Node) -> None:
    if length > limits.CHAIN:
        raise limits.LimitError("this chain is too long", limits.CHAIN).at(node.span)
