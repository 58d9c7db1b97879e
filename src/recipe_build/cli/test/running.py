"""`recipe test` without `--list`: build, run, remember and report."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from attrs import evolve

from recipe_build.base import files
from recipe_build.base.diagnostics import warn
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.spans import TimeSpan
from recipe_build.cli.launcher_flags import ALLOCATION_FLAGS
from recipe_build.cli.report_files import write_reports
from recipe_build.cli.report_flags import check_report_paths
from recipe_build.cli.test import numerical, variation
from recipe_build.cli.test.building import build_tests
from recipe_build.cli.test.launching import Place, choose_place
from recipe_build.cli.test.overlap import OverlappingBuild, outputs_by_folder
from recipe_build.cli.test.rerunning import wrapper
from recipe_build.cli.test.session import Session
from recipe_build.cli.test.suite import Suite
from recipe_build.report import coverage
from recipe_build.report.terminal.progress import progress
from recipe_build.report.terminal.summary import print_summary
from recipe_build.run.choosing.checkpoints import Checkpoints
from recipe_build.run.choosing.selection import exact_pattern
from recipe_build.run.ctest_rules import CTestRules
from recipe_build.run.judging import verdict
from recipe_build.run.results import Result, Run
from recipe_build.run.runner import exit_status, run_tests
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import Manifest, Test
from recipe_build.state.turns import StartOver


def build_and_run(
    suite: Suite, options: argparse.Namespace, ctest: CTestRules | None, generation: TimeSpan
) -> ExitCode:
    wrap = wrapper(options.wrap)
    check_report_paths(options)
    numerical.check_update(options)
    stream = _stream(options)
    # Each shard has a folder and a lock of its own, so that shards can run at once.
    part = ["shard-{}-of-{}".format(*options.shard)] if options.shard else []
    lock = os.path.join(suite.private_dir, f"{part[0] if part else 'testing'}.lock")
    with files.locked(lock), contextlib.ExitStack() as held:
        session = Session(suite, options, [generation], held)
        manifest, absent = session.manifest, session.absent
        baseline = numerical.read_baseline(options, manifest, session.tests)
        place = choose_place(manifest, suite.private_dir, options)
        # As under a plain ctest, where one test may read what another left. Equals go in order.
        in_order = ctest and options.jobs == 1
        settings = Settings(
            os.path.join(manifest.build_dir, suite.testing_dir, *part),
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
            debug=variation.debug_command(suite, options),
            variation=variation.variation_of(options),
            seconds={t.name: 0.0 for t in session.tests} if in_order else session.history.seconds(),
            first=() if in_order else session.failures,
            unbuilt=session.unbuilt,
            at_once=place.at_once,
            tests_per_gpu=place.tests_per_gpu,
        )
        # Counters are cleared after the build, whose commands may count too.
        may_overlap = (
            place.is_here and not options.no_build and not _counted(session, session.tests)
        )
        run = _run_during_build(session, place, settings) if may_overlap else None
        run = run or _run_after_build(session, place, settings)
        tests = [result.test for result in run.results if not result.test.whole_preset]
        if not run.interrupted and _has_no_work(session, tests):
            return _nothing_to_run(manifest, absent, options, stream)
        if options.update:
            run = numerical.updated(run, session)
        if run.lost:
            warn(f"{run.lost}; `recipe test --failed` takes up the tests that were not run")
        session.remember_run(run.results)
        run = evolve(run, spans=session.spans)
        with contextlib.ExitStack() as last:
            last.callback(print_summary, run, stream, options.verbose, options.grid, options.show)
            write_reports(run, options)
            for each in () if run.interrupted else _counted(session, tests):
                coverage.write_coverage(each, stream)
    return exit_status(run)


def _run_during_build(session: Session, place: Place, settings: Settings) -> Run | None:
    """None if there is nothing to build, or if the build must be done again."""
    if not (outputs := outputs_by_folder(session)):
        return None
    entries, options = session.entries(session.tests), session.options
    if not session.only_changed:
        session.remember_unrun(entries)
    total = 0 if session.only_changed else len(entries) * settings.repeat
    with contextlib.ExitStack() as stack:
        feed = OverlappingBuild(session, outputs, stack)
        with (
            contextlib.suppress(StartOver),
            progress(total, _stream(options), options.verbose) as feed.display,
        ):
            saving = Checkpoints(feed.display, session.remember)
            settings = evolve(settings, feed=feed)
            return run_tests(session.manifest, entries, place.launcher, settings, saving)
    if any(not test.disabled for test in feed.arrived.values()):
        warn("the build must go round again, as after a save; the tests will start over")
    session.unbuilt.clear()
    return None


def _run_after_build(session: Session, place: Place, settings: Settings) -> Run:
    manifest, options, began = session.manifest, session.options, time.time()
    for folder in session.suite.workspaces():
        folder.steps = session.spans if options.trace else None
    try:
        session.unbuilt |= build_tests(session.suite, manifest, session.tests, options)
    except KeyboardInterrupt:
        unrun = [Result(test, "not_run", "interrupted") for test in session.tests]
        write_reports(Run(manifest.project, unrun, 0.0, time.time(), True), options)
        raise
    session.spans.append(TimeSpan("build", "build", began, time.time()))
    session.end_build()
    session.fingerprint(session.tests)
    tests = session.chosen()
    if _has_no_work(session, tests):
        return Run(manifest.project, [], 0.0, time.time())
    for each in _counted(session, tests):
        coverage.clear_counters(each)
    session.remember_unrun(tests)
    entries = session.entries(tests)
    with progress(len(entries) * settings.repeat, _stream(options), options.verbose) as display:
        saving = Checkpoints(display, session.remember)
        return run_tests(manifest, entries, place.launcher, settings, saving)


def _stream(options: argparse.Namespace) -> TextIO:
    return sys.stderr if options.json else sys.stdout


def _counted(session: Session, tests: Sequence[Test]) -> list[Manifest]:
    """The builds of these tests that measure coverage."""
    builds = session.suite.builds_of(session.manifest, tests)
    return [each for each in builds if each.profile == "coverage"]


def _has_no_work(session: Session, tests: Sequence[Test]) -> bool:
    fails = any(entry.broken or session.options.no_skips for entry in session.absent)
    return not tests and session.has_tests and not fails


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
        last = variation.last_words(options, test)
        return shlex.join(["recipe", "test", *builds, *own, *by_name, *last])

    return command
