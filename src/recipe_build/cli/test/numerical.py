"""`--update` and `--baseline`, and the command that reruns two tests that disagree."""

from __future__ import annotations

import argparse
import itertools
import os
from collections.abc import Sequence

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.cli.test.session import Session
from recipe_build.report.reading import read_results
from recipe_build.report.text import one_line
from recipe_build.run.comparing.baseline import Baseline
from recipe_build.run.comparing.updating import with_updates
from recipe_build.run.results import Run
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test


def check_update(options: argparse.Namespace) -> None:
    if options.update and (options.arguments or options.case is not None):
        flag = "`--`" if options.arguments else "--case"
        raise RecipeError(f"--update needs the tests as declared, and doesn't go with {flag}")
    for flag in ("archive", "ctest") if options.update else ():
        if getattr(options, flag) is not None:
            raise RecipeError(f"--update needs the project's sources, and doesn't go with --{flag}")


def updated(run: Run, session: Session) -> Run:
    builds = session.suite.builds_of(session.manifest, [result.test for result in run.results])
    built = [os.path.realpath(f"{each.build_dir}/{layout.GENERATED}") for each in builds]
    return with_updates(run, built, session.varied(run.results))


def read_baseline(
    options: argparse.Namespace, manifest: Manifest, tests: Sequence[Test]
) -> Baseline | None:
    if (path := options.baseline) is None:
        return None
    earlier = read_results(path)
    if earlier.is_listing:
        raise RecipeError(
            f"--baseline: {path} holds no results, only the names of tests",
            help="give what `recipe test --json` printed, without --list",
        )
    if manifest.tests and earlier.run.project != manifest.project:
        project = one_line(earlier.run.project)
        raise RecipeError(f"--baseline: {path} is of the project `{project}`, not of this one")
    if tests and not any(test.measures_speed for test in tests):
        warn("--baseline compares nothing: no selected test has a metric with `better`")
    return Baseline(earlier.run.results, options.repeat or 1)


def baseline_flags(options: argparse.Namespace, test: Test) -> list[str]:
    if options.baseline is None or not test.measures_speed:
        return []
    repeat = ["--repeat", str(options.repeat)] if options.repeat else []
    return [f"--baseline={options.baseline}", *repeat]


def naming_both(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """Flags for two builds of one command, given each one's, which differ only in their values."""
    words: list[str] = []
    more = []
    for flag, own, other in itertools.zip_longest(["", *second], first, second, fillvalue=""):
        if other not in (own, "") and flag == "--across":
            own += "," + other.partition("=")[2]
        elif other not in (own, ""):
            more += [flag, other] if flag == "--preset" else [other]
        words += filter(None, [own])
    return words + more
