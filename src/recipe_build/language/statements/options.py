"""Give options and switches their values, from `-D` or from their defaults."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from recipe_build.base.diagnostics import Note, RecipeError, unknown_name
from recipe_build.base.files import expand_home
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.project import OptionValue
from recipe_build.model.specs.outside import INSTALLED
from recipe_build.model.toolsets import MPI_FLAVORS, is_mpi
from recipe_build.model.values import (
    UNKNOWN,
    Decimal,
    Path,
    ProcMap,
    Value,
    anchored,
    parse_proc_maps,
    text_of,
    type_name,
)
from recipe_build.state import layout

_BOOLEANS = dict.fromkeys(("true", "on", "yes", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "off", "no", "0"), False)
_TYPES = {bool: "bool", int: "int", str: "string", Path: "path", list: "list", ProcMap: "proc_map"}
_TYPES |= {float: "number", Decimal: "number"}


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip().lower())


def settle_option(
    spec: specs.Option, setting: Setting | None, environment: Mapping[str, str]
) -> OptionValue:
    origin, default = spec.origin, spec.default
    kind = spec.type or _type_of(default)
    if kind in ("bool", "list") and not any(origin.assignments("default")):
        default = False if kind == "bool" else []
    if origin.unsure:
        return OptionValue(spec, kind or "string", UNKNOWN, UNKNOWN, bool(setting), spec.help)
    try:
        value = default = _typed_default(default, kind, origin.folder)
        _check_choices(default, spec.choices)
    except RecipeError as error:
        raise error.at(origin.span_of("default")) from None
    assert kind
    if setting:
        try:
            value = _parse(setting, kind, default, environment)
            _check_choices(value, spec.choices)
        except RecipeError as error:
            raise bad_setting(error, spec, setting) from None
    return OptionValue(spec, kind, value, default, bool(setting), spec.help)


def bad_setting(error: RecipeError, spec: specs.Spec, setting: Setting) -> RecipeError:
    reset = Note(f"`-U {spec}` forgets a remembered value")
    found = error.diagnostics[0]
    message = f"-D {spec}={setting.text}: {found.message}"
    return RecipeError(message, spec.origin.span, help=found.help, notes=[reset])


def _type_of(default: Value) -> str | None:
    if type(default) is list and default and all(type(item) is ProcMap for item in default):
        return "proc_map"
    return "string" if default is None else _TYPES.get(type(default))


def _typed_default(default: Value, kind: str | None, folder: str) -> Value:
    if kind is None:
        raise RecipeError(f"an option's default can't be {type_name(default)}")
    if kind == "proc_map" and type(default) in (str, int, ProcMap):
        return list(parse_proc_maps(str(default)))
    if kind == "path" and type(default) is str:
        return anchored(default, folder) if default else None
    if default is None or _type_of(default) == kind or (type(default) is list and kind == "list"):
        return default
    if default == [] and kind == "proc_map":
        return default
    raise RecipeError(f"the default is {type_name(default)}, but the option's type is {kind}")


def _parse(setting: Setting, kind: str, default: Value, environment: Mapping[str, str]) -> Value:
    text = setting.text
    if kind == "bool":
        if (value := parse_boolean(text)) is None:
            raise RecipeError("expected a boolean", help="write true/false, on/off, yes/no or 1/0")
        return value
    if kind in ("int", "number"):
        return _number(text.strip(), whole=kind == "int")
    if kind == "path":
        return anchored(expand_home(text, environment), setting.folder) if text else None
    if kind == "proc_map":
        return list(parse_proc_maps(text))
    if kind != "list":
        return text
    # The items take the type of the default's, so that `-D ranks=1,2` gives numbers.
    kinds = {_TYPES.get(type(item)) for item in default} if isinstance(default, list) else set()
    item_kind = (
        kinds.pop() if len(kinds) == 1 and kinds <= {"int", "number", "path", "bool"} else None
    )
    items = [item.strip() for item in re.split("[,;]", text) if item.strip()]
    return [
        _parse(Setting(item, setting.folder), item_kind or "string", None, environment)
        for item in items
    ]


def _number(text: str, whole: bool) -> int | float:
    if re.fullmatch(r"[-+]?[0-9]{1,19}", text):
        return int(text)
    if whole or not re.fullmatch(r"[-+]?[0-9]{0,30}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,2})?", text):
        raise RecipeError(f"`{text}` is not a {'whole ' if whole else ''}number")
    number = Decimal(text)
    number.spelling = text
    return number


def _check_choices(value: Value, choices: Sequence[Value] | None) -> None:
    if choices is None or value is None:
        return
    allowed = [text_of(choice) for choice in choices]
    for item in map(text_of, value if type(value) is list else [value]):
        if item not in allowed:
            raise unknown_name(f"`{item}` is not one of {', '.join(allowed)}", item, allowed)


def settle_switch(
    spec: specs.Outside, setting: Setting | None, environment: Mapping[str, str]
) -> OptionValue:
    """The value is "auto", "on", "off", "installed", a path to look at, or a flavor of MPI."""
    value: str | Path = spec.default
    try:
        if setting:
            value = _parse_switch(setting, spec, environment)
        if value == "off" and spec.required and not spec.origin.unsure:
            advice = "declare it with `required = false`"
            raise RecipeError(f"`{spec}` is required, and can't be off", help=advice)
    except RecipeError as error:
        if setting:
            raise bad_setting(error, spec, setting) from None
        raise error.at(spec.origin.span_of("default")) from None
    return OptionValue(spec, "switch", value, spec.default, bool(setting))


def _parse_switch(
    setting: Setting, spec: specs.Outside, environment: Mapping[str, str]
) -> str | Path:
    text = setting.text
    if text.strip().lower() == "auto":
        return "auto"
    if (state := parse_boolean(text)) is not None:
        return "on" if state else "off"
    if isinstance(spec, specs.Device):
        raise RecipeError("expected auto, on or off")
    path = anchored(expand_home(text, environment), setting.folder)
    is_flavor = is_mpi(spec) and text in MPI_FLAVORS
    # With `-B mpich -D mpi=mpich`, the folder is the build's own.
    if is_flavor and os.path.isdir(os.path.join(path.absolute, layout.PRIVATE)):
        return text
    if text and ("/" in text or os.path.exists(path.absolute)):
        return path
    if is_flavor or (isinstance(spec, specs.Package) and text == INSTALLED):
        return text
    if is_mpi(spec):
        message = f"expected auto, on, off, a path, or one of {', '.join(MPI_FLAVORS)}"
        raise unknown_name(message, text, MPI_FLAVORS)
    if isinstance(spec, specs.Package) and spec.has_sources:
        raise unknown_name(f"expected auto, on, off, {INSTALLED} or a path", text, [INSTALLED])
    raise RecipeError("expected auto, on, off or a path")
