"""What the operators, `.field` and `[index]` do. Their operands are never unknown themselves."""

from __future__ import annotations

import math
import operator
import os
import re
from collections.abc import Callable, Collection, Iterable

from recipe_build.base.diagnostics import RecipeError, counted, unknown_name
from recipe_build.base.limits import Budget, check_list_length
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.questions import Host
from recipe_build.model.values import (
    TARGET_KINDS,
    UNKNOWN,
    Lazy,
    Path,
    ProcMap,
    TargetName,
    Unknown,
    Value,
    is_number,
    type_name,
)

_LARGEST = 2**64
_NAMED = (str, Declaration, TargetName)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if type(a) is int and type(b) is int else a / b,
    "%": operator.mod,
}


def apply(sign: str, left: Value, right: Value, budget: Budget) -> Value:
    budget.left -= 1
    if sign in _ARITHMETIC:
        result = _arithmetic(sign, left, right)
        budget.spend_on(result)
        return result
    if sign in _ORDERINGS:
        return _ordered(sign, left, right)
    if sign in ("in", "not in"):
        holds = _contains(right, left, budget)
    elif _comparable(left, right):
        holds = equal(left, right, budget)
    else:
        raise _incomparable(left, right)
    return holds if holds is UNKNOWN or sign in ("==", "in") else not holds


def concatenated(values: list[Value], budget: Budget) -> Value:
    """The sum of lists or of strings, made in one go. None for any other values."""
    texts = [value for value in values if isinstance(value, str)]
    if len(texts) == len(values):
        budget.spend_on_text(sum(map(len, texts)))
        return "".join(texts)
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == len(values):
        check_list_length(sum(map(len, lists)))
        budget.spend_on(items := [item for each in lists for item in each])
        return items
    return None


def _arithmetic(sign: str, left: Value, right: Value) -> Value:
    if is_number(left) and is_number(right):
        if sign in "/%" and right == 0:
            raise RecipeError("division by zero")
        result = _ARITHMETIC[sign](left, right)
        if abs(result) > _LARGEST if type(result) is int else not math.isfinite(result):
            raise RecipeError("this number is too large")
        return result
    match sign, left, right:
        case "+", str(first), str(second):
            return first + second
        case "+", list(head), list(tail):
            return head + tail
        case "+", dict(earlier), dict(later):
            return earlier | later
    advice = None
    if sign == "-" and type(left) is list:
        advice = "filter a list with `[x for x in xs if …]`"
    elif left is None or right is None:
        advice = "an unset option, or a field of something missing, is none: test with `!= none`"
    elif sign == "+" and list in (type(left), type(right)):
        advice = "put the single item in brackets: […]"
    elif Path in (type(left), type(right)):
        advice = 'make a longer path with `path("{folder}/name")`'
    elif str in (type(left), type(right)):
        advice = 'build text by interpolation, as in "{a}{b}"; `int(text)` reads a number'
    raise RecipeError(f"`{sign}` can't take {type_name(left)} and {type_name(right)}", help=advice)


def _ordered(sign: str, left: Value, right: Value) -> bool:
    if is_number(left) and is_number(right):
        return bool(_ORDERINGS[sign](left, right))
    version = any(type(v) is str and re.match(r"\d", v) for v in (left, right))
    raise RecipeError(
        f"`{sign}` takes numbers, not {type_name(right if is_number(left) else left)}",
        help=version_advice(sign) if version else None,
    )


def version_advice(sign: str) -> str:
    return f'compare versions with `version_in(version, "{sign}1.2")`'


def _comparable(left: Value, right: Value) -> bool:
    return (
        type(left) is type(right)
        or left is None
        or right is None
        or right is UNKNOWN
        or (is_number(left) and is_number(right))
        or (type(left) in _NAMED and type(right) in _NAMED)
    )


def _incomparable(left: Value, right: Value) -> RecipeError:
    types = {type(left), type(right)}
    advice = None
    if types == {str, Path}:
        advice = 'compare its `.name`, or compare with `path("…")`'
    elif str in types and types & {int, ProcMap, bool}:
        advice = 'to compare as text, interpolate: "{value}"'
    return RecipeError(f"can't compare {type_name(left)} with {type_name(right)}", help=advice)


