"""The parameters of the function or template that is being called."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol import types

from recipe_build.editor.file.cursor import cursor_at
from recipe_build.editor.lsp.document import Document
from recipe_build.editor.lsp.positions import Lines
from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS, REQUIRED
from recipe_build.model.values import text_of
from recipe_build.syntax import tree

OPTIONS = types.SignatureHelpOptions(["(", ","], ["="])
_TAKES_OFFSETS = (
    "text_document.signature_help.signature_information.parameter_information.label_offset_support"
)


class Signature(NamedTuple):
    label: str
    parameters: dict[str, str]  # As they stand in the label, by name.
    help: str
    repeats: bool = False


def signature_of(
    name: str, document: Document, offset: int, is_statement: bool
) -> Signature | None:
    scope = document.file.index.scope_at(offset)
    for symbol in document.analysis.names.lookup(name, scope, offset) if is_statement else ():
        if isinstance(symbol.node, tree.Template):
            shown = {p.name.text: " ".join(p.span.text.split()) for p in symbol.node.parameters}
            label = f"{name}({', '.join(shown.values())})"
            return Signature(label, shown, comment_above(symbol.node))
    if name in schema.STATEMENTS:
        parameter, help = schema.STATEMENTS[name]
        return Signature(f"{name}({parameter})", {parameter: parameter}, help)
    if function := FUNCTIONS.get(name):
        shown = {
            p.name: p.name if p.default is REQUIRED else f"{p.name} = {text_of([p.default])[1:-1]}"
            for p in function.parameters
        }
        return Signature(function.signature(name), shown, function.help, function.repeats)
    return None


def comment_above(node: tree.Node) -> str:
    """The lines of comment right above a statement, which say what it is for."""
    *lines, own = node.span.source.text[: node.span.start].split("\n")
    comment: list[str] = []
    while not own.strip() and lines and lines[-1].lstrip().startswith("#"):
        comment.insert(0, lines.pop().strip().lstrip("#").strip())
    return "\n".join(comment)


def signature_help(
    document: Document, params: types.SignatureHelpParams
) -> types.SignatureHelp | None:
    offset = document.lines.offset(params.position)
    cursor = cursor_at(document.file.text, offset)
    if cursor is None or (call := cursor.call()) is None:
        return None
    name, arguments = call
    is_statement = [token.text for token in cursor.statement()[:1]] == [name]
    signature = signature_of(name, document, offset, is_statement)
    if signature is None:
        return None
    commas = [number for number, token in enumerate(arguments) if token.text == ","]
    active = 0 if signature.repeats else len(commas)
    current = [token.text for token in arguments[commas[-1] + 1 if commas else 0 :][:2]]
    if current[1:] == ["="] and current[0] in signature.parameters:
        active = list(signature.parameters).index(current[0])
    labels: Iterable[str | tuple[int, int]] = signature.parameters.values()
    if document.editor.capability(_TAKES_OFFSETS):  # Else `path` is found in `path(path)` too soon.
        labels = _places(signature, document.editor.encoding)
    parameters = [types.ParameterInformation(label) for label in labels]
    information = types.SignatureInformation(signature.label, signature.help or None, parameters)
    return types.SignatureHelp([information], 0, active)


def _places(signature: Signature, encoding: str) -> Iterator[tuple[int, int]]:
    label = signature.label
    lines, end = Lines(label, encoding), label.index("(")
    for parameter in signature.parameters.values():
        start = label.index(parameter, end)
        end = start + len(parameter)
        yield lines.width(0, start), lines.width(0, end)
