"""`recipe report`."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys

from attrs import evolve

from recipe_build.base.diagnostics import Diagnostic, RecipeError, warn
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.report_files import write_reports
from recipe_build.cli.report_flags import (
    add_report_arguments,
    check_report_paths,
    remove_old_reports,
)
from recipe_build.report import as_json
from recipe_build.report.grid_choice import check_axes
from recipe_build.report.merging import merged
from recipe_build.report.reading import ResultFile, read_results
from recipe_build.report.shown_values import check_metric
from recipe_build.report.terminal.summary import print_summary
from recipe_build.report.text import one_line
from recipe_build.run.runner import exit_status

EPILOG = """\
examples:
  recipe report cpu.json gpu.json --html all.html     two machines in one grid
  recipe report --require-all list.json shard-*.json  fail if a listed test ran nowhere

exit status: 0 passed; 1 a build or a test failed, or a required one ran nowhere; 2 a file can't be
read; 4 the files hold no test, or all were skipped; 130 one of the runs was interrupted."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="what `test` or `report` printed with --json"
    )
    parser.add_argument(
        "--require-all",
        action="store_true",
        help="fail if a test ran nowhere; a `--list --json` file says which should exist",
    )
    add_report_arguments(parser, verbose="list every failure and every skipped test")


def run(options: argparse.Namespace) -> ExitCode:
    _protect_results(options)
    check_report_paths(options)
    remove_old_reports(options)
    files = _read_all(options.files)
    whole = evolve(merged(files), require_all=options.require_all)
    if not whole.results and all(file.is_listing for file in files):
        print("these files hold no test", file=sys.stderr)
        sys.stdout.write(as_json.listing([]) if options.json else "")
        return ExitCode.NO_TESTS
    check_axes(options.grid, (result.test for result in whole.results))
    check_metric(options.show, (name for result in whole.results for name in result.metrics))
    for file in files:
        if trouble := file.run.lost or (file.run.interrupted and "the run was interrupted"):
            warn(f"{file.path}: {one_line(trouble)}")
    try:
        write_reports(whole, options)
    finally:
        stream = sys.stderr if options.json else sys.stdout
        print_summary(whole, stream, options.verbose, options.grid, options.show)
    return exit_status(whole)


def _protect_results(options: argparse.Namespace) -> None:
    """`--html *.json` would overwrite the first file, and leave its failures out."""
    for flag, path in {"--junit": options.junit, "--html": options.html}.items():
        is_results = bool(path) and path.lower().endswith(".json")
        for file in options.files if path else ():
            with contextlib.suppress(OSError):
                is_results |= os.path.isfile(file) and os.path.samefile(path, file)
        if is_results:
            raise RecipeError(
                f"{flag} would write over {path}", help=f"the name after {flag} is the new report's"
            )


def _read_all(paths: list[str]) -> list[ResultFile]:
    """Names every file that can't be read, since each may take a CI job to make again."""
    files = []
    faults: list[Diagnostic] = []
    for path in dict.fromkeys(paths):
        try:
            files.append(read_results(path))
        except RecipeError as error:
            faults += error.diagnostics
    if faults:
        raise RecipeError.of(faults)
    return files
