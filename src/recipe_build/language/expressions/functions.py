"""The built-in functions, with the table that documents them."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within, read_text
from recipe_build.base.versions import satisfies
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import operators
from recipe_build.language.expressions.globs import matching_files
from recipe_build.language.frames import Frame
from recipe_build.model import attribute_types as t
from recipe_build.model.values import (
    TARGET_KINDS,
    UNKNOWN,
    UNKNOWN_NAME,
    Path,
    TargetName,
    Value,
    anchored,
    parse_proc_maps,
    text_of,
    type_name,
)


class _NoDefault(enum.Enum):
    REQUIRED = enum.auto()


REQUIRED: Final = _NoDefault.REQUIRED


class Parameter(NamedTuple):
    name: str
    type: t.Type
    default: Value | _NoDefault = REQUIRED


class Function(NamedTuple):
    call: Callable[..., Value]  # Takes the frame, then the converted arguments.
    parameters: tuple[Parameter, ...]
    help: str
    repeats: bool = False  # Its one parameter takes any number of arguments.

    def signature(self, name: str) -> str:
        shown = [
            p.name if p.default is REQUIRED else f"{p.name} = {text_of([p.default])[1:-1]}"
            for p in self.parameters
        ]
        return f"{name}({', '.join(shown)}{', …' if self.repeats else ''})"


def _unshared(frame: Frame, file: str) -> bool:
    """Whether only what all machines share may be read, and this file is not part of that."""
    request = frame.session.request
    if request.checkout is None:
        return False
    path = anchored(file, frame.folder).absolute
    built = request.build_dir is not None and is_within(path, request.build_dir)
    return built or not is_within(path, request.checkout)


# Behind an unknown condition, what this machine lacks may be there wherever the condition holds.
def _glob(frame: Frame, *patterns: list[str]) -> Value:
    flat = [pattern for group in patterns for pattern in group]
    if any(_unshared(frame, pattern) for pattern in flat):
        return UNKNOWN
    found: set[str] = set()
    for pattern in flat:
        files = matching_files(frame.session, pattern, frame.folder)
        frame.session.budget.spend(len(files) + 4)
        found.update(files)
    return UNKNOWN if frame.unsure and not found else [Path(path) for path in sorted(found)]


def _read(frame: Frame, file: str) -> Value:
    if _unshared(frame, file) or (frame.unsure and not _exists(frame, file)):
        return UNKNOWN
    path = anchored(file, frame.folder).absolute
    frame.session.request.inputs.watch(path)
    frame.session.budget.spend(20)
    return read_text(path, limits.FILE_BYTES, wait=False).replace("\r\n", "\n")


def _exists(frame: Frame, file: str) -> Value:
    if _unshared(frame, file):
        return UNKNOWN
    frame.session.budget.spend(10)
    return bool(frame.session.request.inputs.kind(anchored(file, frame.folder).absolute))


def _path(frame: Frame, start: Value, *more: Value) -> Value:
    parts = [t.TEXT.convert(part, "") for part in more]
    if isinstance(start, Declaration) and start.kind == "program" and not parts:
        return operators.field(start, "path", frame.session.host)
    if isinstance(start, TargetName) and start.levels_up:
        if parts:
            advice = 'in an argument, write "{….dir}/name"'
            raise RecipeError("a built file's `.dir` can't be extended", help=advice)
        return start
    if isinstance(start, TargetName) or (
        isinstance(start, Declaration) and start.kind in TARGET_KINDS
    ):
        parts = [getattr(start, "output", None) or "", *parts]
        frame.session.budget.spend_on(output := os.path.join(*parts))
        if start.name is UNKNOWN_NAME:
            return UNKNOWN
        return TargetName(start.name, output and os.path.normpath(output))
    path = anchored(os.path.join(str(start), *parts), frame.folder)
    frame.session.budget.spend_on(path.absolute)
    return path


def _output(frame: Frame, *given: Value) -> Value:
    items = [item for each in given for item in (each if type(each) is list else [each])]
    if not items:
        raise RecipeError("`output` needs a program")
    words = []
    for item in items:
        if type(item) is Declaration and item.kind == "program":
            item = _path(frame, item)
            if not isinstance(item, Path):
                return None if item is None else UNKNOWN
        words.append(_EXISTING_PATH.convert(item, ""))
    if any("\0" in word for word in words):
        raise RecipeError("an argument can't hold a NUL byte")
    frame.session.budget.spend(1000)
    return UNKNOWN if frame.unsure else frame.session.host.output(words, frame.folder)


def _refusing_targets(plain: t.Type) -> t.Type:
    """As text, a target would be its name, and so stand for whatever file has that name."""

    def checked(value: Value, folder: str) -> t.Converted:
        for item in value if type(value) is list else [value]:
            is_target = type(item) is Declaration and item.kind in TARGET_KINDS
            if is_target or (type(item) is TargetName and item.output is None):
                advice = f'use it in a `command`; for a file of that name, write "{{{item}}}"'
                raise RecipeError(f"`{item}` is built only after the recipe is read", help=advice)
        converted: Value = plain.convert(value, folder)
        return converted

    return plain._replace(convert=checked)


def _getenv(frame: Frame, name: str, default: Value) -> Value:
    if frame.session.request.checkout is not None:
        return UNKNOWN
    value = frame.session.request.inputs.getenv(name)
    if value is None and default is None and frame.unsure:
        return UNKNOWN
    return default if value is None else value


def _replace(frame: Frame, text: str, old: str, new: str) -> str:
    if not old:
        raise RecipeError("the text to replace is empty")
    limits.check_string_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _split(frame: Frame, text: str, separator: str | None) -> list[Value]:
    if separator == "":
        raise RecipeError("the separator is empty", help="leave it out to split at white space")
    return list(text.split(separator)) if text else []


def _join(frame: Frame, items: list[str], separator: str) -> str:
    limits.check_string_length(sum(map(len, items)) + len(items) * len(separator))
    return separator.join(items)


def _length(frame: Frame, value: Value) -> int:
    if not isinstance(value, list | dict | str):
        raise RecipeError(f"`len` takes a list, a record or a string, not {type_name(value)}")
    return len(value)


def _range(frame: Frame, start: int, stop: int | None, step: int) -> list[Value]:
    if step == 0:
        raise RecipeError("the step is 0")
    start, stop = (0, start) if stop is None else (start, stop)
    limits.check_list_length(-((start - stop) // step))
    return list(range(start, stop, step))


def _integer(frame: Frame, value: Value) -> Value:
    if not isinstance(value, str | int | float):
        raise RecipeError(f"`int` takes a string or a number, not {type_name(value)}")
    try:
        return operators.apply("+", int(value), 0, frame.session.budget)
    except ValueError:
        raise RecipeError(f'"{str(value)[:40]}" is not a whole number') from None


def _target(frame: Frame, name: str) -> Value:
    return TargetName(name)


def _version_in(frame: Frame, version: Value, requirement: str) -> bool:
    frame.session.budget.spend(len(requirement))
    return version is not None and satisfies(t.TEXT.convert(version, ""), requirement)


def _proc_map(frame: Frame, entries: list[str]) -> list[Value]:
    frame.session.budget.spend(sum(map(len, entries)))
    return [found for entry in entries for found in parse_proc_maps(entry)]


def _matches(frame: Frame, text: str, regex: str) -> bool:
    if regex not in frame.session.regexes:
        frame.session.regexes[regex] = t.compiled_regex(regex)
        frame.session.budget.spend(20 + 4 * len(regex))
    return bool(frame.session.regexes[regex].search(text))


def unmet_features(
    have: Mapping[str, Sequence[str]] | None, wanted: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Those of the wanted features that are lacking, without regard to case."""
    known = {key.lower(): {v.lower() for v in values} for key, values in (have or {}).items()}
    lacking = {
        key: [value for value in values if value.lower() not in known.get(key.lower(), ())]
        for key, values in wanted.items()
    }
    return {key: values for key, values in lacking.items() if values}


