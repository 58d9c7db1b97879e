"""Writing the reports that the flags of report_flags.py ask for."""

import argparse
import sys

from recipe_build.report import as_json
from recipe_build.report.junit import write_junit
from recipe_build.report.logs import with_excerpts
from recipe_build.report.page import write_html
from recipe_build.report.time_spent import write_trace
from recipe_build.run.results import Run


def write_reports(run: Run, options: argparse.Namespace) -> None:
    if options.json:
        sys.stdout.write(as_json.results(with_excerpts(run)))
    if options.junit:
        write_junit(run, options.junit)
    if options.html:
        write_html(run, options.html, options.grid, options.show)
    if options.trace:
        write_trace(run, options.trace)
