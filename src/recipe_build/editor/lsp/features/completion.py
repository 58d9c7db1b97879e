"""Offer the kinds, attributes, names, fields, choices and paths that fit at the cursor."""

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from recipe_build.editor.file.cursor import Cursor, cursor_at
from recipe_build.editor.lsp.document import Document
from recipe_build.editor.lsp.features.definition import NAMING, PATH_FUNCTIONS
from recipe_build.editor.lsp.features.signatures import signature_of
from recipe_build.editor.lsp.members import attributes_for, fields_at
from recipe_build.generate.builtin_options import add_builtin_options, suggested_values
from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.model.attribute_types import BOOLEAN, SETTINGS
from recipe_build.model.values import UNKNOWN_NAME, anchored

OPTIONS = types.CompletionOptions([".", '"', "'", "/", "{"])
_MOST_OFFERS = 2000
_HEADERS = {
    "defaults": tuple(schema.DEFAULTS),
    "device": schema.DEVICE_KINDS,
    "profile": schema.PROFILES,
    "package": ("mpi", "threads", "gtest", "catch2", "blas", "lapack"),
}


class _Offer(NamedTuple):
    label: str
    kind: Kind
    detail: str | None = None
    help: str | None = None
    text: str | None = None


def complete(document: Document, params: types.CompletionParams) -> types.CompletionList | None:
    text, offset = document.file.text, document.lines.offset(params.position)
    cursor = cursor_at(text, offset)
    if cursor is None or (not cursor.in_string and text[cursor.start : offset][:1].isdigit()):
        return None
    start, trigger = cursor.start, params.context and params.context.trigger_character
    if "\n" in text[start:offset]:
        return None  # In a long string: the protocol wants an edit within one line.
    entry = _entry_of_options(document, cursor)
    if entry is not None and (cursor.in_string or not entry):
        offers = _settings(document, cursor, entry)
    elif cursor.in_string:
        start, offers = _in_string(document, cursor, offset)
    elif text[start - 1 : start] == ".":
        fields = fields_at(_completed(document, cursor, offset), start - 1)
        offers = (_Offer(name, Kind.Field, None, help) for name, help in fields.items())
    elif trigger and (trigger != "{" or cursor.levels[-1].holds_statements):
        return None  # A closing quote, a division or a block: Enter must still give a new line.
    elif cursor.starts_statement(text):
        offers = _statements(document, cursor)
    else:
        offers = _values(_completed(document, cursor, offset), cursor)
        offers = itertools.chain(_settings(document, cursor, entry) if entry else (), offers)
    typed = text[start:offset].lower()
    listed = list({offer.label: offer for offer in offers}.values())
    is_cut = len(listed) > _MOST_OFFERS
    if is_cut:
        listed = [offer for offer in listed if typed in offer.label.lower()][:_MOST_OFFERS]
    replaced = document.lines.range(start, offset)
    items = [
        types.CompletionItem(
            offer.label,
            kind=offer.kind,
            detail=offer.detail,
            documentation=offer.help,
            sort_text=f"{number:04}",
            text_edit=types.TextEdit(replaced, offer.text or offer.label),
        )
        for number, offer in enumerate(listed)
    ]
    return types.CompletionList(is_cut, items)


def _completed(document: Document, cursor: Cursor, offset: int) -> Document:
    """With a word at the cursor the statement may parse, and then its own names are known."""
    file = document.file
    if cursor.start < offset or not file.damage:
        return document
    texts = {file.path: f"{file.text[:offset]}_{file.text[offset:]}"}
    trial = document.editor.projects.try_texts(document.analysis, texts)
    return Document(document.editor, trial, file.path) if file.path in trial.files else document


def _statements(document: Document, cursor: Cursor) -> Iterator[_Offer]:
    owner = cursor.owner(document.file.index.top.owner)
    for key, row in attributes_for(owner).items():
        yield _Offer(key, Kind.Property, row.type.name, row.help, f"{key} = ")
    for name, kind in schema.KINDS.items():
        if owner is None or owner.kind in kind.inside:
            yield _Offer(name, Kind.Class, "kind", kind.help)
    scope = document.file.index.scope_at(cursor.start)
    for symbol in document.analysis.names.visible(scope, cursor.start):
        if symbol.role == "template":
            yield _Offer(symbol.name, Kind.Function, "template")
    for name, (parameter, help) in schema.STATEMENTS.items():
        yield _Offer(name, Kind.Function, f"{name}({parameter})", help)
    follows_if = [token.text for token in cursor.statement()[:1]] == ["if"]
    for word in ("let", "for", "if", "template", *["else"] * follows_if):
        yield _Offer(word, Kind.Keyword)


