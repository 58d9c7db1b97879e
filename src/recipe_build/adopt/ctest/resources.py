"""Give a test the resources that its RESOURCE_GROUPS ask for, from a resource specification."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.base.files import text_or_empty

Resources = Mapping[str, Mapping[str, int]]  # By type, the slots of each id.
GROUP_COUNT = "CTEST_RESOURCE_GROUP_COUNT"


class _Requirement(NamedTuple):
    group: int
    type: str
    slots: int


class Grant(NamedTuple):
    group: int
    type: str
    slots: int
    id: str


class Share(NamedTuple):
    grants: Sequence[Grant]
    locks: Sequence[str]  # Two tests have one in common if they have a slot in common.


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


def groups_with(test: ListedTest, types: re.Pattern[str]) -> int:
    return len({each.group for each in _requirements(test) if types.search(each.type)})


def allocation(test: ListedTest, resources: Resources) -> list[Grant] | None:
    """None if there isn't enough for it."""
    grants = []
    for type in types_of(test):
        wanted = [each for each in _requirements(test) if each.type == type]
        wanted.sort(key=lambda each: -each.slots)
        ids = _pack([each.slots for each in wanted], resources.get(type, {}))
        if ids is None:
            return None
        grants += [Grant(*each, id) for each, id in zip(wanted, ids, strict=True)]
    return grants


def share_out(tests: Iterable[ListedTest], resources: Resources) -> dict[str, Share]:
    """Each takes the slots that those before it have left, and when those run out, their first."""
    grants: dict[str, list[Grant]] = {}
    spans: dict[str, list[tuple[tuple[str, str], int, int]]] = {}
    edges: dict[tuple[str, str], set[int]] = {}
    left = {type: dict(slots) for type, slots in resources.items()}
    for test in filter(types_of, tests):
        if (given := allocation(test, left)) is None:
            if (given := allocation(test, resources)) is None:
                continue
            left |= {type: dict(resources[type]) for type in types_of(test)}
        grants[test.name] = given
        for _, type, slots, id in given:
            end = left[type][id]
            left[type][id] -= slots
            spans.setdefault(test.name, []).append(((type, id), end - slots, end))
            edges.setdefault((type, id), set()).add(end)

    def locks(name: str) -> list[str]:
        held = ((key, e) for key, start, end in spans[name] for e in edges[key] if start < e <= end)
        return [f"resource {key} {edge}" for key, edge in held]

    return {name: Share(given, locks(name)) for name, given in grants.items()}


def variables(test: ListedTest, grants: Iterable[Grant]) -> dict[str, str]:
    """They tell a test what it has."""
    groups: dict[int, dict[str, list[str]]] = {}
    for group, type, slots, id in grants:
        groups.setdefault(group, {}).setdefault(type, []).append(f"id:{id},slots:{slots}")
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
