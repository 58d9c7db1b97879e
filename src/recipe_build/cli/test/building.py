"""Build all that some tests need, before any of them starts."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Sequence, Set

from recipe_build.cli.test.suite import Suite
from recipe_build.state.manifest import Manifest, Test


def outputs_for(test: Test, manifest: Manifest) -> list[str]:
    """With the program that checks its launcher."""
    if test.disabled:
        return []
    mpi = manifest.mpi_of(test) if test.ranks else None
    return [*test.builds, mpi.check] if mpi and mpi.check else list(test.builds)


def build_tests(
    suite: Suite, manifest: Manifest, tests: Sequence[Test], options: argparse.Namespace
) -> set[str]:
    """Returns the names of the tests that still lack something."""
    wanted = list(dict.fromkeys(each for test in tests for each in outputs_for(test, manifest)))
    missing: set[str] = set()
    if options.no_build:
        checks = {mpi.check for mpi in manifest.mpis.values()}
        absent = [o for o in wanted if not os.path.exists(os.path.join(manifest.build_dir, o))]
        missing, wanted = set(absent) - checks, [each for each in absent if each in checks]
    missing |= missing_after_build(suite, wanted, options.jobs, options.json)
    return lacking(tests, manifest, missing)


def missing_after_build(
    suite: Suite, outputs: Sequence[str], jobs: int | None, to_stderr: bool
) -> set[str]:
    if not outputs or suite.build(outputs, jobs, to_stderr):
        return set()
    # If Ninja failed and can't say on what, nothing that it was asked for is to be trusted.
    return suite.unbuilt(outputs) or set(outputs)


def lacking(tests: Iterable[Test], manifest: Manifest, missing: Set[str]) -> set[str]:
    return {test.name for test in tests if not missing.isdisjoint(outputs_for(test, manifest))}
