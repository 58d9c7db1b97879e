"""`recipe test`: its flags, and listing. Running is in running.py, which a listing never loads."""

from __future__ import annotations

import argparse
import sys
import time
from typing import TYPE_CHECKING

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.spans import TimeSpan
from recipe_build.cli.arguments import add_project_arguments, plain_folder, positive_integer
from recipe_build.cli.launcher_flags import add_launcher_arguments
from recipe_build.cli.report_flags import add_report_arguments, remove_old_reports
from recipe_build.cli.test.selecting import choose
from recipe_build.cli.test.suite import FolderSuite, Suite
from recipe_build.run.choosing.selection import NoMatch, Shard, name_test

if TYPE_CHECKING:
    from recipe_build.run.ctest_rules import CTestRules

EPILOG = """\
examples:
  recipe test --filter allreduce_ring        tests whose name has this in it
  recipe test --where recv=cuda,hip --list   what a part of the matrix holds
  recipe test --failed -v                    last run's failures, with their output
  recipe test --filter ring -- --size 8      with more arguments for each test
  recipe test --shard 2/4 --junit tests.xml  a quarter of the tests, for CI
  recipe test --across compiler=gcc,clang    all tests with each compiler, in one grid

exit status: 0 passed; 1 a build or a test failed; 2 a mistake in the recipe or the command line;
4 no test matched, or all were skipped; 130 interrupted."""


def add_selection_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("selection")

    def repeatable(flag: str, metavar: str, help: str) -> None:
        group.add_argument(flag, metavar=metavar, action="append", default=[], help=help)

    repeatable("--filter", "REGEX", "tests with a match in their name; repeats are alternatives")
    repeatable("--exclude", "REGEX", "leave out tests with a match in their name")
    repeatable("--where", "AXIS=VALUE", "tests with this value of an axis, or one of VALUE,VALUE")
    repeatable("--label", "NAME", "tests with this label; repeats are alternatives")
    group.add_argument(
        "--failed", action="store_true", help="tests that failed, or were left unrun, last time"
    )
    group.add_argument(
        "--changed", action="store_true", help="tests whose inputs changed since they last passed"
    )
    group.add_argument(
        "--affected-by",
        metavar="FILE",
        nargs="+",
        action="extend",
        help="tests that depend on these files or folders",
    )
    group.add_argument(
        "--pairwise", action="store_true", help="a subset that has every pair of axis values"
    )
    group.add_argument(
        "--shard", metavar="I/N", type=_shard, help="part I of N, from 1; the same on every machine"
    )
    parser.set_defaults(case=None, arguments=(), varied=())
    return group


