"""Find which of a target's libraries has a module, without reading about all of them.

Each library leaves its number under the name of each of its modules, in one register.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import NamedTuple

from recipe_build.base.walks import users_first
from recipe_build.state import layout
from recipe_build.tools.fortran_records import INDEX, Index, TargetPlan, load, plan_path, unpack


class Provider(NamedTuple):
    library: str
    path: str  # Of the module.
    is_private: bool  # Only another library's private use leads to it.


def register(library: TargetPlan, modules: Iterable[str]) -> None:
    for module in modules:
        os.makedirs(folder := f"{layout.MODULE_REGISTER}/{module}", exist_ok=True)
        open(f"{folder}/{library.number}", "ab").close()


class Libraries:
    """Those that one target reaches."""

    def __init__(self, target: TargetPlan) -> None:
        self._target = target
        self._reached, self._offered = unpack(target.reached), unpack(target.offered)

    def providers(self, module: str) -> list[Provider]:
        """Those that are offered to the target come first, and then the nearest."""
        folder = f"{layout.MODULE_REGISTER}/{module}"
        entries = os.listdir(folder) if self._reached and os.path.isdir(folder) else []
        numbers = [int(entry) for entry in entries if entry.isdecimal()]
        reached = [plan_of(number) for number in numbers if self._reached >> number & 1]
        # An entry outlives its module, and its library's number.
        libraries = [each for each in reached if module in index_of(each.folder).modules]
        if len(libraries) > 1:
            libraries.sort(key=lambda each: self._places[each.number])
        found = [
            Provider(each.name, f"{each.folder}/{module}", not self._offered >> each.number & 1)
            for each in libraries
        ]
        return sorted(found, key=lambda provider: provider.is_private)

    @functools.cached_property
    def _places(self) -> dict[int, int]:
        order = users_first(self._target.uses, lambda number: plan_of(number).uses)
        return {number: place for place, number in enumerate(order)}


@functools.cache
def plan_of(number: int) -> TargetPlan:
    return load(TargetPlan, plan_path(number))


@functools.cache
def index_of(folder: str) -> Index:
    return load(Index, f"{folder}/{INDEX}")
