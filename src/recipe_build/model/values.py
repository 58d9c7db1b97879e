"""The values that Python lacks, and every value's text and type name.

Lists and records are Python's own, and are never changed once made.
"""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Callable, Sequence
from typing import Final, TypeAlias, TypeGuard

import attrs

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.proc_maps import node_count


class Unknown(enum.Enum):
    """The result of a look-up that wasn't made, or of a mistake that is already reported."""

    UNKNOWN = enum.auto()


UNKNOWN: Final = Unknown.UNKNOWN
UNKNOWN_NAME: Final = "<unknown>"  # The name of a declaration whose header is unknown.


class Decimal(float):
    """A number that keeps its spelling, so that `1.10` and `1e-9` reach programs as written."""

    spelling: str


class Declared:
    """A declaration, as a value: what a header binds, and what `self` stands for."""

    __slots__ = ("kind", "name")
    kind: str
    name: str

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


TARGET_KINDS: Final = ("executable", "library", "command", "configure")


@attrs.frozen
class Path:
    absolute: str

    def __str__(self) -> str:
        return self.absolute


def anchored(text: str, folder: str) -> Path:
    path = text if text[:1] == "/" else f"{folder}/{text}"
    return Path(os.path.normpath(path) if "/." in path or "//" in path or path[-1] == "/" else path)


@attrs.frozen
class TargetName:
    """A target that may be declared later.

    From `path(…)` it has an `output`: one of a command's, or empty for whatever the target makes.
    """

    name: str
    output: str | None = None
    levels_up: int = 0  # One for each `.dir`.

    @property
    def is_folder(self) -> bool:
        return bool(self.levels_up) or self.output == "."

    def __str__(self) -> str:
        return (f"{self.name}/{self.output}" if self.output else self.name) + "/.." * self.levels_up


def _spliced_text(parts: Sequence[str | TargetName]) -> str:
    return "".join([part if isinstance(part, str) else f"{{{part}}}" for part in parts])


@attrs.frozen
class Spliced:
    """A string with built files in it, whose paths only the planner knows."""

    parts: Sequence[str | TargetName] = attrs.field(eq=_spliced_text)

    def __str__(self) -> str:
        return _spliced_text(self.parts)


def is_built(value: Value) -> TypeGuard[Spliced | TargetName]:
    """Whether it is, or holds, the path of a built file."""
    return type(value) is Spliced or (type(value) is TargetName and value.output is not None)


@attrs.frozen
class ProcMap:
    ranks: int
    ppn: int

    @property
    def nodes(self) -> int:
        return node_count(self.ranks, self.ppn)

    def __str__(self) -> str:
        return f"{self.ranks}:{self.ppn}"


def parse_proc_maps(text: str) -> list[ProcMap]:
    maps: list[ProcMap] = []
    for entry in text.replace(";", " ").split() or [text]:
        valid = re.fullmatch(r"[0-9]{1,18}(:[0-9]{1,18}(,[0-9]{1,18})*)?", entry)
        ranks, *per_node = map(int, re.split("[:,]", entry)) if valid else (0,)
        if ranks == 0 or 0 in per_node:
            raise RecipeError(
                f'"{entry}" is not a process map',
                help='write RANKS or RANKS:PPN[,PPN], counting from 1, as in "2:1,2 4:2"',
            )
        if ranks > limits.RANKS:
            raise limits.LimitError("too many ranks", limits.RANKS)
        limits.check_list_length(len(maps) + max(1, len(per_node)))
        maps += [ProcMap(ranks, ppn) for ppn in per_node or [ranks]]
    return maps


class Lazy:
    """Something like `compiler`, whose fields are found only when they are read."""

    def __init__(self, name: str, fields: Sequence[str], read: Callable[[str], Value]) -> None:
        self.name = name
        self.fields = fields
        self.read = read

    def __str__(self) -> str:
        return self.name


class Template:
    """A template with the scope that it was written in. Only a call can use it."""

    def __init__(self, name: str, call: Callable[..., None]) -> None:
        self.name = name
        self.call = call

    def __str__(self) -> str:
        return self.name


Value: TypeAlias = (
    bool
    | int
    | float
    | str
    | Path
    | ProcMap
    | TargetName
    | Spliced
    | Declared
    | Lazy
    | Template
    | Unknown
    | list["Value"]
    | dict[str, "Value"]
    | None
)


def first_invisible(name: str) -> str | None:
    """A character that no name may hold. The two joiners are part of the spelling of scripts."""
    return next((c for c in name if not c.isprintable() and c not in "\u200c\u200d"), None)


def is_number(value: Value) -> TypeGuard[int | float]:
    return type(value) is int or isinstance(value, float)


_HOLDERS = frozenset((list, dict, Unknown))


def has_unknown(value: Value, budget: limits.Budget) -> bool:
    """Whether a value is unknown, or holds something that is."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if value is UNKNOWN:
            return True
        if isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            budget.spend(1 + len(value) // 16)
            items = value if isinstance(value, list) else value.values()
            if not _HOLDERS.isdisjoint(map(type, items)):
                budget.spend(len(value) // 4)
                pending += items
    return False


def text_of(value: Value) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case Decimal():
            return value.spelling
        case list() | dict():
            return _collection_text(value, {})
    return "none" if value is None else "?" if value is UNKNOWN else str(value)


def _collection_text(value: list[Value] | dict[str, Value], known: dict[int, str]) -> str:
    entries = value.items() if isinstance(value, dict) else (("", item) for item in value)
    parts, length = [], 0
    for key, item in entries:
        if isinstance(item, list | dict) and id(item) not in known:
            known[id(item)] = _collection_text(item, known)
        text = known.get(id(item)) or (f'"{item}"' if type(item) is str else text_of(item))
        parts.append(f"{key} = {text}" if key else text)
        length += len(parts[-1]) + 2
        limits.check_string_length(length)
    inside = ", ".join(parts)
    return f"[{inside}]" if isinstance(value, list) else f"{{ {inside} }}" if parts else "{}"


_TYPE_NAMES = {
    bool: "a boolean",
    int: "a number",
    float: "a number",
    Decimal: "a number",
    str: "a string",
    list: "a list",
    dict: "a record",
    Lazy: "a record",
    Path: "a path",
    ProcMap: "a process map",
    TargetName: "a target",
    Spliced: "a string with a built file in it",
    Template: "a template",
    Unknown: "unknown",
    type(None): "none",
}


def type_name(value: Value) -> str:
    """As it stands in a sentence: `a list`, `an executable`."""
    if isinstance(value, Declared):
        return with_article(value.kind)
    if type(value) is TargetName and is_built(value):
        return "a built file"
    return _TYPE_NAMES[type(value)]


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
