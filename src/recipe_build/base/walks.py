"""Walks of a graph that is read only as far as they go, or where networkx is too slow to load."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(roots: Iterable[_Node], following: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """The roots and all that they lead to, in the order in which they are found."""
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        new = [node for node in following(pending.pop()) if node not in found]
        found |= dict.fromkeys(new)
        pending += new
    return list(found)


def leaders(nodes: Iterable[_Node], links: Iterable[tuple[_Node, _Node]]) -> dict[_Node, _Node]:
    """For each node, the first of those that it is linked with, directly or not."""
    neighbours: defaultdict[_Node, list[_Node]] = defaultdict(list)
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    found: dict[_Node, _Node] = {}
    for node in nodes:
        if node not in found:
            found |= dict.fromkeys(reachable([node], neighbours.__getitem__), node)
    return found


def users_first(roots: Sequence[_Node], uses: Callable[[_Node], Sequence[_Node]]) -> list[_Node]:
    """The order of a link: each before what it uses, and else as they are listed."""
    finished: list[_Node] = []
    entered: set[_Node] = set()
    pending = [(root, False) for root in roots]
    while pending:
        node, is_finished = pending.pop()
        if is_finished:
            finished.append(node)
        elif node not in entered:
            entered.add(node)
            pending += [(node, True), *((used, False) for used in uses(node))]
    return finished[::-1]
