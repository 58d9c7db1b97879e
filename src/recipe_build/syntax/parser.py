"""Read recipe text with Lark, as a tree or as tokens."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import cast

import lark

from recipe_build.base.diagnostics import Source, Span
from recipe_build.syntax import errors, tree
from recipe_build.syntax.grammar import load_parser
from recipe_build.syntax.tree_builder import TreeBuilder, reading


def parse(source: Source) -> tree.Block:
    """The statements of a file. Raises a `RecipeError` at the first syntax error."""
    try:
        with reading(Span(source, 0, len(source.text))):
            return cast(tree.Block, _parser().parse(source.text, "start"))
    except (lark.UnexpectedCharacters, lark.UnexpectedToken) as stop:
        raise errors.syntax_error(source, stop) from None


def tokens(text: str) -> Iterator[lark.Token]:
    """All of a text that parses, with its `COMMENT` and `SPACE` tokens."""
    return _parser().lex(text, dont_ignore=True)


def _parse_interpolated(span: Span) -> tree.Expression:
    if (text := span.text).isascii() and text.isidentifier() and text not in tree.RESERVED:
        return tree.Name(span, text)  # Most are plain names.
    try:
        # Given a `TextSlice` of the file, Lark would count the lines before each string again.
        with reading(span):
            return cast(tree.Expression, _parser().parse(text, "expression"))
    except lark.UnexpectedInput:
        raise errors.not_an_expression(span) from None


@functools.cache
def _parser() -> lark.Lark:
    return load_parser(TreeBuilder(_parse_interpolated))