def _provides(frame: Frame, package: Value, features: dict[str, list[str]]) -> Value:
    if type(package) is not Declaration or package.kind != "package":
        raise RecipeError(f"`provides` takes a package, not {type_name(package)}")
    have = operators.field(package, "features", frame.session.host)
    if have is UNKNOWN:
        return have
    return have is not None and not unmet_features(t.FEATURES.convert(have, ""), features)


def _has(what: str, default_language: str, help: str) -> Function:
    def call(frame: Frame, name: str, language: str, uses: list[Declaration | TargetName]) -> Value:
        if any(type(u) is Declaration and u.unsure and u.kind not in TARGET_KINDS for u in uses):
            return UNKNOWN
        return frame.session.host.has(what, name, language, uses)

    language = Parameter("language", t.one_of(*schema.LANGUAGES), default_language)
    return Function(call, (Parameter(what, t.TEXT), language, Parameter("uses", t.USES, [])), help)


def _on_text(change: Callable[[str], str], help: str) -> Function:
    return Function(lambda frame, text: change(text), (_TEXT,), help)


P = Parameter
_TEXT = P("text", t.TEXT)
_EXISTING_PATH = _refusing_targets(t.TEXT)
_PATH = P("path", _EXISTING_PATH)
_WHOLE = t.number("a whole number", lambda value: type(value) is int)