def _values(document: Document, cursor: Cursor) -> Iterator[_Offer]:
    words = [token.text for token in cursor.levels[-1].current]
    if cursor.levels[-1].holds_statements and len(words) == 1 and words != ["if"]:
        yield from (_Offer(name, Kind.EnumMember) for name in _HEADERS.get(words[0], ()))
        return
    row = _attribute(document, cursor)
    if row and row.type is not BOOLEAN and words[-1:] == ["="]:
        for choice in row.type.choices:
            text = choice if choice.isdigit() else f'"{choice}"'
            yield _Offer(choice, Kind.EnumMember, text=text)
    if (call := cursor.call()) and words[-1:] in ([], [","]):
        is_statement = cursor.statement()[0].text == call[0]
        signature = signature_of(call[0], document, cursor.start, is_statement)
        for name in signature.parameters if signature and not signature.repeats else ():
            yield _Offer(f"{name} =", Kind.Property, "parameter", text=f"{name} = ")
    scope = document.file.index.scope_at(cursor.start)
    own = {
        symbol.name: _Offer(symbol.name, Kind.Variable, symbol.kind)
        for symbol in document.analysis.names.visible(scope, cursor.start)
        if symbol.role != "template"
    }
    yield from own.values()
    for level in cursor.levels:  # The axes of a loop that doesn't parse yet.
        for before, name, after in zip(*(level.current[n:] for n in range(3)), strict=False):
            if before.text in ("for", ",") and name.kind == "word" and after.text == "in":
                yield _Offer(name.text, Kind.Variable, "loop variable")
    for name, help in schema.PREDEFINED.items():
        yield own.get(name) or _Offer(name, Kind.Constant, "predefined", help)
    for name, function in FUNCTIONS.items():
        yield own.get(name) or _Offer(name, Kind.Function, function.signature(name), function.help)
    yield from (_Offer(word, Kind.Keyword) for word in ("true", "false", "none", "not"))


def _entry_of_options(document: Document, cursor: Cursor) -> list[str] | None:
    """Directly inside a record of `-D` values: the words of the entry, up to the cursor."""
    row, level = _attribute(document, cursor), cursor.levels[-1]
    if not row or row.type is not SETTINGS or level.holds_statements or not level.opener:
        return None
    if level.opener.text != "{" or not cursor.levels[-2].holds_statements:
        return None
    words: list[str] = []
    for token in level.current:
        ends_entry = token.starts_line and words[-1:] != ["="]
        words = [] if token.text == "," else [token.text] if ends_entry else [*words, token.text]
    last_end = level.current[-1].end if level.current else cursor.start
    on_new_line = "\n" in document.file.text[last_end : cursor.start]
    return [] if on_new_line and len(words) > 2 else words


def _settings(document: Document, cursor: Cursor, entry: list[str]) -> Iterator[_Offer]:
    """The names that `-D` takes or, after one of them, its values."""
    project = document.analysis.project
    add_builtin_options(project, {}, {})
    if not entry:
        for name, each in project.options.items():
            text = name if cursor.in_string else f"{name} = "
            yield _Offer(name, Kind.Property, each.type, each.help, text)
    elif entry[1:] == ["="] and (option := project.options.get(entry[0].strip("\"'"))):
        for value in suggested_values(option):
            is_bare = cursor.in_string or option.type in ("bool", "int", "number")
            yield _Offer(value, Kind.EnumMember, text=value if is_bare else f'"{value}"')


def _attribute(document: Document, cursor: Cursor) -> schema.Attribute | None:
    words = [token.text for token in cursor.statement()[:2]]
    attributes = attributes_for(cursor.owner(document.file.index.top.owner))
    return attributes.get(words[0]) if words[1:] in (["="], ["+="]) else None


def _in_string(document: Document, cursor: Cursor, offset: int) -> tuple[int, Iterator[_Offer]]:
    """The offers, and the offset from which they replace the text."""
    typed = document.file.text[cursor.start : offset]
    call, row = cursor.call(), _attribute(document, cursor)
    key = next((token.text for token in cursor.statement()), "")
    taker = call[0] if call else None
    holds_paths = key == "source" or (row and row.type.holds_paths)
    if taker in PATH_FUNCTIONS or (holds_paths and not call):
        folder = typed[: typed.rfind("/") + 1]
        path = anchored(folder, document.folder).absolute
        return cursor.start + len(folder), _paths(path, typed[len(folder) :], taker == "include")
    group = taker if taker == "target" else NAMING.get(key) if row and not call else None
    if key == "run" and cursor.levels[-1].current and not call:
        group = None  # Only the first item names a target.
    declared = document.analysis.evaluation.declared.get(group or "", {}).values()
    names = (_Offer(d.name, Kind.Reference, d.kind) for d in declared if d.name != UNKNOWN_NAME)
    choices = row.type.choices if row and row.type is not BOOLEAN and not call else ()
    return cursor.start, itertools.chain(names, (_Offer(c, Kind.EnumMember) for c in choices))


def _paths(folder: str, typed: str, recipes_only: bool) -> Iterator[_Offer]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry.name, entry.is_dir()) for entry in listing)
    except (OSError, ValueError):
        return
    for name, is_folder in entries:
        hidden = name.startswith(".") and not typed.startswith(".")
        if hidden or not name.isprintable() or not set(name).isdisjoint("\"'{}\\"):
            continue
        if is_folder or not recipes_only or name.endswith(".recipe"):
            yield _Offer(name, Kind.Folder if is_folder else Kind.File)
