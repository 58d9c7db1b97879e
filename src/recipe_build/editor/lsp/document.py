"""What a feature is given: a file, its project's analysis, and the editor's way to name places."""

import os
import urllib.parse
from collections.abc import Iterator
from typing import Any

from lsprotocol import types

from recipe_build.base.diagnostics import Span
from recipe_build.editor.file.index import Symbol, Use
from recipe_build.editor.file.store import RecipeFile
from recipe_build.editor.lsp.positions import Lines, lines_of
from recipe_build.editor.project.analysis import Analysis
from recipe_build.editor.project.projects import Projects
from recipe_build.syntax import tree


class Editor:
    """The state that the client and the server share."""

    def __init__(self) -> None:
        self.projects = Projects()
        self.encoding = "utf-16"
        self.capabilities = types.ClientCapabilities()
        self.uris: dict[str, str] = {}  # Of the open files, as the client spells them.

    def analyses(self) -> list[Analysis]:
        """Those of all projects that have an open file."""
        return list(dict.fromkeys(map(self.projects.analysis_of, self.uris)))

    def capability(self, dotted_name: str) -> Any:
        """None if the client says nothing of it."""
        found = self.capabilities
        for name in dotted_name.split("."):
            found = getattr(found, name, None)  # type: ignore[assignment]
        return found

    def uri(self, path: str) -> str:
        return self.uris.get(path) or "file://" + urllib.parse.quote(os.fsencode(path))

    def range(self, span: Span, analysis: Analysis) -> types.Range:
        file = analysis.files.get(span.source.path)  # The span's own text may be a repaired one.
        return lines_of(file.text if file else span.source.text, self.encoding).range(*span[1:])

    def location(self, span: Span, analysis: Analysis) -> types.Location:
        return types.Location(self.uri(span.source.path), self.range(span, analysis))


def path_of(uri: str) -> str:
    """Text that has no file yet gets a path in a folder that doesn't exist."""
    parts = urllib.parse.urlsplit(uri)
    if parts.scheme != "file":
        return f"/.no-file/{urllib.parse.quote(uri, safe='')}"
    return os.path.normpath(os.fsdecode(urllib.parse.unquote_to_bytes(parts.path)))


class Document:
    def __init__(self, editor: Editor, analysis: Analysis, path: str) -> None:
        self.editor = editor
        self.analysis = analysis
        self.file: RecipeFile = analysis.files[path]
        self.lines: Lines = lines_of(self.file.text, editor.encoding)
        self.folder = analysis.folder_of.get(path, os.path.dirname(path))

    def range(self, span: Span) -> types.Range:
        return self.editor.range(span, self.analysis)

    def location(self, span: Span) -> types.Location:
        return self.editor.location(span, self.analysis)

    def nodes_at(self, offset: int) -> list[tree.Node]:
        """The nodes that hold or touch a place, innermost first."""
        path: list[tree.Node] = [self.file.block]
        while touched := [n for n in tree.children(path[-1]) if touches(n.span, offset)]:
            path.append(touched[-1])
        return path[::-1]

    def name_at(self, offset: int) -> tuple[Symbol | Use | None, list[Symbol]]:
        """The binding or use at a place, and what it stands for."""
        index, names = self.file.index, self.analysis.names
        for symbol in index.symbols:
            if touches(symbol.span, offset):
                namesakes = names.headers[symbol.name] if symbol in index.headers else [symbol]
                return symbol, [s for s in namesakes if _same_thing(s, symbol)]
        use = next((use for use in index.uses if touches(use.span, offset)), None)
        return use, names.resolve(use) if use else []

    def statements(self) -> Iterator[tree.Statement]:
        return (node for node, _ in self.file.index.statements)


def touches(span: Span, offset: int) -> bool:
    return span.start <= offset <= span.end


def _same_thing(one: Symbol, other: Symbol) -> bool:
    """`library mpi` in one branch and `package mpi` in another bind the same name."""
    return one.role == other.role or one.kind == other.kind
