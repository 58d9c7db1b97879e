"""`recipe test` without `--list`: build, run, remember and report."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import shlex
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TextIO

from recipe_build.base import files
from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.report_files import write_reports
from recipe_build.cli.report_flags import check_report_paths
from recipe_build.cli.test import numerical
from recipe_build.cli.test.launching import ALLOCATION_FLAGS, choose_place
from recipe_build.cli.test.rerunning import (
    fingerprints,
    only_changed,
    tests_to_build,
    timed_anew,
    wrapper,
)
from recipe_build.cli.test.suite import Suite
from recipe_build.report import coverage
from recipe_build.report.grid_choice import check_axes
from recipe_build.report.shown_values import check_metric
from recipe_build.report.terminal.progress import progress
from recipe_build.report.terminal.summary import print_summary
from recipe_build.run.choosing import passes
from recipe_build.run.choosing.checkpoints import Checkpoints
from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.selection import exact_pattern
from recipe_build.run.ctest_rules import CTestRules
from recipe_build.run.judging import frameworks, verdict
from recipe_build.run.results import Result, Run
from recipe_build.run.runner import exit_status, run_tests
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import Manifest, Test


def build_and_run(suite: Suite, options: argparse.Namespace, ctest: CTestRules | None) -> ExitCode:
    wrap = wrapper(options.wrap)
    check_report_paths(options)
    numerical.check_update(options)
    stream = sys.stderr if options.json else sys.stdout
    # Each shard has a folder and a lock of its own, so that shards can run at once.
    part = ["shard-{}-of-{}".format(*options.shard)] if options.shard else []
    lock = os.path.join(suite.private_dir, f"{part[0] if part else 'testing'}.lock")
    with files.locked(lock), contextlib.ExitStack() as held:
        with suite.current():
            manifest, history = suite.manifest(), History(suite.private_dir)
            absent = suite.absent
            check_axes(options.grid, manifest.tests)
            check_metric(options.show, (name for test in manifest.tests for name in test.metrics))
            has_tests = manifest.tests or not absent
            tests = tests_to_build(manifest, history, options) if has_tests else []
            baseline = numerical.read_baseline(options, manifest, tests)
            place = choose_place(manifest, suite.private_dir, options)
            try:
                unbuilt = build_tests(suite, manifest, tests, options)
            except KeyboardInterrupt:
                unrun = [Result(test, "not_run", "interrupted") for test in tests]
                write_reports(Run(manifest.project, unrun, 0.0, time.time(), True), options)
                raise
            held.enter_context(suite.in_use())
        folder = os.path.join(manifest.build_dir, suite.testing_dir, *part)
        digests = fingerprints(manifest, history, options)
        inputs = digests.of(tests)
        if options.changed:
            tests = only_changed(tests, history, inputs, unbuilt | timed_anew(tests, options))
        if not tests and has_tests and not any(e.broken or options.no_skips for e in absent):
            return _nothing_to_run(manifest, absent, options, stream)
        # As under a plain ctest, where one test may read what another left. Equals go in order.
        in_order = ctest and options.jobs == 1
        settings = Settings(
            folder,
            cores=options.jobs,
            timeout=options.timeout,
            retries=options.retries,
            repeat=options.repeat or 1,
            fail_fast=options.fail_fast,
            no_skips=options.no_skips,
            wrap=wrap,
            update=options.update,
            baseline=baseline,
            judge=ctest.judge if ctest else verdict.judge,
            ctest=ctest,
            rerun=_rerun_command(suite, options),
            seconds=dict.fromkeys(inputs, 0.0) if in_order else history.seconds(),
            unbuilt=unbuilt,
            at_once=place.at_once,
            tests_per_gpu=place.tests_per_gpu,
        )
        counted = [each for each in suite.builds_of(manifest, tests) if each.profile == "coverage"]
        for each in counted:
            coverage.clear_counters(each)
        known = {test.name for test in (*manifest.tests, *absent)}
        known.update(name for name in history.records if not suite.holds(name))
        remember = functools.partial(_remember, history, known, options)
        # If this command is killed, `--failed` takes these up.
        owed = [test for test in manifest.tests if history.missed(test)]
        remember(inputs, [Result(test, "not_run") for test in (*tests, *owed)])
        with progress(
            (len(tests) + len(absent)) * settings.repeat, stream, options.verbose
        ) as observer:
            saving = Checkpoints(observer, functools.partial(remember, inputs))
            entries = [*suite.in_turn(tests), *absent]
            run = run_tests(manifest, entries, place.launcher, settings, saving)
        if options.update:
            run = numerical.updated(run, suite, manifest)
        if run.lost:
            warn(f"{run.lost}; `recipe test --failed` takes up the tests that were not run")
        remember(digests.after_run(tests), run.results)
        with contextlib.ExitStack() as last:
            last.callback(print_summary, run, stream, options.verbose, options.grid, options.show)
            write_reports(run, options)
            for each in () if run.interrupted else counted:
                coverage.write_coverage(each, stream)
    return exit_status(run)


def _remember(
    history: History,
    names: Collection[str],
    options: argparse.Namespace,
    inputs: Mapping[str, str],
    results: Sequence[Result],
) -> None:
    inherited = dict(os.environ)
    partial = {r.test.name for r in results if frameworks.is_filtered(r.test, inherited)}
    partial |= {result.test.name for result in results if result.compared is False}
    results = [result for result in results if not result.awaits_update]
    try:
        history.save(results, passes.earned(inputs, results), names, options.shard, partial)
    except RecipeError as error:  # A full disk must not cost the results too.
        warn(error.diagnostics[0].message)


def build_tests(
    suite: Suite, manifest: Manifest, tests: Sequence[Test], options: argparse.Namespace
) -> set[str]:
    """Build what the tests need. Returns the names of those that still lack something."""
    enabled = [test for test in tests if not test.disabled]
    outputs = list(dict.fromkeys(output for test in enabled for output in test.builds))
    used = {test.mpi for test in enabled if test.ranks}
    checks = [mpi.check for key, mpi in manifest.mpis.items() if key in used and mpi.check]
    missing: set[str] = set()
    wanted = outputs + checks
    if options.no_build:
        missing = {o for o in outputs if not os.path.exists(os.path.join(manifest.build_dir, o))}
        wanted = [c for c in checks if not os.path.exists(os.path.join(manifest.build_dir, c))]
    if wanted and not suite.build(wanted, options.jobs, to_stderr=options.json):
        # If Ninja failed and can't say on what, nothing that it was asked for is to be trusted.
        missing |= suite.unbuilt(wanted) or set(wanted)
    unchecked = {key for key, mpi in manifest.mpis.items() if mpi.check in missing}
    return {
        test.name
        for test in enabled
        if not missing.isdisjoint(test.builds) or (test.ranks and test.mpi in unchecked)
    }


def _nothing_to_run(
    manifest: Manifest, absent: Sequence[Test], options: argparse.Namespace, stream: TextIO
) -> ExitCode:
    """The selection was right, and a flag that saves work has saved it all. That is a success."""
    causes = {
        "failed last time": options.failed,
        "has changed since it passed": options.changed,
        "is in this shard": options.shard,
    }
    cause = " and ".join(text for text, applies in causes.items() if applies)
    print(f"nothing to run: no selected test {cause}", file=stream)
    skipped = [Result(entry, "skipped", entry.disabled) for entry in absent]
    for entry in absent:
        print(f"preset {entry.name} is skipped: {entry.disabled}", file=stream)
    write_reports(Run(manifest.project, skipped, 0.0, time.time()), options)
    return ExitCode.OK


def _rerun_command(suite: Suite, options: argparse.Namespace) -> Callable[[Test, Test | None], str]:
    flags: list[str] = []
    for name in ("launcher", "hostfile", "wrap", "timeout", *ALLOCATION_FLAGS):
        if (value := getattr(options, name)) is not None:
            flags += [f"--{name}", f"{value:g}" if isinstance(value, float) else str(value)]
    flags += ["--no-skips"] * options.no_skips

    def command(test: Test, partner: Test | None) -> str:
        first = partner or test
        builds = numerical.naming_both(suite.arguments_for(first), suite.arguments_for(test))
        names = dict.fromkeys([] if test.whole_preset else [first.own_name, test.own_name])
        by_name = [word for name in names for word in ("--filter", exact_pattern(name))]
        own = [*flags, *numerical.baseline_flags(options, test)]
        return shlex.join(["recipe", "test", *builds, *own, *by_name])

    return command
