"""Give a test the resources that its RESOURCE_GROUPS ask for, from a resource specification."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.base.files import text_or_empty

Resources = Mapping[str, Mapping[str, int]]  # By type, the slots of each id.
GROUP_COUNT = "CTEST_RESOURCE_GROUP_COUNT"


class _Requirement(NamedTuple):
    group: int
    type: str
    slots: int


def setting(folder: str, name: str) -> str | None:
    """A variable that CMake handed on to ctest."""
    found = re.search(
        rf'(?m)^set\({name} "(.*)"\)$', text_or_empty(f"{folder}/CTestTestfile.cmake")
    )
    return found[1] if found else None


def read_resources(path: str) -> Resources | None:
    """None if the file is missing, or is no specification."""
    try:
        document = json.loads(text_or_empty(path))
        found = {
            type: {str(each["id"]): int(each.get("slots", 1)) for each in entries}
            for machine in document["local"]
            for type, entries in machine.items()
        }
        return found if document["version"] == {"major": 1, "minor": 0} else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def types_of(test: ListedTest) -> list[str]:
    return sorted({requirement.type for requirement in _requirements(test)})


def allocation(test: ListedTest, resources: Resources) -> dict[str, str] | None:
    """The variables that tell a test what it has, or None if there isn't enough for it."""
    groups: dict[int, dict[str, list[str]]] = {}
    for type in types_of(test):
        wanted = [each for each in _requirements(test) if each.type == type]
        wanted.sort(key=lambda each: -each.slots)
        ids = _pack([each.slots for each in wanted], resources.get(type, {}))
        if ids is None:
            return None
        for each, id in zip(wanted, ids, strict=True):
            given = groups.setdefault(each.group, {}).setdefault(type, [])
            given.append(f"id:{id},slots:{each.slots}")
    env = {GROUP_COUNT: str(len(test.properties.get("RESOURCE_GROUPS", ())))}
    for number, by_type in groups.items():
        env[f"CTEST_RESOURCE_GROUP_{number}"] = ",".join(by_type)
        for type, given in by_type.items():
            env[f"CTEST_RESOURCE_GROUP_{number}_{type.upper()}"] = ";".join(given)
    return env


def _requirements(test: ListedTest) -> list[_Requirement]:
    return [
        _Requirement(number, each[".type"], each["slots"])
        for number, group in enumerate(test.properties.get("RESOURCE_GROUPS", ()))
        for each in group["requirements"]
    ]


def _pack(sizes: Sequence[int], free: Mapping[str, int]) -> list[str] | None:
    """An id for each size. Like ctest, it tries the emptiest first."""
    pending: list[tuple[list[str], Mapping[str, int]]] = [([], free)]
    tried = set()
    while pending and sum(sizes) <= sum(free.values()):
        ids, left = pending.pop()
        if len(ids) == len(sizes):
            return ids
        if (state := (len(ids), *sorted(left.values()))) not in tried:
            tried.add(state)
            size = sizes[len(ids)]
            for id in sorted(left, key=lambda id: (-left[id], id), reverse=True):
                if left[id] >= size:
                    pending.append(([*ids, id], {**left, id: left[id] - size}))
    return None
