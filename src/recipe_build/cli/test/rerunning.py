"""`--failed` and `--changed`: the part of a selection that depends on earlier runs."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping, Sequence

from recipe_build.cli.test.launching import launcher_name
from recipe_build.run.choosing.fingerprints import Fingerprints
from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.selection import NoMatch, with_prerequisites
from recipe_build.state.manifest import Manifest, Test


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
    # A pass under one wrapper, or on one kind of node, says nothing about another.
    context = [options.wrap, launcher_name(options), options.hostfile is not None]
    digests = Fingerprints(manifest, history.digests, context)
    return {test.name: digests.of(test) for test in tests if not test.disabled}
