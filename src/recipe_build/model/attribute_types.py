"""The types of attributes. Each checks a value, and brings it to the one form that is stored.

A stored *argument* is a string, a `Path`, a program, a target, a `TargetName` or a `Spliced`; a
stored *file* is any of these but the first and the last.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, character_name, unknown_name
from recipe_build.base.versions import parse_requirement
from recipe_build.model.values import (
    TARGET_KINDS,
    UNKNOWN,
    Declared,
    Lazy,
    Path,
    ProcMap,
    Spliced,
    TargetName,
    Value,
    anchored,
    first_invisible,
    is_built,
    is_number,
    parse_proc_maps,
    text_of,
)

ONLY_IN_ARGUMENTS = "a built file's path can stand in arguments, flags, `env` and `values`"
_PART_FIELDS = "each of `programs` has `run` and `ranks`"
_DEFINE = re.compile(r"[^\W\d](?:[\w$]|[^\0-\xff])*(\([^)]*\))?(=|\Z)")

# A value in its stored form. Which form that is, the attribute's field or the parameter says.
Converted: TypeAlias = Any
Convert = Callable[[Value, str], Converted]  # The second argument is the folder of relative paths.


class Type(NamedTuple):
    name: str  # As it stands in a sentence.
    convert: Convert
    extends: bool = False  # Whether `+=` applies.
    choices: tuple[str, ...] = ()
    holds_paths: bool = False
    nests: bool = False  # Whether a short value may hold large ones.


class Mismatch(Exception):
    """A value, or the list item at `index`, is not of the type."""

    def __init__(self, value: Value, help: str | None = None) -> None:
        self.value = value
        self.help = help
        self.index: int | None = None


def _text(value: Value, folder: str) -> str:
    if type(value) is str:
        return value
    if value is None or value is UNKNOWN or isinstance(value, list | dict | Lazy | bool):
        raise Mismatch(value)
    if is_built(value):
        raise Mismatch(value, ONLY_IN_ARGUMENTS)
    return text_of(value)


def _line(value: Value, folder: str) -> str:
    text = _text(value, folder)
    if character := first_invisible(text):
        advice = "`trim(text)` drops the line break at the end of a file's text"
        raise RecipeError(f"this can't hold {character_name(character)}", help=advice)
    return text


def _argument(value: Value, folder: str) -> Value:
    if isinstance(value, (str, Path, TargetName, Spliced)):
        return value
    if isinstance(value, int):  # Or a boolean.
        return text_of(value)
    if isinstance(value, Declared) and value.kind in (*TARGET_KINDS, "program"):
        return value
    return _text(value, folder)


def _file(value: Value, folder: str) -> Value:
    if type(value) is str:
        if not value:
            raise RecipeError("a path can't be empty", help='the current folder is "."')
        return anchored(value, folder)
    if type(value) is Spliced:
        raise Mismatch(value, 'pick one of a command\'s outputs with `path(command, "name")`')
    if type(_argument(value, folder)) is str:
        raise Mismatch(value)
    return value


def _define(value: Value, folder: str) -> str:
    text = _text(value, folder)
    if text.startswith("-D"):
        raise RecipeError("a define is written without `-D`", help=f'write "{text[2:]}"')
    if not _DEFINE.match(text):
        raise RecipeError(f'"{text}" is not a define', help='write "NAME" or "NAME=value"')
    return text


def _library(value: Value, folder: str) -> Value:
    if isinstance(value, Declared) and value.kind in ("library", "package", "device"):
        raise Mismatch(value, f"put `{value.name}` in `uses`")
    if type(value) is str and value and (value[0] == "-" or not re.search(r"/|\.(a|so|o)$", value)):
        return value
    return _file(value, folder)


def _used(value: Value, folder: str) -> Value:
    if type(value) is str:
        return TargetName(value)
    if type(value) is TargetName and not is_built(value):
        return value
    if not isinstance(value, Declared) or value.kind not in (
        *TARGET_KINDS,
        "package",
        "device",
        "program",
    ):
        raise Mismatch(value)
    return value


def _regex(value: Value, folder: str) -> str:
    return compiled_regex(_text(value, folder)).pattern


def _regex_with_one_group(value: Value, folder: str) -> str:
    regex = compiled_regex(_text(value, folder))
    if regex.groups != 1:
        advice = r"put the number in brackets, as in 'time = (\S+)'; `(?:…)` makes no group"
        raise RecipeError(f"this needs one group, and has {regex.groups}", help=advice)
    return regex.pattern


def compiled_regex(text: str) -> re.Pattern[str]:
    if len(text) > limits.REGEX_LENGTH:
        raise limits.LimitError("this regular expression is too long", limits.REGEX_LENGTH)
    try:
        with warnings.catch_warnings(action="ignore"):  # They speak of Python's own future.
            return re.compile(text)
    except (re.error, OverflowError, ValueError, RecursionError) as error:
        raise RecipeError(f"this is not a regular expression: {error}") from None


def _requirement(value: Value, folder: str) -> str:
    parse_requirement(text := _text(value, folder))
    return text


def _procs(value: Value, folder: str) -> ProcMap:
    several = "a test has one map; loop over several, as in `for map in proc_map(…)`"
    if type(value) is ProcMap:
        return value
    if type(value) is int and 0 < value <= limits.RANKS:
        return ProcMap(value, value)
    if not isinstance(value, list) and type(value) not in (int, str):
        raise Mismatch(value)
    maps = value if isinstance(value, list) else parse_proc_maps(str(value))
    if type(value) is str and len(maps) > 1:
        raise RecipeError(f'"{value}" is {len(maps)} process maps', help=several)
    if len(maps) != 1 or type(maps[0]) is not ProcMap:
        raise Mismatch(value, several)
    return maps[0]


class JobPart(NamedTuple):
    """One item of a test's `programs`."""

    run: tuple[Converted, ...]
    ranks: int

    def __str__(self) -> str:
        return text_of({"run": list(self.run), "ranks": self.ranks})