FUNCTIONS = {
    "glob": Function(
        _glob,
        (P("pattern", _refusing_targets(t.TEXT_OR_TEXTS)),),
        "The files that match, as sorted paths; `**` descends",
        repeats=True,
    ),
    "path": Function(
        _path,
        (P("part", t.PATH_PART),),
        "A path that stays anchored wherever it is used; from a target, the file that it builds",
        repeats=True,
    ),
    "exists": Function(_exists, (_PATH,), "Whether a file or folder is there"),
    "read": Function(_read, (_PATH,), "A file's text"),
    "output": Function(
        _output,
        (P("program", t.ANY),),
        "The trimmed stdout of a program, run with the further arguments; `none` if it fails",
        repeats=True,
    ),
    "getenv": Function(
        _getenv, (P("name", t.TEXT), P("default", t.ANY, None)), "An environment variable's value"
    ),
    "upper": _on_text(str.upper, "The text in upper case"),
    "lower": _on_text(str.lower, "The text in lower case"),
    "trim": _on_text(str.strip, "The text without white space at its ends"),
    "replace": Function(
        _replace, (_TEXT, P("old", t.TEXT), P("new", t.TEXT)), "The text with each `old` replaced"
    ),
    "split": Function(
        _split,
        (_TEXT, P("separator", t.TEXT, None)),
        "The parts between separators, or else between white space",
    ),
    "join": Function(
        _join, (P("items", t.TEXTS), P("separator", t.TEXT, " ")), "The items as one text"
    ),
    "matches": Function(
        _matches,
        (_TEXT, P("regex", t.TEXT)),
        "Whether a regular expression is found in the text",
    ),
    "len": Function(_length, (P("value", t.ANY),), "The size of a list, record or string"),
    "range": Function(
        _range,
        (P("start", _WHOLE), P("stop", _WHOLE, None), P("step", _WHOLE, 1)),
        "Whole numbers up to but not including `stop`; `range(3)` is `[0, 1, 2]`",
    ),
    "int": Function(_integer, (P("value", t.ANY),), "A whole number, from text or a number"),
    "target": Function(_target, (P("name", t.TEXT),), "The target of this name, declared anywhere"),
    "version_in": Function(
        _version_in,
        (P("version", t.ANY), P("requirement", t.REQUIREMENT)),
        'Whether a version meets a requirement such as ">=3,<5"',
    ),
    "proc_map": Function(
        _proc_map, (P("entries", t.TEXT_OR_TEXTS),), 'A list of process maps, from "2:1,2 4:2"'
    ),
    "provides": Function(
        _provides,
        (P("package", t.ANY), P("features", t.FEATURES)),
        "Whether a package was built with these features",
    ),
    "has_header": _has("header", "cxx", "Whether a header can be included"),
    "has_function": _has("function", "c", "Whether a function can be linked"),
    "has_flag": _has("flag", "cxx", "Whether the compiler takes a flag"),
}
