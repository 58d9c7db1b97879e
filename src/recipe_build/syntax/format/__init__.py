"""Lay out a recipe in the canonical way, and prove that nothing but the layout changed."""

from __future__ import annotations

from recipe_build.base.diagnostics import RecipeError, Source, Span
from recipe_build.syntax import tree
from recipe_build.syntax.format.document import comments_in, document_of
from recipe_build.syntax.format.printer import print_document
from recipe_build.syntax.parser import parse

_MOST_PASSES = 10


def format_source(source: Source) -> str:
    """The formatted text, with the first line's line ending. A syntax error is a `RecipeError`."""
    newline = "\r\n" if source.text.partition("\n")[0].endswith("\r") else "\n"
    original = file = parse(source)
    # A break counts as the author's on the next pass, and may then break what is around it.
    for _ in range(_MOST_PASSES):
        try:
            text = print_document(*document_of(file), newline)
        except RecursionError:
            raise _left_alone(source, "it is nested too deeply") from None
        if text == file.span.source.text:
            break
        file = _verified(text, original)
    return text


def meaning(file: tree.Block) -> list[object]:
    """All of a tree but its places, as a flat list."""
    return [(type(node), *map(_outline, node[1:])) for node in tree.walk(file)]


def _outline(field: object) -> object:
    if type(field) is tuple:
        return tuple(map(_outline, field))
    return type(field) if isinstance(field, tuple) else (type(field), field)


def _verified(text: str, original: tree.Block) -> tree.Block:
    source = original.span.source
    try:
        file = parse(Source(source.path, text))
        if meaning(file) == meaning(original) and comments_in(text) == comments_in(source.text):
            return file
    except RecipeError:
        pass
    raise _left_alone(source, "that would change its meaning; please report this fault")


def _left_alone(source: Source, reason: str) -> RecipeError:
    return RecipeError(f"cannot format this file: {reason}", Span(source, 0, 0))
