"""`recipe test --ctest`: the same command, on CMake build folders."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping, Sequence

from recipe_build.adopt.ctest.suite import STATE_FOLDER, CTestSuite
from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.test.combined import CombinedSuite, Member
from recipe_build.cli.test.launching import launcher_name
from recipe_build.cli.test.selecting import narrowed
from recipe_build.cli.test.suite import FolderSuite, Suite, refuse_project_flags
from recipe_build.run.ctest_rules import CTestRules
from recipe_build.run.judging.verdict import Outcome, Verdict
from recipe_build.state.manifest import Manifest, Test


def ctest_suite(options: argparse.Namespace) -> tuple[Suite, CTestRules]:
    if options.ctest is None:
        raise RecipeError("--ctest-config needs --ctest BUILD_DIR")
    refuse_project_flags(options, "--ctest")
    if len(options.ctest) > 1:
        return _combined(options)
    suite = CTestSuite(options.ctest[0], options.ctest_config, launcher_name({}, options))
    return FolderSuite(suite), suite


def _combined(options: argparse.Namespace) -> tuple[Suite, CTestRules]:
    """The history and the logs are kept in the first folder."""
    if len({os.path.realpath(folder) for folder in options.ctest}) < len(options.ctest):
        raise RecipeError("--ctest names one folder twice")
    axes = {folder: {"build": folder} for folder in options.ctest}
    suites = {
        folder: CTestSuite(folder, options.ctest_config, launcher_name({}, options))
        for folder in narrowed(axes, options)
    }
    members = [
        Member(folder, axes[folder], suite, os.path.dirname(suite.private_dir))
        for folder, suite in suites.items()
    ]
    own_dir = os.path.join(os.path.realpath(options.ctest[0]), STATE_FOLDER, "together")
    os.makedirs(own_dir, exist_ok=True)
    frame = Manifest("", next(iter(suites.values())).source_dir, own_dir, "ctest", ())
    return CombinedSuite(members, (), frame, own_dir), _RulesByFolder(suites)


class _RulesByFolder:
    """Each test is started and judged by its own folder's suite, under its name there."""

    def __init__(self, suites: Mapping[str, CTestSuite]) -> None:
        self._suites = suites

    def prefix(self, test: Test) -> Sequence[str] | Verdict:
        return self._suites[str(test.preset)].prefix(_at_home(test))

    def awaits_match(self, test: Test) -> bool:
        return self._suites[str(test.preset)].awaits_match(_at_home(test))

    def timeout_after_match(self, test: Test, outputs: Sequence[str]) -> float | None:
        return self._suites[str(test.preset)].timeout_after_match(_at_home(test), outputs)

    def judge(self, test: Test, outcome: Outcome) -> Verdict:
        return self._suites[str(test.preset)].judge(_at_home(test), outcome)


def _at_home(test: Test) -> Test:
    return test._replace(name=test.own_name)
