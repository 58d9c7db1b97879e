"""Rename a binding and its uses, unless that would change what the recipe means."""

import re
from collections.abc import Iterable

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from recipe_build.base.diagnostics import Span, shown_path
from recipe_build.editor.file.index import Symbol
from recipe_build.editor.lsp.document import Document
from recipe_build.editor.project.analysis import Analysis
from recipe_build.language import schema
from recipe_build.syntax import tree

# The attribute without which a declaration's name is also what is looked for.
_SAYS_WHAT_TO_FIND = {"package": "package_name", "program": "names", "device": "kind"}


def _refusal(reason: str) -> JsonRpcException:
    return JsonRpcException(reason, types.LSPErrorCodes.RequestFailed)


def prepare(document: Document, params: types.PrepareRenameParams) -> types.Range | None:
    found, symbols = document.name_at(document.lines.offset(params.position))
    return document.range(found.span) if found and symbols else None


def rename(document: Document, params: types.RenameParams) -> types.WorkspaceEdit:
    analysis, name = document.analysis, params.new_name
    _, symbols = document.name_at(document.lines.offset(params.position))
    if not symbols:
        raise _refusal("only names that the recipe binds can be renamed")
    symbols, _ = analysis.names.occurrences(symbols)
    places = _places(analysis, symbols)
    if name != symbols[0].name:
        _check_name(name, symbols, analysis)
        _check_effect(name, symbols[0], places, document)
    edits: dict[str, list[types.TextEdit]] = {}
    for span in places:
        uri = document.editor.uri(span.source.path)
        edits.setdefault(uri, []).append(types.TextEdit(document.range(span), name))
    return types.WorkspaceEdit(edits)


def _places(analysis: Analysis, symbols: list[Symbol]) -> list[Span]:
    bindings, uses = analysis.names.occurrences(symbols)
    spans = {*(each.span for each in bindings), *(use.span for use in uses)}
    return sorted(spans, key=lambda span: (span.source.path, span.start))


def _check_name(name: str, symbols: Iterable[Symbol], analysis: Analysis) -> None:
    for file in analysis.files.values():
        if file.damage:
            raise _refusal(f"{shown_path(file.path)} has a syntax error, which may hide a use")
    for symbol in symbols:
        if symbol.role == "quoted target":
            if not re.fullmatch(r"""[^"'{}\\\n]+""", name):
                raise _refusal(f"`{name}` can't stand in every kind of string")
        elif name in tree.RESERVED or not re.fullmatch(r"[^\W\d]\w*", name):
            raise _refusal(f"`{name}` is {'reserved' if name in tree.RESERVED else 'not a name'}")
        if symbol.role == "template" and name in schema.STATEMENTS:
            raise _refusal(f"`{name}` is a built-in statement")
        for other in (
            *analysis.names.lookup(name, symbol.scope, symbol.scope.span.end),
            *(analysis.names.headers.get(name, ()) if type(symbol.node) is tree.Declare else ()),
        ):
            raise _refusal(f"`{name}` is already bound, at {other.span}")
        key = _SAYS_WHAT_TO_FIND.get(symbol.kind)
        if key and isinstance(symbol.node, tree.Declare) and not _sets(symbol.node, key, "kind"):
            raise _refusal(f"`{symbol.name}` is also what is looked for; set `{key}` first")


def _sets(node: tree.Declare, *keys: str) -> bool:
    return any(type(each) is tree.Assign and each.key.text in keys for each in tree.walk(node))


def _check_effect(name: str, symbol: Symbol, places: list[Span], document: Document) -> None:
    """Make the edit on trial: the same places must belong together, and nothing may break."""
    before = document.analysis
    pieces: dict[str, list[str]] = {}
    ends: dict[str, int] = {}
    shifts: dict[str, int] = {}
    expected = {}
    for span in places:
        path = span.source.path
        text = before.files[path].text
        pieces.setdefault(path, []).extend([text[ends.get(path, 0) : span.start], name])
        expected[span] = (path, span.start + shifts.get(path, 0))
        ends[path], shifts[path] = span.end, shifts.get(path, 0) + len(name) - len(span.text)
    texts = {path: "".join(pieces[path]) + before.files[path].text[ends[path] :] for path in pieces}
    after = document.editor.projects.try_texts(before, texts)
    errors = [[d for d in each.diagnostics if d.severity == "error"] for each in (before, after)]
    if len(errors[1]) > len(errors[0]):
        old = {found.message for found in errors[0]}
        new = next((found for found in errors[1] if found.message not in old), errors[1][0])
        raise _refusal(f"that would cause an error at {new.span}: {new.message}")
    path, start = expected[symbol.span]
    if path in after.files:
        _, renamed = Document(document.editor, after, path).name_at(start)
        found = {(s.source.path, s.start) for s in _places(after, renamed)} if renamed else set()
        if found == set(expected.values()):
            return
    raise _refusal(f"`{name}` already means something else where `{symbol.name}` is seen")
