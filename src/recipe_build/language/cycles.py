"""Order things after what they need, or find the circle that prevents it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def dependencies_first(
    roots: Iterable[T], needs: Callable[[T], Iterable[T]]
) -> tuple[list[T], list[T]]:
    """All that the roots reach, otherwise in their own order; and the first circle met, if any.

    Importing networkx takes longer than generating most projects, and this keeps the order stable.
    """
    finished: dict[T, None] = {}
    circle: list[T] = []
    for root in roots:
        if root in finished:
            continue
        path = {root: iter(needs(root))}
        while path:
            current = next(reversed(path))
            for need in path[current]:
                if need in path:
                    circle = circle or list(path)[list(path).index(need) :]
                elif need not in finished:
                    path[need] = iter(needs(need))
                    break
            else:
                path.popitem()
                finished[current] = None
    return list(finished), circle
