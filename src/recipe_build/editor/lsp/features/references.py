"""Every place that has the name under the cursor with the same meaning."""

from lsprotocol import types

from recipe_build.base.diagnostics import Span
from recipe_build.editor.lsp.document import Document


def _places(document: Document, position: types.Position, with_bindings: bool) -> list[Span]:
    _, symbols = document.name_at(document.lines.offset(position))
    if not symbols:
        return []
    bindings, uses = document.analysis.names.occurrences(symbols)
    return [each.span for each in bindings if with_bindings] + [use.span for use in uses]


def references(document: Document, params: types.ReferenceParams) -> list[types.Location]:
    places = _places(document, params.position, params.context.include_declaration)
    return [document.location(span) for span in places]


def highlights(
    document: Document, params: types.DocumentHighlightParams
) -> list[types.DocumentHighlight]:
    return [
        types.DocumentHighlight(document.range(span))
        for span in _places(document, params.position, True)
        if span.source.path == document.file.path
    ]
