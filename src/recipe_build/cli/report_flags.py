"""The flags for reports, which `test` and `report` share. A listing loads this too."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.report.grid_choice import Layout


def add_report_arguments(
    parser: argparse.ArgumentParser, verbose: str, trace: bool = False
) -> None:
    add = parser.add_argument_group("reports").add_argument
    add("-v", "--verbose", action="store_true", help=verbose)
    add("--json", action="store_true", help="print one JSON document; all else goes to stderr")
    add("--junit", metavar="FILE", help="write a JUnit report")
    add("--html", metavar="FILE", help="write a self-contained page")
    parser.set_defaults(trace=None)
    if trace:
        add("--trace", metavar="FILE", help="write a timeline of the build and tests, for Perfetto")
    add(
        "--grid",
        metavar="ROWS,COLUMNS",
        type=_layout,
        help="the grid's axes; AXIS+AXIS nests two on one side",
    )
    add("--show", metavar="METRIC", help="put its values, or `seconds`, in the grid's cells")


def remove_old_reports(options: argparse.Namespace) -> None:
    """However this command ends, an earlier one's report must not pass for its own."""
    for report in (options.junit, options.html, options.trace):
        if report and os.path.isfile(report) and not os.path.islink(report):
            os.unlink(report)


def check_report_paths(options: argparse.Namespace) -> None:
    """Refuse now what would fail after the tests have taken their time."""
    for path in (options.junit, options.html, options.trace):
        if path is None or (os.access(path, os.W_OK) and not os.path.isdir(path)):
            continue
        folder = os.path.dirname(os.path.abspath(path))
        while not os.path.exists(folder):
            folder = os.path.dirname(folder)
        if not os.path.basename(path) or os.path.isdir(path):
            raise RecipeError(f"cannot write a report to `{path}`: give it the name of a file")
        if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
            raise RecipeError(
                f"cannot write a report to `{path}`: {shown_path(folder)} is not a writable folder"
            )


def _layout(text: str) -> Layout:
    sides = [tuple(axis.strip() for axis in side.split("+")) for side in text.split(",")]
    axes = [axis for side in sides for axis in side]
    if len(sides) != 2 or not all(axes):
        raise argparse.ArgumentTypeError(f"expected ROWS,COLUMNS, as in send,recv, not `{text}`")
    if len(set(axes)) < len(axes):
        raise argparse.ArgumentTypeError(f"`{text}` names an axis twice")
    return Layout(*sides)
