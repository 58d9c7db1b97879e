"""From the flags of `recipe test` to the tests that they select."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.choosing.selection import Criteria, NoMatch, select, with_prerequisites
from recipe_build.state.manifest import Manifest, Test

if TYPE_CHECKING:
    from recipe_build.run.choosing.history import History


def choose(manifest: Manifest, options: argparse.Namespace) -> list[Test]:
    """The part of the selection that depends on neither the machine nor earlier runs."""
    where = [_condition(text) for text in options.where]
    criteria = Criteria(options.filter, options.exclude, where, options.label, options.failed)
    tests = select(manifest.tests, criteria)
    if options.affected_by:
        tests = [test for test in tests if test.name in options.affected]
        if not tests:
            raise NoMatch("no selected test depends on these files")
    if options.pairwise or options.shard:
        from recipe_build.run.choosing import subsets

        if options.pairwise:
            tests = subsets.pairwise(tests)
        if options.shard:
            return subsets.shard(with_prerequisites(tests, manifest.tests), *options.shard)
    return with_prerequisites(tests, manifest.tests)


def only_failed(tests: Sequence[Test], history: History) -> list[Test]:
    if not history.records:
        raise NoMatch("--failed needs an earlier run, and this build folder has had none")
    return with_prerequisites([test for test in tests if history.failed(test.name)], tests)


def only_changed(
    tests: Sequence[Test], history: History, now: Mapping[str, str], unbuilt: Collection[str]
) -> list[Test]:
    """A disabled test has no inputs to change."""
    changed = [
        test
        for test in tests
        if not test.disabled
        and (test.name in unbuilt or history.passed_with(test.name) != now[test.name])
    ]
    return with_prerequisites(changed, tests)


def fingerprints(
    manifest: Manifest, tests: Sequence[Test], history: History, options: argparse.Namespace
) -> dict[str, str]:
    from recipe_build.cli.test.place import launcher_name
    from recipe_build.run.choosing.fingerprints import Fingerprints

    # A pass under one wrapper, or on one kind of node, says nothing about another.
    context = [options.wrap, launcher_name(options), options.hostfile is not None]
    digests = Fingerprints(manifest, history.digests, context)
    return {test.name: digests.of(test) for test in tests if not test.disabled}


def _condition(text: str) -> tuple[str, str]:
    axis, equals, values = text.partition("=")
    if not axis or not equals:
        raise RecipeError(f"--where takes AXIS=VALUE or AXIS=VALUE,VALUE, not `{text}`")
    return axis, values
