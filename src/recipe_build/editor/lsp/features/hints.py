"""Inlay hints: what each loop declares in all."""

from lsprotocol import types

from recipe_build.editor.lsp.document import Document
from recipe_build.editor.project.expansion import expansion, summary
from recipe_build.model.values import UNKNOWN
from recipe_build.syntax import tree


def inlay_hints(document: Document, params: types.InlayHintParams) -> list[types.InlayHint]:
    start, end = document.lines.offset(params.range.start), document.lines.offset(params.range.end)
    analysis = document.analysis
    unknown = {
        symbol.span.start
        for symbol in document.file.index.symbols
        if any(value is UNKNOWN for value in analysis.values(symbol))
    }
    hints = []
    for node in document.statements():
        if type(node) is not tree.For or not start <= node.body.span.start + 1 <= end:
            continue
        label = summary(expansion(analysis, node))
        inside = (n for n in tree.walk(node) if type(n) is tree.For) if unknown else ()
        if any(axis.span.start in unknown for loop in inside for axis in loop.axes):
            label = "depends on the machine"
        if label:
            position = document.lines.position(node.body.span.start + 1)
            hints.append(types.InlayHint(position, label, padding_left=True))
    return hints
