"""Quick fixes: apply what a diagnostic suggests."""

from lsprotocol import types

from recipe_build.base.diagnostics import Diagnostic, Span
from recipe_build.editor.file.tokens import tokens
from recipe_build.editor.lsp.document import Document
from recipe_build.editor.lsp.features.diagnostics import convert

OPTIONS = types.CodeActionOptions([types.CodeActionKind.QuickFix])


def quick_fixes(document: Document, params: types.CodeActionParams) -> list[types.CodeAction]:
    actions = []
    for found in document.analysis.diagnostics:
        if found.span is None or found.span.source.path != document.file.path:
            continue
        shown = convert(found, document.editor, document.analysis)
        start, end = shown.range.start.line, shown.range.end.line
        fix = _fix(found, found.span, document)
        if fix and start <= params.range.end.line and params.range.start.line <= end:
            span, text = fix
            edits = {params.text_document.uri: [types.TextEdit(document.range(span), text)]}
            actions.append(
                types.CodeAction(
                    f"Change to `{text}`",
                    types.CodeActionKind.QuickFix,
                    [shown],
                    is_preferred=True,
                    edit=types.WorkspaceEdit(edits),
                )
            )
    return actions


def _fix(found: Diagnostic, span: Span, document: Document) -> tuple[Span, str] | None:
    if found.replacement is not None:
        return span, found.replacement
    if found.severity == "warning" and span in document.analysis.evaluation.discarded_defaults:
        sign = next(token for token in tokens(span.source.text, span.end) if token.text == "=")
        return Span(span.source, sign.start, sign.end), "+="
    return None
