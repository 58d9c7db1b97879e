"""Work out which tests must end before each `cleanup` test starts."""

from collections.abc import Collection

from recipe_build.base.walks import reachable
from recipe_build.model import specs


def awaited_by_cleanups(tests: Collection[specs.Test]) -> dict[str, list[str]]:
    """Each test that names it, and those that come `after` that one: they use what it set up."""
    owners: dict[str, list[str]] = {}
    followers: dict[str, list[str]] = {}
    for test in tests:
        for name in test.block.cleanup:
            owners.setdefault(name, []).append(test.name)
        for name in test.block.after:
            followers.setdefault(name, []).append(test.name)

    def with_followers(names: Collection[str]) -> list[str]:
        return reachable(names, lambda name: followers.get(name, ()))

    late = set(with_followers(owners))  # To wait for one of these might close a circle.
    return {
        cleanup: list(dict.fromkeys([*names, *(n for n in with_followers(names) if n not in late)]))
        for cleanup, names in owners.items()
    }
