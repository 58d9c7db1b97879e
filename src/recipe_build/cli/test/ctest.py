"""`recipe test --ctest`: the same command, on a CMake build folder."""

from __future__ import annotations

import argparse

from recipe_build.adopt.ctest.suite import CTestSuite
from recipe_build.base.diagnostics import RecipeError


def ctest_suite(options: argparse.Namespace) -> CTestSuite:
    if options.ctest is None:
        raise RecipeError("--ctest-config needs --ctest BUILD_DIR")
    for flag, given in [
        ("-C", options.project),
        ("-B", options.build_dir),
        ("-D", options.define),
        ("-U", options.reset),
        ("--profile", options.profile),
        ("--affected-by", options.affected_by),
    ]:
        if given:
            raise RecipeError(
                f"{flag} is for a project with a recipe, and doesn't go with --ctest",
                help="CTest's -C is --ctest-config here" if flag == "-C" else None,
            )
    return CTestSuite(options.ctest, options.ctest_config)