def equal(left: Value, right: Value, budget: Budget) -> bool | Unknown:
    """Inside lists and records, values of different types just differ."""
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if not _comparable(left, right):
        return False
    if type(left) is not type(right) and type(left) in _NAMED and right is not None:
        return str(left) == str(right)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and _all_equal(left, right, budget)
    if isinstance(left, dict) and isinstance(right, dict):
        same_keys = left.keys() == right.keys()
        return same_keys and _all_equal(left.values(), (right[key] for key in left), budget)
    if budget.has_long_text and type(left) in (str, Path):
        budget.spend(len(str(left)) // 1024)
    return left == right


def _all_equal(left: Collection[Value], right: Iterable[Value], budget: Budget) -> bool | Unknown:
    budget.spend(len(left))
    return _decide((equal(a, b, budget) for a, b in zip(left, right, strict=True)), deciding=False)


def _decide(answers: Iterable[bool | Unknown], deciding: bool) -> bool | Unknown:
    """`any` or `all`, where an answer may be unknown."""
    result: bool | Unknown = not deciding
    for answer in answers:
        if answer is deciding:
            return deciding
        if answer is UNKNOWN:
            result = UNKNOWN
    return result


def _contains(container: Value, item: Value, budget: Budget) -> bool | Unknown:
    if type(container) is not dict:
        budget.spend_on(container)
    if type(container) is list:
        if type(item) is str and not budget.has_long_text and set(map(type, container)) <= {str}:
            return item in container
        budget.spend(len(container) // 2)
        present = [each for each in container if each is not None]
        if present and not any(_comparable(item, each) for each in present):
            raise _incomparable(item, present[0])
        return _decide((equal(item, each, budget) for each in container), deciding=True)
    if not isinstance(container, dict | str):
        advice = "search in its `.name`" if type(container) in (Path, Declaration) else None
        message = f"`in` takes a list, a record or a string, not {type_name(container)}"
        raise RecipeError(message, help=advice)
    if item is not None and type(item) not in _NAMED:
        raise RecipeError(f"can't look for {type_name(item)} in {type_name(container)}")
    return item is not None and str(item) in container


def index(subject: Value, key: Value) -> Value:
    if type(subject) is list:
        if type(key) is not int:
            raise RecipeError(f"a list's index is a whole number, not {type_name(key)}")
        if not -len(subject) <= key < len(subject):
            raise RecipeError(f"index {key} is outside a list of {counted(len(subject), 'item')}")
        return subject[key]
    if not isinstance(subject, dict | Lazy):
        raise RecipeError(f"`[…]` takes a list or a record, not {type_name(subject)}")
    if type(key) not in (*_NAMED, int, ProcMap):
        raise RecipeError(f"a record's key is a string, not {type_name(key)}")
    return _record_field(subject, str(key))


def field(subject: Value, name: str, host: Host) -> Value:
    if isinstance(subject, Declaration):
        return subject.name if name == "name" else _declaration_field(subject, name, host)
    if isinstance(subject, (dict, Lazy)):
        return _record_field(subject, name)
    if subject is None:
        return None  # A field of something missing.
    if isinstance(subject, Path) and name in schema.PATH_FIELDS:
        folder, file = os.path.split(subject.absolute)
        stem, suffix = os.path.splitext(file)
        return (
            Path(folder) if name == "dir" else {"name": file, "stem": stem, "suffix": suffix}[name]
        )
    if isinstance(subject, TargetName) and subject.output is not None and name == "dir":
        return TargetName(subject.name, subject.output, subject.levels_up + 1)
    if name in fields_of(subject):
        value: Value = getattr(subject, name)
        return value
    raise _no_field(subject, name)


def fields_of(subject: Value) -> list[str]:
    match subject:
        case Declaration():
            return ["name", *schema.KINDS[subject.kind].fields]
        case Lazy():
            return list(subject.fields)
        case dict():
            return list(subject)
        case Path():
            return list(schema.PATH_FIELDS)
        case ProcMap():
            return list(schema.PROC_MAP_FIELDS)
        case TargetName(output=None):
            return ["name"]
        case TargetName():
            return ["dir"]
    return []


def _record_field(record: dict[str, Value] | Lazy, name: str) -> Value:
    if name not in (record if isinstance(record, dict) else record.fields):
        raise _no_field(record, name)
    return record[name] if isinstance(record, dict) else record.read(name)


def _declaration_field(declaration: Declaration, name: str, host: Host) -> Value:
    if name not in schema.KINDS[declaration.kind].fields:
        raise _no_field(declaration, name)
    stated: Value = declaration.attributes.get(name)
    if declaration.kind == "project":
        return UNKNOWN if declaration.unsure and stated is None else stated
    if declaration.kind == "device":
        if name == "kind":
            return stated or (
                declaration.name if declaration.name in schema.DEVICE_KINDS else UNKNOWN
            )
        if stated or (name == "offload" and not declaration.unsure):
            return stated
        if name == "backend" and not declaration.complete and not declaration.unsure:
            # A device's own flags often depend on it. Ask with what is set so far.
            is_hip = declaration.attributes.get("kind", declaration.name) == "hip"
            return host.field(declaration, name) if is_hip else None
    if not declaration.complete:
        raise RecipeError(f"`.{name}` isn't known until the end of `{declaration.name}`")
    return UNKNOWN if declaration.unsure else host.field(declaration, name)


def _no_field(subject: Value, name: str) -> RecipeError:
    fields = fields_of(subject)
    advice = f"its fields are {', '.join(fields[:12])}" if fields else None
    if type(subject) is str and name in schema.PATH_FIELDS:
        advice = f"make it a path first: `path(…).{name}`"
    elif type(subject) is Declaration and subject.kind in TARGET_KINDS and name == "dir":
        advice = f"its file has one: `path({subject}).dir`"
    elif type(subject) is Declaration and subject.kind in TARGET_KINDS and name == "path":
        advice = f"a target itself stands for its file; in a string, write {{path({subject})}}"
    return unknown_name(f"{type_name(subject)} has no field `{name}`", name, fields, None, advice)
