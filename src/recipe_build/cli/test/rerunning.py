"""`--failed` and `--changed`: the part of a selection that depends on earlier runs."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.test.launching import launcher_name
from recipe_build.cli.test.selecting import asked_for, choose, matching, subset, with_partners
from recipe_build.cli.test.suite import Suite
from recipe_build.run.choosing import passes
from recipe_build.run.choosing.fingerprints import Fingerprints
from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.scratch import with_scratch_sharers
from recipe_build.run.choosing.selection import NoMatch, with_followers, with_prerequisites
from recipe_build.state.manifest import Manifest, Test


def listed_tests(suite: Suite, manifest: Manifest, options: argparse.Namespace) -> list[Test]:
    """What a run would select, found without building."""
    history = History(suite.private_dir)
    tests = tests_to_build(manifest, history, options)
    if not options.changed:
        return tests
    stale = suite.unbuilt([output for test in tests for output in test.builds])
    unbuilt = {test.name for test in tests if not stale.isdisjoint(test.builds)}
    unbuilt |= timed_anew(tests, options)
    return only_changed(tests, history, fingerprints(manifest, history, options).of(tests), unbuilt)


def tests_to_build(manifest: Manifest, history: History, options: argparse.Namespace) -> list[Test]:
    return _failed(manifest, history, options) if options.failed else choose(manifest, options)


def _failed(manifest: Manifest, history: History, options: argparse.Namespace) -> list[Test]:
    """The failures among the selection, also those of tests that don't run by default."""
    tests = matching(manifest, options, everything=True)
    if not any(test.name in history.records or history.missed(test) for test in manifest.tests):
        raise NoMatch("--failed needs an earlier run, and this build folder has had none")
    # The others must not shift the parts from where a run without --failed has them.
    named = options.filter or options.where or options.label
    usual = with_prerequisites([t for t in tests if t.by_default or named], manifest.tests)
    names = {test.name for test in usual}
    others = [test for test in tests if test.name not in names]
    here = {test.name for part in (usual, others) for test in subset(part, manifest, options)}

    def belongs(test: Test) -> bool:
        """A failure stays in its shard, though tests were added or the selection is another."""
        ran_in = history.shards.get(test.name)
        if options.shard and ran_in and ran_in.total == options.shard.total:
            return bool(ran_in == options.shard)
        return test.name in here

    candidates = with_prerequisites(tests, manifest.tests)
    failed = [t for t in candidates if (history.failed(t.name) or history.missed(t)) and belongs(t)]
    failed = with_prerequisites(with_scratch_sharers(failed, usual), manifest.tests)
    known = asked_for(manifest, options, everything=True)
    known = [test for test in known if test.by_default or named or history.status(test)]
    return with_partners(failed, known, manifest.tests, history.should_pass)


def only_changed(
    tests: Sequence[Test], history: History, now: Mapping[str, str], unbuilt: Collection[str]
) -> list[Test]:
    """A disabled test has no inputs to change."""
    stale = with_followers(unbuilt, tests)
    now = passes.required(now, tests, history)

    def has_changed(test: Test) -> bool:
        return test.name in stale or history.passed_with(test.name) != now[test.name]

    changed = [test for test in tests if test.broken or (not test.disabled and has_changed(test))]
    changed = with_prerequisites(with_scratch_sharers(changed, tests), tests)
    return with_partners(changed, tests, tests, history.should_pass)


def timed_anew(tests: Sequence[Test], options: argparse.Namespace) -> set[str]:
    """An earlier pass says nothing about this `--baseline`, so `--changed` keeps these."""
    return {test.name for test in tests if options.baseline is not None and test.measures_speed}


def fingerprints(manifest: Manifest, history: History, options: argparse.Namespace) -> Fingerprints:
    # A pass under one wrapper, or on one kind of node, says nothing about another.
    context = [launcher_name(manifest.mpis, options), options.hostfile is not None]
    context += ["--mpi-strict"] * options.mpi_strict
    return Fingerprints(manifest, history, wrapper(options.wrap), context)


def wrapper(text: str | None, flag: str = "--wrap") -> list[str]:
    if not text or not text.strip():
        return []
    try:
        program, *arguments = shlex.split(text)
    except ValueError as error:
        raise RecipeError(f"cannot read {flag} `{text}`: {str(error).lower()}") from None
    found = shutil.which(program)
    if found is None:
        raise RecipeError(f"{flag} names the program `{program}`, which was not found")
    return [os.path.abspath(found), *arguments]
