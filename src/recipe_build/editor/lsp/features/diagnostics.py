"""The errors and warnings of every project that has an open file."""

from lsprotocol import types

from recipe_build.base.diagnostics import Cause, Diagnostic, Source, Span
from recipe_build.editor.lsp.document import Editor
from recipe_build.editor.project.analysis import Analysis

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def all_diagnostics(editor: Editor) -> dict[str, list[types.Diagnostic]]:
    """By URI. A file that several projects include is judged by the one it was opened in."""
    owners = {path: editor.projects.analysis_of(path) for path in editor.uris}
    found: dict[str, list[types.Diagnostic]] = {}
    for analysis in dict.fromkeys(owners.values()):
        for diagnostic in analysis.diagnostics:
            path = diagnostic.span.source.path if diagnostic.span else analysis.entry.path
            if owners.setdefault(path, analysis) is analysis:
                converted = convert(diagnostic, editor, analysis)
                found.setdefault(editor.uri(path), []).append(converted)
    return found


def convert(found: Diagnostic, editor: Editor, analysis: Analysis) -> types.Diagnostic:
    lines = [found.message, *(note.message for note in found.notes if note.span is None)]
    related = [
        types.DiagnosticRelatedInformation(editor.location(note.span, analysis), note.message)
        for note in found.notes
        if note.span
    ]
    return types.Diagnostic(
        editor.range(found.span or Span(Source("", ""), 0, 0), analysis),
        "\n".join([*lines, f"help: {found.help}"] if found.help else lines),
        _SEVERITIES[found.severity],
        source="recipe",
        tags=[types.DiagnosticTag.Unnecessary] if found.cause is Cause.UNUSED_NAME else None,
        related_information=related or None,
    )
