"""Tests that share a `scratch` folder: each may read what those before it have left."""

from collections.abc import Collection, Sequence

from recipe_build.base.walks import users_first
from recipe_build.state.manifest import Test


def previous_in_scratch(tests: Collection[Test]) -> dict[str, str]:
    """Whose turn comes before each one's: as they are declared, unless one waits for a later."""
    sharing = [test.name for test in tests if test.scratch]
    if not sharing:
        return {}
    by_name = {test.name: test for test in tests}

    def awaited(name: str) -> list[str]:
        return [each for each in (*by_name[name].after, *by_name[name].follows) if each in by_name]

    previous: dict[str, str] = {}
    last: dict[str, str] = {}
    for name in reversed(users_first(sharing[::-1], lambda name: awaited(name)[::-1])):
        if folder := by_name[name].scratch:
            if folder in last:
                previous[name] = last[folder]
            last[folder] = name
    return previous


def with_scratch_sharers(chosen: Collection[Test], tests: Sequence[Test]) -> list[Test]:
    """`chosen`, and those of `tests` that share a folder with one of them."""
    folders = {test.scratch for test in chosen if test.scratch}
    names = {test.name for test in chosen}
    return [*chosen, *(t for t in tests if t.scratch in folders and t.name not in names)]
