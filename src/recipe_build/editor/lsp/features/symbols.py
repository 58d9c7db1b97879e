"""A file's outline, and the search for a name in the open projects."""

from collections.abc import Iterator, Sequence

from lsprotocol import types
from lsprotocol.types import SymbolKind

from recipe_build.editor.file.index import unquoted
from recipe_build.editor.lsp.document import Document, Editor
from recipe_build.language import operator_runs
from recipe_build.syntax import tree

_MOST_FOUND = 500
_KINDS = {
    "project": SymbolKind.Module,
    "option": SymbolKind.Constant,
    "package": SymbolKind.Package,
    "executable": SymbolKind.Class,
    "library": SymbolKind.Class,
    "test": SymbolKind.Method,
    "job": SymbolKind.Event,
    "let": SymbolKind.Variable,
    "template": SymbolKind.Function,
}


def outline(document: Document, params: types.DocumentSymbolParams) -> Sequence[object]:
    symbols = list(_symbols(document, document.file.block))
    nests = "text_document.document_symbol.hierarchical_document_symbol_support"
    if document.editor.capability(nests) is False:
        return list(_flat(symbols, params.text_document.uri, None))
    return symbols


def _flat(
    symbols: Sequence[types.DocumentSymbol], uri: str, container: str | None
) -> Iterator[types.SymbolInformation]:
    for each in symbols:
        place = types.Location(uri, each.range)
        yield types.SymbolInformation(place, each.name, each.kind, container_name=container)
        yield from _flat(each.children or (), uri, each.name)


def _symbols(document: Document, parent: tree.Node) -> Iterator[types.DocumentSymbol]:
    """Loops and conditions are not listed, only what they hold."""
    for node in tree.children(parent):
        if isinstance(node, tree.Declare | tree.Let | tree.Template):
            name, kind, header = _described(node)
            yield types.DocumentSymbol(
                name,
                _KINDS.get(kind, SymbolKind.Object),
                document.range(node.span),
                document.range(header.span),
                detail=kind,
                children=list(_symbols(document, node)),
            )
        elif isinstance(node, tree.If):
            run = operator_runs.branches(node)
            for block in filter(None, [*(link.then for link in run), run[-1].otherwise]):
                yield from _symbols(document, block)
        elif isinstance(node, tree.Block | tree.For):
            yield from _symbols(document, node)


def _described(node: tree.Declare | tree.Let | tree.Template) -> tuple[str, str, tree.Node]:
    if not isinstance(node, tree.Declare):
        return node.name.text, "let" if type(node) is tree.Let else "template", node.name
    header = node.name or node.kind
    name = header.text if isinstance(header, tree.Name) else unquoted(header.span).text
    return name.strip() or '""', node.kind.text, header


def search(editor: Editor, query: str) -> list[types.WorkspaceSymbol]:
    found: list[types.WorkspaceSymbol] = []
    for analysis in editor.analyses():
        for file in analysis.files.values():
            for node, _ in file.index.statements:
                if not isinstance(node, tree.Declare | tree.Let | tree.Template):
                    continue
                name, kind, header = _described(node)
                if query.lower() in name.lower() and len(found) < _MOST_FOUND:
                    place = editor.location(header.span, analysis)
                    icon = _KINDS.get(kind, SymbolKind.Object)
                    found.append(types.WorkspaceSymbol(place, name, icon))
    return found
