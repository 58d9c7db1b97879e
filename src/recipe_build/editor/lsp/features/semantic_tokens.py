"""Colour each word by what it is, which a highlighter that sees only patterns can't know."""

import re
from collections.abc import Iterator

from lsprotocol import types

from recipe_build.editor.file.index import Symbol
from recipe_build.editor.file.tokens import tokens
from recipe_build.editor.lsp.document import Document
from recipe_build.language import schema
from recipe_build.syntax import tree

LEGEND = types.SemanticTokensLegend(
    [
        *("comment", "string", "number", "keyword", "type", "class"),
        *("property", "variable", "parameter", "function", "macro"),
    ],
    ["declaration", "defaultLibrary"],
)
_DECLARATION, _BUILT_IN = 1, 2
_TYPES = {"template": "macro", "parameter": "parameter", "declaration": "class"}


def encode(document: Document, params: types.SemanticTokensParams) -> types.SemanticTokens:
    text, lines = document.file.text, document.lines
    data: list[int] = []
    last = types.Position(0, 0)
    for start, end, kind, modifiers in _Painter(document).paint(0, len(text)):
        for piece in re.compile(r"[^\r\n]+").finditer(text, start, end):  # None may span lines.
            here = lines.position(piece.start())
            column = here.character - (last.character if here.line == last.line else 0)
            number = list(LEGEND.token_types).index(kind)
            data += here.line - last.line, column, lines.width(*piece.span()), number, modifiers
            last = here
    return types.SemanticTokens(data)


def _type_of(symbol: Symbol) -> str:
    return "variable" if symbol.kind == "option" else _TYPES.get(symbol.role, "variable")


class _Painter:
    def __init__(self, document: Document) -> None:
        self._text = document.file.text
        self._words: dict[int, tuple[str, int]] = {}
        self._strings: dict[int, tree.Interpolation] = {}
        for node in tree.walk(document.file.block):
            self._take(node)
        for use in document.file.index.uses:
            if symbols := document.analysis.names.resolve(use):
                self._words[use.span.start] = _type_of(symbols[0]), 0
            elif use.role == "value" and use.name in schema.PREDEFINED:
                self._words[use.span.start] = "variable", _BUILT_IN
        for symbol in document.file.index.symbols:
            self._words[symbol.span.start] = _type_of(symbol), _DECLARATION

    def _take(self, node: tree.Node) -> None:
        match node:
            case tree.Interpolation():
                self._strings[node.span.start] = node
            case tree.Declare():
                self._words[node.kind.span.start] = "type", 0
                if node.name:
                    self._words[node.name.span.start] = "class", _DECLARATION
            case tree.Assign() | tree.Entry():
                self._words[node.key.span.start] = "property", 0
            case tree.Field():
                self._words[node.name.span.start] = "property", 0
            case tree.Call():
                self._words[node.name.span.start] = "function", _BUILT_IN
            case tree.Argument(name=tree.Name() as name):
                self._words[name.span.start] = "parameter", 0

    def paint(self, start: int, end: int) -> Iterator[tuple[int, int, str, int]]:
        for token in tokens(self._text, start, end):
            position = token.start
            if token.text in tree.RESERVED:
                yield position, token.end, "keyword", 0
            elif token.kind == "word" and position in self._words:
                yield position, token.end, *self._words[position]
            elif token.kind not in ("word", "sign"):
                string = self._strings.get(position)
                for part in string.parts if string else ():
                    if not isinstance(part, str):
                        yield position, part.span.start, "string", 0
                        yield from self.paint(part.span.start, part.span.end)
                        position = part.span.end
                yield position, token.end, token.kind, 0
