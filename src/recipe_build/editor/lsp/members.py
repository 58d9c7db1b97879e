"""What completion and hover both ask: the attributes of a block, and the fields of a value."""

import contextlib
import re
from collections.abc import Mapping

from recipe_build.base.diagnostics import RecipeError
from recipe_build.editor.file.index import Owner
from recipe_build.editor.file.static_checks import ALL_ATTRIBUTES
from recipe_build.editor.lsp.document import Document
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import operators
from recipe_build.language.questions import UnknownHost
from recipe_build.model.values import UNKNOWN, Lazy, Path, ProcMap, Value, text_of
from recipe_build.syntax import tree

_WIDEST_VALUE = 400
_CHAIN = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+|\[[^\[\]]*\])*\Z")
_RESULTS: dict[str, Value] = {"path": Path("/"), "glob": [Path("/")], "proc_map": [ProcMap(1, 1)]}


def attributes_for(owner: Owner | None) -> Mapping[str, schema.Attribute]:
    if owner is None:
        return ALL_ATTRIBUTES
    return schema.attributes_of(*owner) if owner.kind else {}


def shown_value(value: Value) -> str:
    if value is UNKNOWN:
        return "?  # depends on the machine"
    try:
        text = text_of([value])[1:-1]
    except (RecipeError, RecursionError):
        text = "…"
    return text if len(text) <= _WIDEST_VALUE else text[:_WIDEST_VALUE] + "…"


def fields_at(document: Document, dot: int) -> dict[str, str]:
    """The fields, with their help, of what stands before a dot."""
    chain = _CHAIN.search(document.file.text, max(0, dot - 200), dot)
    if chain is None:
        return {}
    name, *steps = re.findall(r"\[[^\]]*\]|\w+", chain[0])
    values = _possible_values(document, name, chain.start())
    for step in steps:
        values = [found for value in values for found in _follow(value, step)]
    return {field: help for value in values for field, help in _fields(value).items()}


def _possible_values(document: Document, name: str, offset: int) -> list[Value]:
    analysis = document.analysis
    symbols = analysis.names.lookup(name, document.file.index.scope_at(offset), offset)
    if not symbols:
        by_place: dict[str, Value] = {
            "here": Path(document.folder),
            "self": Declaration("executable", ""),
        }
        return [analysis.globals.get(name, by_place.get(name))]
    values: list[Value] = [
        v for symbol in symbols for v in analysis.values(symbol) if v is not UNKNOWN
    ]
    for symbol in () if values else symbols:  # It didn't run, so go by how it is written.
        node = symbol.node
        if symbol.kind in schema.KINDS and symbol.kind != "option":
            values.append(Declaration(symbol.kind, name))
        elif isinstance(node, tree.Let):
            values.append(_guess(node.value))
        elif isinstance(node, tree.Axis):
            values += _follow(_guess(node.values), "[]")
    return values


def _guess(node: tree.Expression) -> Value:
    match node:
        case tree.Call():
            return _RESULTS.get(node.name.text)
        case tree.Name(text="devices"):
            return [Declaration("device", "")]
        case tree.Record():
            keys = (entry.key for entry in node.entries)
            return {key.text: UNKNOWN for key in keys if isinstance(key, tree.Name)}
        case tree.List():
            return [_guess(item) for item in node.items]
    return None


def _follow(value: Value, step: str) -> list[Value]:
    if step.startswith("["):
        return list(value.values() if type(value) is dict else value if type(value) is list else ())
    with contextlib.suppress(RecipeError):
        return [operators.field(value, step, UnknownHost())] if value is not UNKNOWN else []
    return []


def _fields(value: Value) -> dict[str, str]:
    if type(value) is dict:
        return {key: shown_value(item) for key, item in value.items() if key.isidentifier()}
    if type(value) is Declaration:
        return {"name": "Its name", **schema.KINDS[value.kind].fields}
    helps = schema.PATH_FIELDS | schema.PROC_MAP_FIELDS
    if type(value) is Lazy:
        helps = schema.COMPILER_FIELDS | schema.HOST_FIELDS
        helps |= {language: f"The compiler for {language}" for language in schema.LANGUAGES}
    return {field: helps.get(field, "") for field in operators.fields_of(value)}