def _job_part(value: Value, folder: str) -> Converted:
    if type(value) is not dict:
        raise Mismatch(value, "write { run = [program, …], ranks = 2 }")
    for key in value.keys() - JobPart._fields:
        raise unknown_name(f"a program has no `{key}`", key, JobPart._fields, None, _PART_FIELDS)

    def field(key: str, wanted: Type, default: Value) -> Converted:
        try:
            return wanted.convert(value.get(key, default), folder)
        except BadItem as problem:
            raise problem.error from None
        except Mismatch as problem:
            if problem.value is UNKNOWN:
                raise
            raise RecipeError(f"`{key}` takes {wanted.name}", help=problem.help) from None

    if not (run := field("run", ARGUMENTS, [])):
        raise RecipeError("this has nothing to run", help=_PART_FIELDS)
    return JobPart(tuple(run), field("ranks", whole_number(1), 1))


def _skip(value: Value, folder: str) -> str | None:
    if value is True:
        raise Mismatch(value, 'give the reason: skip = "why"')
    return None if value is False else _text(value, folder) or None


def _boolean(value: Value, folder: str) -> bool:
    if type(value) is not bool:
        raise Mismatch(value, "write true or false, without quotes" if type(value) is str else None)
    return value


def _plain(value: Value, folder: str) -> Value:
    """Data for another program: booleans and numbers stay, and all else becomes text."""
    if type(value) is list:
        return [_plain(item, folder) for item in value]
    if type(value) is dict:
        return {key: _plain(item, folder) for key, item in value.items()}
    return (
        value if value is None or type(value) is bool or is_number(value) else _text(value, folder)
    )


def _substitute(value: Value, folder: str) -> Value:
    if type(value) is list:
        return [_argument(item, folder) for item in value]
    return value if value is None or type(value) is bool else _argument(value, folder)


def _list_of(item: Convert, single: bool = False) -> Convert:
    """With `single`, a lone item stands for a list of one."""

    def convert(value: Value, folder: str) -> list[Converted]:
        if type(value) is not list:
            one = item(value, folder)
            if single:
                return [one]
            raise Mismatch(value, "put it in brackets: […]")
        converted = []
        try:
            for each in value:
                converted.append(item(each, folder))
        except Mismatch as mismatch:
            mismatch.index = len(converted)
            if type(mismatch.value) is list and not mismatch.help:
                mismatch.help = "lists don't nest here; join them with `+`"
            raise
        except RecipeError as error:
            raise BadItem(error, len(converted)) from None
        return converted

    return convert


