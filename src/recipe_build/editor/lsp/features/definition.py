"""Go from a name to its binding, and from a string to the target, test, job or file it names."""

import os
from collections.abc import Iterator

from lsprotocol import types

from recipe_build.base.diagnostics import Source, Span
from recipe_build.editor.file.index import literal_text
from recipe_build.editor.file.static_checks import ALL_ATTRIBUTES
from recipe_build.editor.lsp.document import Document
from recipe_build.language.declarations import Declaration
from recipe_build.language.schema import FILE_NAME
from recipe_build.model.values import Path, TargetName, anchored
from recipe_build.syntax import tree

# The attributes whose strings name declarations, with the group that those are in.
NAMING = {"uses": "target", "targets": "target", "run": "target", "after": "test", "needs": "job"}
NAMING |= {"profile": "profile", "cleanup": "test", "programs": "target"}
PATH_FUNCTIONS = ("include", "path", "read", "exists", "glob")
_MOST_PLACES = 50


def definition(document: Document, params: types.DefinitionParams) -> list[types.Location]:
    offset = document.lines.offset(params.position)
    _, symbols = document.name_at(offset)
    spans = [symbol.span for symbol in symbols] or _named_by_string(document, offset)
    return [document.location(span) for span in list(dict.fromkeys(spans))[:_MOST_PLACES]]


def _named_by_string(document: Document, offset: int) -> list[Span]:
    string, *around = document.nodes_at(offset)
    text = literal_text(string)
    if not text and type(string) is not tree.Interpolation:
        return []
    taker = next((n for n in around if isinstance(n, tree.Call | tree.Assign | tree.Declare)), None)
    group, is_path = None, False
    if isinstance(taker, tree.Call):
        if included := document.analysis.inclusions.get(id(taker)):
            return [_start_of(path) for path, _ in sorted(included)]
        group, is_path = taker.name.text, taker.name.text in PATH_FUNCTIONS
    elif isinstance(taker, tree.Assign):
        group = NAMING.get(taker.key.text)
        is_path = taker.key.text in ALL_ATTRIBUTES and group is None
    elif isinstance(taker, tree.Declare):
        is_path = taker.kind.text == "source"
    declared = document.analysis.evaluation.declared.get(group or "", {})
    values = [text] if text else []
    if isinstance(taker, tree.Assign):
        values = [*_evaluated(document, taker, string)] or values
    if not is_path:
        return [span for name in values if name in declared and (span := declared[name].span)]
    paths = (anchored(value, document.folder).absolute for value in values)
    files = (f"{path}/{FILE_NAME}" if os.path.isdir(path) else path for path in paths)
    return [_start_of(path) for path in files if os.path.isfile(path)]


def _evaluated(document: Document, node: tree.Assign, string: tree.Node) -> Iterator[str]:
    """What a string came to, in each cell of a matrix and for each caller of a template."""
    items = node.value.items if isinstance(node.value, tree.List) else (node.value,)
    position = next((n for n, item in enumerate(items) if item is string), None)
    if position is None:
        return
    for named in document.analysis.evaluation.declared.values():
        for declaration in named.values():
            for value in _set_by(node, declaration):
                item = value[position] if type(value) is list and position < len(value) else value
                if type(item) in (str, Path, TargetName):
                    yield str(item)


def _set_by(node: tree.Assign, declaration: Declaration) -> Iterator[object]:
    for part in filter(None, (declaration, declaration.public)):
        yield from (value for each, value in part.assignments(node.key.text) if each is node)


def _start_of(path: str) -> Span:
    return Span(Source(path, ""), 0, 0)