def add_variation_arguments(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--case", metavar="PATTERN", help="only the framework's cases that match; * is any text")
    add(
        "--mpi-strict",
        action="store_true",
        help="buffer no message and synchronise each collective, to show what works by luck",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    group = add_selection_arguments(parser)

    def switch(flag: str, help: str) -> None:
        group.add_argument(flag, action="store_true", help=help)

    def value(flag: str, metavar: str, help: str, type: object = str) -> None:
        group.add_argument(flag, metavar=metavar, type=type, help=help)  # type: ignore[arg-type]

    switch("--list", "print the selected names, and build and run nothing")

    group = parser.add_argument_group("running")
    group.add_argument(
        "-j",
        "--jobs",
        metavar="N",
        type=positive_integer,
        help="cores to fill, at ranks x threads a test (default: all that may be used)",
    )
    value("--timeout", "S", "seconds for each test, in place of its own; 0 for none", _seconds)
    value("--retries", "N", "tries after a failure; a pass on one is flaky", _count)
    value("--repeat", "N", "run the selection N times", positive_integer)
    value(
        "--share-gpus", "N", "up to N tests on a GPU that each would take whole", positive_integer
    )
    switch("--fail-fast", "start no test after the first failure")
    switch("--watch", "after each save, run the tests that it has changed")
    switch("--no-build", "run what is built already")
    switch("--no-skips", "count a skipped test as a failure")
    switch("--update", "rewrite the references of tests that fail only by differing from them")
    value("--baseline", "FILE", "fail a test whose speed is worse than in this --json result")
    value("--wrap", "CMD", "a prefix for each rank, such as 'valgrind --error-exitcode=1'")
    add_variation_arguments(group)
    add_launcher_arguments(parser, group)

    add_report_arguments(parser, verbose="show every test's output", trace=True)

    group = parser.add_argument_group("with no recipe")
    group.add_argument(
        "--ctest",
        metavar="BUILD_DIR",
        nargs="+",
        help="run the CTest suite of CMake build folders that are built; several are an axis",
    )
    value(
        "--ctest-config", "NAME", "its configuration, as for `ctest -C` (default: its build type)"
    )
    value("--archive", "FILE", "run what `recipe archive` packed, in -B or else in FILE.d here")
    add_project_arguments(parser, several_presets=True)


def run(options: argparse.Namespace) -> ExitCode:
    if options.watch:
        from recipe_build.cli.test.watching import watch

        watch(options)
    if not options.list:
        remove_old_reports(options)
    try:
        began = time.time()
        suite, ctest = _suite(options)
        generation = TimeSpan("generate", "generate", began, time.time())
        if options.list:
            return _list(suite, options)
        from recipe_build.cli.test.running import build_and_run

        return build_and_run(suite, options, ctest, generation)
    except NoMatch as error:
        print(error, file=sys.stderr)
        if options.json:
            from recipe_build.report import as_json

            sys.stdout.write(as_json.listing([]))
        return ExitCode.NO_TESTS


def _suite(options: argparse.Namespace) -> tuple[Suite, CTestRules | None]:
    """The tests that the flags mean and, if not recipe's own, the rules that judge them."""
    if options.ctest is not None or options.ctest_config is not None:
        from recipe_build.cli.test.ctest import ctest_suite

        if options.archive is not None:
            raise RecipeError("--archive doesn't go with --ctest")
        return ctest_suite(options)
    if options.archive is not None:
        from recipe_build.cli.test.archive import ArchiveSuite

        return ArchiveSuite(options), None
    return project_suite(options), None


def project_suite(options: argparse.Namespace) -> Suite:
    """The project's build folder, or those of its presets, brought up to date."""
    folder, choice = plain_folder(options)
    if choice:
        from recipe_build.cli.test.presets import preset_suite

        return preset_suite(folder, choice, options)
    if options.affected_by:
        from recipe_build.cli.test.affected import affected_names

        options.affected = affected_names(folder, options.affected_by)
    else:
        folder.update()
    return FolderSuite(folder)


def _list(suite: Suite, options: argparse.Namespace) -> ExitCode:
    with suite.current():
        # Axes and labels are checked against all tests, to tell a misspelt one.
        by_name_alone = options.filter and not (options.where or options.label)
        manifest = suite.manifest(name_test(options.filter) if by_name_alone else None)
    absent = suite.absent
    if absent and not manifest.tests:
        tests = []
    elif options.failed or options.changed:
        from recipe_build.cli.test.rerunning import listed_tests

        tests = listed_tests(suite, manifest, options)
    else:
        tests = choose(manifest, options)
    if options.json:
        from recipe_build.report import as_json

        sys.stdout.write(as_json.listing([*tests, *absent]))
    else:
        sys.stdout.write("".join([f"{test.name}\n" for test in tests]))
        for entry in absent:
            print(f"preset {entry.name} is left out: {entry.disabled}", file=sys.stderr)
    return ExitCode.MISTAKE if any(entry.broken for entry in absent) else ExitCode.OK


def _shard(text: str) -> Shard:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not `{text}`")
    return Shard(int(index), int(count))


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds, not `{text}`")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, not `{text}`")
    return int(text)