class BadItem(Exception):
    """An error that belongs to one item of a list."""

    def __init__(self, error: RecipeError, index: int) -> None:
        self.error = error
        self.index = index


def _record_of(field: Convert) -> Convert:
    def convert(value: Value, folder: str) -> dict[str, Converted]:
        if type(value) is not dict:
            raise Mismatch(value)
        return {key: field(item, folder) for key, item in value.items()}

    return convert


def _environment(value: Value, folder: str) -> dict[str, Value]:
    if type(value) is not dict:
        raise Mismatch(value, 'write { NAME = "value" }')
    converted = {}
    for name, item in value.items():
        if not name or "=" in name:
            raise RecipeError(f'"{name}" is not the name of a variable')
        converted[name] = None if item is None else _argument(item, folder)
    return converted


def _plain_environment(value: Value, folder: str) -> dict[str, str | None]:
    variables = _environment(value, folder)
    for item in variables.values():
        if item is not None and type(item) not in (str, Path):
            raise Mismatch(item, "these are set before anything is sought or built")
    return {name: item if item is None else str(item) for name, item in variables.items()}


def _setting(value: Value, folder: str) -> str:
    """A value as it would be typed after `-D`."""
    if type(value) is not list:
        return text_of(value) if type(value) is bool else _text(value, folder)
    if any(type(item) is list for item in value):
        raise Mismatch(value, "an option's list holds no lists")
    separator = " " if all(type(item) is ProcMap for item in value) else ","
    return separator.join(_setting(item, folder) for item in value)


def _namespace(value: Value, folder: str) -> str:
    """What CMake puts before a target's name."""
    text = _text(value, folder)
    if not re.fullmatch(r"(\w[\w.+-]*::)*(\w[\w.+-]*)?", text, re.ASCII):
        advice = 'write a name such as "Mesh", or "" for none'
        raise RecipeError(f'CMake can\'t take the namespace "{text}"', help=advice)
    return f"{text}::" if text[-1:].isalnum() else text


def _exported_variables(value: Value, folder: str) -> dict[str, bool | str | list[str]]:
    def text(item: Value, folder: str) -> str:
        if "${" in (line := _line(item, folder)):
            advice = 'for the prefix, write "{install_prefix}"'
            raise RecipeError("pkg-config can't keep `${` in a value", help=advice)
        return line

    def variable(item: Value, folder: str) -> Value:
        if type(item) is list:
            return [text(each, folder) for each in item]
        return item if type(item) is bool else text("" if item is None else item, folder)

    variables: dict[str, bool | str | list[str]] = _record_of(variable)(value, folder)
    for name in variables:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise RecipeError(f'"{name}" is not the name of a variable')
        if name in ("prefix", "libdir", "pcfiledir"):
            raise RecipeError(f"the `.pc` file needs `{name}` for itself")
    return variables


def _hints(value: Value, folder: str) -> Converted:
    # The prefix of a missing package is none, and is simply no hint.
    present: Value = [item for item in value if item is not None] if type(value) is list else value
    return FILES.convert(present, folder)


def _data(value: Value, folder: str) -> list[tuple[str | None, Value]]:
    if type(value) is dict:
        return [(name, _file(file, folder)) for name, file in value.items()]
    return [(None, file) for file in FILES.convert(value, folder)]


def number(name: str, holds: Callable[[float], bool]) -> Type:
    def convert(value: Value, folder: str) -> Value:
        if not is_number(value):
            raise Mismatch(value, "write it without quotes" if type(value) is str else None)
        if not holds(value):
            raise RecipeError(f"expected {name}, not {text_of(value)}")
        return value

    return Type(name, convert)


def whole_number(least: int, most: int = limits.RANKS) -> Type:
    name = f"a whole number from {least}" + (f" to {most}" if most < limits.RANKS else "")
    return number(name, lambda value: type(value) is int and least <= value <= most)


def one_of(*choices: str, store: Callable[[str], Converted] = str) -> Type:
    name = "one of " + ", ".join(choices)

    def convert(value: Value, folder: str) -> Converted:
        text = _text(value, folder)
        if text not in choices:
            raise unknown_name(f"`{text}` is not {name}", text, choices)
        return store(text)

    return Type(name, convert, choices=choices)


