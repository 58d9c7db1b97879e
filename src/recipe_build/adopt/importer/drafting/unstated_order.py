"""Find the tests that count on ctest's order without saying so."""

import functools
import os
import re
from itertools import pairwise

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.importer.drafting.includes import is_code
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import group_by
from recipe_build.base.files import text_or_empty

_STATES_AN_ORDER = ("DEPENDS", "FIXTURES_REQUIRED", "FIXTURES_SETUP", "FIXTURES_CLEANUP")
_READER = re.compile(r"(?<!th)(?<!sp)read|(^|_)rd($|_)", re.IGNORECASE)
# A string such as "field.h5", "field.%s" or "field%s".
_FILE_STEM = re.compile(r"""["'](?:\./)?([A-Za-z][\w-]{2,})(\.[A-Za-z]\w{0,5}|\.?%s)["']""")


def with_unstated_order(
    tests: list[ListedTest], model: CMakeModel, recipe: RecipeDraft
) -> list[ListedTest]:
    earlier = _writers(tests, model) | _in_own_folders(tests, recipe)
    return [
        test.with_properties(DEPENDS=earlier[test.name]) if earlier.get(test.name) else test
        for test in tests
    ]


def _in_own_folders(tests: list[ListedTest], recipe: RecipeDraft) -> dict[str, list[str]]:
    """Where most tests are given a folder each, those that share one mean to pass files on."""
    given_one = (t for t in tests if recipe.is_built(t.folder) and not recipe.is_cmakes(t.folder))
    sharing = group_by(given_one, lambda test: test.folder)
    if sum(len(group) == 1 for group in sharing.values()) * 2 <= len(tests):
        return {}
    return {
        second.name: [first.name]
        for group in sharing.values()
        if not any(map(_states_an_order, group))
        for first, second in pairwise(group)
    }


def _writers(tests: list[ListedTest], model: CMakeModel) -> dict[str, list[str]]:
    """For each test that is named as a reader, the last in its folder whose code names its file."""
    programs, found = model.artifacts(), {}
    stems_of = functools.cache(_file_stems)
    writers: dict[tuple[str, str], tuple[str, str]] = {}  # Folder and stem -> test and source.
    for test in tests:
        targets = (programs[word] for word in test.command if word in programs)
        sources = [path for name in targets for path in model.sources_of(name) if is_code(path)]
        named = {(test.folder, stem): source for source in sources for stem in stems_of(source)}
        if not _READER.search(test.name):
            writers |= {place: (test.name, source) for place, source in named.items()}
        elif not _states_an_order(test):
            # A source that both compile is a helper, and says nothing of their order.
            known = (writers[place] for place in named if place in writers)
            found[test.name] = sorted({name for name, source in known if source not in sources})
    return found


def _states_an_order(test: ListedTest) -> bool:
    return any(map(test.items, _STATES_AN_ORDER))


def _file_stems(source: str) -> list[str]:
    """Of the files that it names, but for code and for the inputs that lie beside it."""
    folder = os.path.dirname(source)
    return [
        stem
        for stem, suffix in _FILE_STEM.findall(text_or_empty(source))
        if not is_code(stem + suffix) and not os.path.exists(f"{folder}/{stem}{suffix}")
    ]
