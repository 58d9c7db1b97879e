"""Find the tests that count on ctest's order without saying so."""

from itertools import pairwise

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.adopt.importer.draft import RecipeDraft

_STATES_AN_ORDER = ("DEPENDS", "FIXTURES_REQUIRED", "FIXTURES_SETUP", "FIXTURES_CLEANUP")


def with_unstated_order(tests: list[ListedTest], recipe: RecipeDraft) -> list[ListedTest]:
    """Where most tests are given a folder each, those that share one mean to pass files on."""
    sharing: dict[str, list[ListedTest]] = {}
    for test in tests:
        if recipe.is_built(test.folder) and not recipe.is_cmakes(test.folder):
            sharing.setdefault(test.folder, []).append(test)
    if sum(len(group) == 1 for group in sharing.values()) * 2 <= len(tests):
        return tests
    earlier = {
        second.name: {"DEPENDS": [first.name]}
        for group in sharing.values()
        if not any(test.items(key) for test in group for key in _STATES_AN_ORDER)
        for first, second in pairwise(group)
    }
    return [t._replace(properties={**t.properties, **earlier.get(t.name, {})}) for t in tests]
