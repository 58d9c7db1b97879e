"""Lists as sets that keep their order."""

from collections.abc import Iterable, Sequence


def unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def common(lists: Sequence[Sequence[str]]) -> list[str]:
    """The items that all the lists have, in the order of the first."""
    return [item for item in lists[0] if all(item in other for other in lists)] if lists else []


def without(items: Iterable[str], *others: Iterable[str]) -> list[str]:
    unwanted = {item for other in others for item in other}
    return [item for item in items if item not in unwanted]