def hexadecimal(*lengths: int) -> Type:
    name = f"{' or '.join(map(str, lengths))} hexadecimal digits"

    def convert(value: Value, folder: str) -> str:
        text = _text(value, folder).lower()
        if len(text) not in lengths or not re.fullmatch("[0-9a-f]+", text):
            raise RecipeError(f"expected {name}", help="only a whole hash says what is built")
        return text

    return Type(name, convert)


def _source_folder(value: Value, folder: str) -> Converted:
    if type(path := _file(value, folder)) is not Path:
        raise Mismatch(value, "it is read before anything is built")
    return path


def _switch(value: Value, folder: str) -> Converted:
    state = ("on" if value else "off") if type(value) is bool else value
    return one_of("auto", "on", "off").convert(state, folder)


def _path_part(value: Value, folder: str) -> Value:
    return value if isinstance(value, Declared | TargetName) else _text(value, folder)


ANY = Type("any value", lambda value, folder: value, nests=True)
BOOLEAN = Type("a boolean", _boolean, choices=("true", "false"))
TEXT = Type("a string", _text)
PATH_PART = Type("a string", _path_part)
LINE = Type("a string", _line)
TEXTS = Type("a list of strings", _list_of(_text), True)
TEXT_OR_TEXTS = Type("a string or a list of strings", _list_of(_text, single=True), True)
TEXT_LISTS = Type("a list of lists of strings", _list_of(_list_of(_text)), True, nests=True)
VALUES = Type("a list", _list_of(ANY.convert), True, nests=True)
ARGUMENTS = Type("a list of arguments", _list_of(_argument), True)
DEFINES = Type("a list of defines", _list_of(_define), True)
LIBRARIES = Type("a list of libraries", _list_of(_library), True)
FILE = Type("a path", _file, holds_paths=True)
SOURCE_FOLDER = FILE._replace(convert=_source_folder)
FILES = Type("a list of paths", _list_of(_file), True, holds_paths=True)
FILE_OR_FILES = Type("a path or a list of paths", _list_of(_file, single=True), True, (), True)
FILES_BY_NAME = Type("a record of paths", _record_of(_file), True, holds_paths=True)
HINTS = FILES._replace(convert=_hints)
DATA = Type("a list or record of paths", _data, True, holds_paths=True)
USES = Type("a list of targets, packages and devices", _list_of(_used), True)
REGEXES = Type("a regular expression or a list of them", _list_of(_regex, single=True), True)
ONE_GROUP = Type("a regular expression with one group", _regex_with_one_group)
REQUIREMENT = Type("a version requirement", _requirement)
PROCS = Type("a process map", _procs)
JOB_PARTS = Type("a list of records with `run` and `ranks`", _list_of(_job_part), True, nests=True)
GPU_SHARE = number(
    "a whole number from 1, or a share of one GPU",
    lambda value: 0.001 <= value < 1 or (type(value) is int and 0 < value <= 1000),
)
REASON = Type("a reason", _skip)
SWITCH = Type("one of auto, on, off", _switch, choices=("auto", "on", "off"))
SECONDS = number("a number of seconds above 0", lambda value: 0 < value < 1e9)
NUMBER = number("a number", lambda value: True)
NOT_NEGATIVE = number("a number from 0", lambda value: value >= 0)
ENVIRONMENT = Type("a record of strings", _environment, True)
PLAIN_ENVIRONMENT = ENVIRONMENT._replace(convert=_plain_environment)
SETTINGS = Type("a record of values for `-D`", _record_of(_setting), True, nests=True)
SUBSTITUTES = Type("a record", _record_of(_substitute), True, nests=True)
FEATURES = Type("a record of lists of strings", _record_of(TEXT_OR_TEXTS.convert), True, nests=True)
NAMESPACE = Type("a string", _namespace)
EXPORTED_VARIABLES = Type(
    "a record of strings, booleans and lists", _exported_variables, True, nests=True
)
PLAIN_LIST = Type("a list", _list_of(_plain), True, nests=True)
PLAIN_RECORD = Type("a record", _record_of(_plain), True, nests=True)
