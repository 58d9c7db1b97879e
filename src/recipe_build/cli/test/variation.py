"""`-- ARG…`, `--case` and `--mpi-strict`, and the commands that a failure prints with them."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Callable

from recipe_build.cli.test.suite import Suite
from recipe_build.run.results import Result
from recipe_build.run.variation import Variation
from recipe_build.state.manifest import Test


def variation_of(options: argparse.Namespace) -> Variation:
    """Once the tests have been selected."""
    return Variation(
        options.arguments, options.case, options.mpi_strict, options.varied, bool(options.ctest)
    )


def last_words(options: argparse.Namespace, test: Test, *operands: str) -> list[str]:
    """How a command ends that varies a test as this one did."""
    is_varied = test.name in options.varied
    flags = [f"--case={options.case}"] * (is_varied and options.case is not None)
    flags += ["--mpi-strict"] * options.mpi_strict
    arguments = [*operands, *(options.arguments if is_varied else ())]
    return [*flags, "--", *arguments] if arguments else flags


def debug_command(suite: Suite, options: argparse.Namespace) -> Callable[[Result], str]:
    def command(result: Result) -> str:
        test, rank = result.test, next(iter(result.failed_ranks), 0)
        flags = [*["--rank", str(rank)] * bool(rank), *suite.arguments_for(test)]
        if test.own_name.startswith("-"):
            words = [*flags, *last_words(options, test, test.own_name)]
        else:
            words = [test.own_name, *flags, *last_words(options, test)]
        return shlex.join(["recipe", "debug", *words])

    return command
