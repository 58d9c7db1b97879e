"""What a name stands for, and what may have been meant by one that stands for nothing."""

from __future__ import annotations

import os
import re

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.language.frames import Evaluate, Frame
from recipe_build.model.install_settings import INSTALL_SETTINGS, install_setting
from recipe_build.model.values import UNKNOWN, Path, Template, Value
from recipe_build.syntax import tree

_FILE_NAME = re.compile(r"[\w./-]{1,200}\.(c|cc|cpp|cxx|cu|h|hpp|[fF]90|py|sh|txt)\b(?!\.)")
_OTHER_LANGUAGES = {"True": "true", "False": "false", "None": "none", "null": "none"}
_OTHER_LANGUAGES |= {"ON": "true", "OFF": "false", "TRUE": "true", "FALSE": "false"}


def compile_name(node: tree.Name) -> Evaluate:
    text = node.text

    def read(frame: Frame) -> Value:
        if text not in frame.names:
            everywhere = frame.session.globals
            return everywhere[text] if text in everywhere else _unbound(node, frame)
        value = frame.names[text]
        if type(value) is Template:
            raise RecipeError(f"`{text}` is a template, not a value", node.span)
        return value

    def read_self(frame: Frame) -> Value:
        if "self" in frame.names or "self" in frame.session.globals:
            return read(frame)
        owner = frame.owner
        if owner and owner.kind in ("public", "source", "metric"):
            owner = owner.parent
        if not owner or owner.kind == "defaults":
            raise RecipeError("`self` means nothing outside a declaration", node.span)
        return owner

    return read_self if text == "self" else read


def _unbound(node: tree.Name, frame: Frame) -> Value:
    if node.text == "here":
        return Path(os.path.dirname(node.span.source.path))
    if frame.session.project.partial:
        return UNKNOWN
    if node.text in INSTALL_SETTINGS and node.text not in frame.session.project.options:
        return _install_setting(node, frame)
    is_file = _FILE_NAME.match(node.span.source.text, node.span.start)
    if not is_file and (enclosing := _enclosing_target(node.text, frame.owner)):
        return enclosing
    raise _unknown(node, frame)


def _install_setting(node: tree.Name, frame: Frame) -> Value:
    request, name = frame.session.request, node.text
    if request.for_presets:
        return UNKNOWN
    frame.session.project.settings_read.setdefault(name, node.span)
    setting = request.settings.get(name)
    return install_setting(INSTALL_SETTINGS[name], setting, request.inputs.environment)


def _enclosing_target(name: str, owner: Declaration | None) -> Declaration | None:
    """A header's name is bound at the end of its block, but a test inside may need it already."""
    parent = owner.parent if owner and owner.kind == "test" else None
    is_bare = parent and parent.node and type(parent.node.name) is tree.Name
    return parent if parent and is_bare and parent.name == name else None


def _unknown(node: tree.Name, frame: Frame) -> RecipeError:
    name, owner = node.text, frame.owner
    message = f"unknown name `{name}`"
    if file := _FILE_NAME.match(node.span.source.text, node.span.start):
        return RecipeError(message, node.span, help=f'a file is written in quotes: "{file[0]}"')
    if name in _OTHER_LANGUAGES:
        fix = _OTHER_LANGUAGES[name]
        return RecipeError(message, node.span, help=f"write `{fix}`", replacement=fix)
    advice = f'for text write "{name}", and for a target that is declared later, target("{name}")'
    if name in FUNCTIONS:
        advice = f"it is a function: `{FUNCTIONS[name].signature(name)}`"
    elif owner and name in owner.attributes:
        advice = "attributes are not variables; bind the value with `let`"
    elif re.search(rf"\blet\s+{name}\s*=", node.span.source.text[: node.span.start]):
        advice = f"a `let` ends with its block; to choose, write `let {name} = condition ? a : b`"
    elif name in schema.DEVICE_KINDS or name in ("mpi", "threads", "gtest", "catch2"):
        kind = "device" if name in schema.DEVICE_KINDS else "package"
        return RecipeError(message, node.span, help=f"declare it first: `{kind} {name}`")
    return unknown_name(message, name, [*frame.names, *frame.session.globals], node.span, advice)
