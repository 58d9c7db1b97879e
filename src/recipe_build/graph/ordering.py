"""Orders in which each node comes after all that it needs, and is otherwise where it was written.

networkx keeps a node's edges in the order in which they were added, and so do these walks.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import networkx

Node = TypeVar("Node", bound=Hashable)
_START = object()


def graph_of(needs: Mapping[Node, Iterable[Node]]) -> networkx.DiGraph[Node]:
    graph: networkx.DiGraph[Node] = networkx.DiGraph()
    graph.add_nodes_from(needs)
    graph.add_edges_from((user, need) for user, its in needs.items() for need in its)
    return graph


def needs_first(
    graph: networkx.DiGraph[Node],
    roots: Iterable[Node],
    only: Callable[[Node], bool] | None = None,
) -> list[Node]:
    """The roots and all that they reach. With `only`, the walk enters no other nodes."""
    with _started(graph, roots) as walked:
        if only:
            walked = networkx.subgraph_view(walked, filter_node=lambda n: n is _START or only(n))
        return list(networkx.dfs_postorder_nodes(walked, _START))[:-1]


def first_circle(graph: networkx.DiGraph[Node], roots: Iterable[Node]) -> list[Node]:
    """The nodes of the first circle that the roots lead into, if there is one."""
    if networkx.is_directed_acyclic_graph(graph):
        return []
    with _started(graph, roots) as walked, contextlib.suppress(networkx.NetworkXNoCycle):
        return [edge[0] for edge in networkx.find_cycle(walked, _START)]
    return []


@contextlib.contextmanager
def _started(
    graph: networkx.DiGraph[Any], roots: Iterable[Node]
) -> Iterator[networkx.DiGraph[Any]]:
    """networkx walks from one node, so one that leads to all roots is added for the while."""
    graph.add_node(_START)
    graph.add_edges_from((_START, root) for root in roots)
    try:
        yield graph
    finally:
        graph.remove_node(_START)
