"""Lay out a file as `recipe fmt` does."""

from lsprotocol import types

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.editor.lsp.document import Document
from recipe_build.syntax.format import format_source


def format_document(
    document: Document, params: types.DocumentFormattingParams
) -> list[types.TextEdit] | None:
    """A file with a syntax error is left alone."""
    whole = document.file.text
    text = whole.removeprefix("\ufeff")
    try:
        formatted = format_source(Source(document.file.path, text))
    except RecipeError:
        return None
    everything = document.lines.range(len(whole) - len(text), len(whole))
    return [] if formatted == text else [types.TextEdit(everything, formatted)]
