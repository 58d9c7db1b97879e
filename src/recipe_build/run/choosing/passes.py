"""What a test that is compared with others has passed with, for `--changed`.

It is its own inputs and those of its group's first. So cells that have only met in separate parts
of the group, or that met a first which has changed since, run again.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.partners import groups
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


def earned(fingerprints: Mapping[str, str], results: Iterable[Result]) -> dict[str, str]:
    """One whose reference was rewritten earns none: its fingerprint has the old file."""
    found = dict(fingerprints)
    for result in results:
        name = result.test.name
        if result.updated:
            found.pop(name, None)
        elif result.compared and name in found:
            found[name] = fingerprints[name] + fingerprints[(result.partner or result.test).name]
    return found


def required(
    fingerprints: Mapping[str, str], tests: Sequence[Test], history: History
) -> dict[str, str]:
    """What each must have passed with, to be left out of a run of these tests."""
    found = dict(fingerprints)
    for group in groups(tests):
        first = next((test for test in group if history.status(test) != "skipped"), group[0])
        for test in group:
            found[test.name] += fingerprints[first.name]
    return found
