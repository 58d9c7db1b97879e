"""`recipe archive`."""

from __future__ import annotations

import argparse
import os
import sys

from recipe_build.archives.packing import pack
from recipe_build.archives.unpacking import is_archive
from recipe_build.base.diagnostics import RecipeError, counted, warn
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, positive_integer
from recipe_build.cli.test import add_selection_arguments, project_suite
from recipe_build.cli.test.building import build_tests
from recipe_build.cli.test.rerunning import fingerprints, only_changed, tests_to_build
from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.selection import NoMatch

EPILOG = """\
examples:
  recipe archive -o gpu.tar.gz --where recv=cuda   on the login node
  recipe test --archive gpu.tar.gz                 where the GPUs are"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", required=True, help="the archive to write")
    add("-j", "--jobs", type=positive_integer, metavar="N", help="run N commands at once")
    add_selection_arguments(parser)
    add_project_arguments(parser, several_presets=True)
    # `--changed` compares with a run that has none of these flags of `recipe test`.
    running = "wrap launcher hostfile partition account time nodes ctest no_build json"
    parser.set_defaults(**dict.fromkeys(running.split()))


def run(options: argparse.Namespace) -> ExitCode:
    if os.path.lexists(options.output):
        if not os.path.isfile(options.output) or not is_archive(options.output):
            message = f"{options.output} exists, and is not an archive of recipe's"
            raise RecipeError(message, help="name another file")
        os.unlink(options.output)  # However this ends, an earlier one must not pass for it.
    try:
        return _archive(options)
    except NoMatch as error:
        print(error, file=sys.stderr)
        return ExitCode.NO_TESTS


def _archive(options: argparse.Namespace) -> ExitCode:
    suite = project_suite(options)
    absent = suite.absent
    for entry in absent:
        warn(f"the preset {entry.name} is left out: {entry.disabled}")
    with suite.current():
        manifest, history = suite.manifest(), History(suite.private_dir)
        if absent and not manifest.tests:
            raise NoMatch("no preset that is here has tests, so no archive is written")
        tests = tests_to_build(manifest, history, options)
        if build_tests(suite, manifest, tests, options) or any(each.broken for each in absent):
            print("error: not all could be built, so no archive is written", file=sys.stderr)
            return ExitCode.FAILED
        if options.changed:
            now = fingerprints(manifest, history, options).of(tests)
            tests = only_changed(tests, history, now, ())
        if not tests:
            raise NoMatch("no test is selected, so no archive is written")
        pack(manifest, [*tests, *absent], options.output)
    size = os.path.getsize(options.output) / 1e6
    print(f"{options.output}: {counted(len(tests), 'test')}, {size:.1f} MB")
    return ExitCode.OK
