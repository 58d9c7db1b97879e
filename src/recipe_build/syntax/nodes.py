"""The node that each rule of the grammar makes of its parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from recipe_build.base.diagnostics import RecipeError, Span
from recipe_build.syntax import tree


def _span(first: Any, last: Any) -> Span:
    """From the start of one part to the end of another."""
    source, start, _ = first.span
    return Span(source, start, last.span.end)


def _declaration(kind: Any, name: Any, body: Any = None) -> tree.Declare:
    return tree.Declare(_span(kind, body or name or kind), kind, name, body)


def _for_loop(keyword: Any, axes: Any, *rest: Any) -> tree.For:
    *condition, body = rest
    return tree.For(_span(keyword, body), axes, condition[1] if condition else None, body)


def _if_chain(keyword: Any, condition: Any, then: Any, *rest: Any) -> tree.If:
    otherwise = rest[1] if rest else None
    return tree.If(_span(keyword, otherwise or then), condition, then, otherwise)


def _template(keyword: Any, name: Any, *rest: Any) -> tree.Template:
    return tree.Template(_span(keyword, rest[-1]), name, rest[1:-2], rest[-1])


def _parameter(name: Any, sign: Any = None, default: Any = None) -> tree.Parameter:
    return tree.Parameter(_span(name, default or name), name, default)


def _comprehension(opener: Any, item: Any, keyword: Any, axes: Any, *rest: Any) -> tree.Node:
    *condition, closer = rest
    return tree.Comprehension(
        _span(opener, closer), item, axes, condition[1] if condition else None
    )


def _call(name: Any, *rest: Any) -> tree.Call:
    arguments, named = rest[1:-1], False
    for argument in arguments:
        if named and argument.name is None:
            raise RecipeError("an argument without a name follows a named one", argument.span)
        named = argument.name is not None
    return tree.Call(_span(name, rest[-1]), name, arguments)


def _argument(first: Any, sign: Any = None, value: Any = None) -> tree.Argument:
    if sign is None:
        return tree.Argument(first.span, None, first)
    return tree.Argument(_span(first, value), first, value)


def _enclosed(node: Callable[[Span, Any], tree.Node]) -> Callable[..., tree.Node]:
    return lambda *parts: node(_span(parts[0], parts[-1]), parts[1:-1])


NODES: dict[str, Callable[..., object]] = {
    "start": lambda *statements: statements,
    "block": _enclosed(tree.Block),
    "declaration": _declaration,
    "nameless_declaration": lambda kind, body=None: _declaration(kind, None, body),
    "assignment": lambda key, sign, x: tree.Assign(_span(key, x), key, sign.text == "+=", x),
    "let": lambda keyword, name, _, x: tree.Let(_span(keyword, x), name, x),
    "for_loop": _for_loop,
    "if_chain": _if_chain,
    "template": _template,
    "axes": lambda *axes: axes,
    "axis": lambda name, _, values: tree.Axis(_span(name, values), name, values),
    "parameter": _parameter,
    "conditional": lambda condition, a, b: tree.Conditional(_span(condition, b), condition, a, b),
    "binary": lambda a, sign, b: tree.Binary(_span(a, b), a, sign.text, b),
    "not_in": lambda a, _, __, b: tree.Binary(_span(a, b), a, "not in", b),
    "unary": lambda sign, x: tree.Unary(_span(sign, x), sign.text, x),
    "field": lambda x, name: tree.Field(_span(x, name), x, name),
    "index": lambda x, _, key, closer: tree.Index(_span(x, closer), x, key),
    "group": lambda opener, x, closer: tree.Group(_span(opener, closer), x),
    "list": _enclosed(tree.List),
    "comprehension": _comprehension,
    "record": _enclosed(tree.Record),
    "entry": lambda key, _, x: tree.Entry(_span(key, x), key, x),
    "call": _call,
    "argument": _argument,
}
