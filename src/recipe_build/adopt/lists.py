"""Lists as sets that keep their order; their groups; and long ones in a message."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from recipe_build.base.diagnostics import counted

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def common(lists: Sequence[Sequence[str]]) -> list[str]:
    """The items that all the lists have, in the order of the first."""
    return [item for item in lists[0] if all(item in other for other in lists)] if lists else []


def without(items: Iterable[str], *others: Iterable[str]) -> list[str]:
    unwanted = {item for other in others for item in other}
    return [item for item in items if item not in unwanted]


def group_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def first_few(names: Collection[str], most: int, noun: str = "other") -> str:
    """`a, b and 3 others`."""
    shown, rest = ", ".join(list(names)[:most]), len(names) - most
    return f"{shown} and {counted(rest, noun)}" if rest > 0 else shown
