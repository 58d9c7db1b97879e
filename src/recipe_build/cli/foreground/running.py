"""Build one test, and run it with the terminal, after the tests that it comes `after`."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import sys

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from recipe_build.base import files
from recipe_build.base.diagnostics import RecipeError, counted, warn
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.foreground import GDB
from recipe_build.cli.foreground.choosing import chosen, origin_of
from recipe_build.cli.test.building import build_tests
from recipe_build.cli.test.launching import choose_place
from recipe_build.cli.test.rerunning import wrapper
from recipe_build.report.result_kinds import findings, headline
from recipe_build.run.choosing import cases
from recipe_build.run.choosing.selection import with_prerequisites
from recipe_build.run.executing.folders import file_name
from recipe_build.run.foreground import Foreground
from recipe_build.run.foreground.streams import connected
from recipe_build.run.judging import verdict
from recipe_build.run.results import Result, Run
from recipe_build.run.runner import run_tests
from recipe_build.run.settings import Settings
from recipe_build.run.variation import Variation
from recipe_build.state.manifest import Test

_FOLDER = "foreground"  # Apart from the logs of `recipe test`, which may be running too.
_SHELL_SIGNALS = 128


def build_and_run(options: argparse.Namespace) -> int:
    if options.name is None and not options.arguments:
        raise RecipeError("name a test or an executable", help="`recipe test --list` prints tests")
    if options.name is None:  # It starts with a dash, and so came after the `--`.
        options.name, *options.arguments = options.arguments
    debugger = wrapper(options.debugger, "--debugger")
    if options.debugger is not None and not debugger:
        raise RecipeError("--debugger is empty")
    origin = origin_of(options)
    with origin.suite.current():
        manifest, test = chosen(origin, options)
        _check(test, options)
        tests = with_prerequisites([test], manifest.tests)
        is_executable = test.name == test.target and test.cwd == files.working_folder()
        if debugger or (is_executable and not test.ranks):
            options.launcher = "local"
        place = choose_place(manifest, origin.suite.private_dir, options)
        options.json = True  # The build's output goes to stderr.
        if build_tests(origin.suite, manifest, tests, options):
            return ExitCode.FAILED
    if debugger:
        test, debugger = _for_debugging(test, debugger, options)
    test = test._replace(timeout=0, retries=0, allow_failure=False)
    folder = os.path.join(manifest.build_dir, origin.suite.testing_dir, _FOLDER)
    with contextlib.ExitStack() as held:
        if test.ranks or not is_executable:  # It has files there.
            held.enter_context(files.locked(f"{folder}/{file_name(test.name)}.lock"))
        if origin.ctest:
            held.enter_context(origin.suite.in_use())
        foreground = held.enter_context(connected(test, debugger, options.rank))
        variation = Variation(
            options.arguments,
            options.case,
            options.mpi_strict,
            [test.name],
            bool(origin.ctest),
            foreground,
        )
        judge = origin.ctest.judge if origin.ctest else verdict.judge
        settings = Settings(
            folder, judge=judge, ctest=origin.ctest, variation=variation, at_once=place.at_once
        )
        tests = [test if each.name == test.name else each for each in tests]
        run = run_tests(manifest, tests, place.launcher, settings)
        debuggers_status = foreground.debuggers_status()
    return _conclude(run, foreground, debuggers_status)


def _check(test: Test, options: argparse.Namespace) -> None:
    if not 0 <= options.rank < (test.ranks or 1):
        has = counted(test.ranks, "rank") if test.ranks else "no ranks"
        raise RecipeError(f"there is no rank {options.rank}: `{test.own_name}` has {has}")
    if options.case is not None and not cases.could_match(test, options.case, bool(options.ctest)):
        raise cases.no_match(options.case, [test], bool(options.ctest))


def _for_debugging(
    test: Test, debugger: list[str], options: argparse.Namespace
) -> tuple[Test, list[str]]:
    if test.launch and _lacks_lines(test.command[0]):
        how = "a debug configuration" if options.ctest else "`--profile debug`"
        warn(f"{os.path.basename(test.command[0])} has no debug information; build with {how}")
    # LeakSanitizer can't run under a debugger, which should stop at any other report.
    own = test.env.get("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS"))
    settings = ":".join(filter(None, ["detect_leaks=0:abort_on_error=1", own]))
    test = test._replace(env={**test.env, "ASAN_OPTIONS": settings})
    if not test.stdin or options.rank or not test.launch:
        return test, debugger
    if options.debugger == GDB:
        feeder = shlex.join(["/bin/sh", "-c", 'exec "$@" <"$0"', test.stdin])
        debugger = [debugger[0], "-iex", f"set exec-wrapper {feeder}", *debugger[1:]]
    else:
        warn(f"the debugger gets the terminal, so give the program its `stdin`, {test.stdin}")
    return test._replace(stdin=None), debugger


def _lacks_lines(program: str) -> bool:
    with contextlib.suppress(OSError, ELFError), open(program, "rb") as file:
        elf = ELFFile(file)
        return not (elf.has_section(".debug_line") or elf.has_section(".gnu_debuglink"))
    return False


def _conclude(run: Run, foreground: Foreground, debuggers_status: int | None) -> int:
    if run.interrupted:
        return ExitCode.INTERRUPTED
    (own,) = (result for result in run.results if result.test.name == foreground.name)
    for other in (result for result in run.results if result is not own and result.failed):
        _explain(other, f"{other.test.own_name} failed: ", f"its log is {other.log}")
    if debuggers_status is not None:
        return debuggers_status
    if own.log is None:
        print(f"error: `{own.test.own_name}` did not run: {headline(own)}", file=sys.stderr)
        return ExitCode.NO_TESTS if own.status == "skipped" else ExitCode.FAILED
    code = own.exit_code or 0
    if own.failed and (own.test.ranks or code <= 0):
        _explain(own, "recipe: ")
    return _SHELL_SIGNALS - code if code < 0 else code or int(own.failed)


def _explain(result: Result, start: str, *more: str) -> None:
    print(start + headline(result), *findings(result), *more, sep="\n  ", file=sys.stderr)
