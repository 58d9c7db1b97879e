"""One `recipe test`: its selection, what those tests' inputs are, and its record of the results."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
from collections.abc import Mapping, Sequence

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.base.spans import TimeSpan
from recipe_build.cli.test.rerunning import fingerprints, only_changed, tests_to_build, timed_anew
from recipe_build.cli.test.suite import Suite
from recipe_build.report.grid_choice import check_axes
from recipe_build.report.shown_values import check_metric
from recipe_build.run.choosing import passes
from recipe_build.run.choosing.fingerprints import Fingerprints
from recipe_build.run.choosing.history import History
from recipe_build.run.judging import frameworks
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


class Session:
    def __init__(
        self,
        suite: Suite,
        options: argparse.Namespace,
        spans: list[TimeSpan],
        held: contextlib.ExitStack,
    ) -> None:
        """No other command may build until `end_build`, or replace a program until `held` ends."""
        self.suite, self.options, self.spans = suite, options, spans
        self._held, self._building = held, held.enter_context(contextlib.ExitStack())
        self._building.enter_context(suite.current())
        self.manifest, self.history = suite.manifest(), History(suite.private_dir)
        self.absent = suite.absent
        check_axes(options.grid, self.manifest.tests)
        check_metric(options.show, (name for test in self.manifest.tests for name in test.metrics))
        self.has_tests = bool(self.manifest.tests or not self.absent)
        self.tests = tests_to_build(self.manifest, self.history, options) if self.has_tests else []
        self.only_changed: bool = options.changed
        self.failures = self.history.failures()
        self.unbuilt: set[str] = set()
        self.inputs: dict[str, str] = {}  # Each test's fingerprint, from before it ran.
        self._known = {test.name for test in (*self.manifest.tests, *self.absent)}
        self._known.update(name for name in self.history.records if not suite.holds(name))

    def end_build(self) -> None:
        self._held.enter_context(self.suite.in_use())
        self._building.close()

    @functools.cached_property
    def _digests(self) -> Fingerprints:
        return fingerprints(self.manifest, self.history, self.options)

    def fingerprint(self, tests: Sequence[Test]) -> None:
        """Call it once they are built."""
        self._digests.forget_built()
        self.inputs |= self._digests.of([test for test in tests if not test.whole_preset])

    def chosen(self) -> Sequence[Test]:
        """The tests to run, once all have a fingerprint."""
        if not self.only_changed:
            return self.tests
        stale = self.unbuilt | timed_anew(self.tests, self.options)
        return only_changed(self.tests, self.history, self.inputs, stale)

    def entries(self, tests: Sequence[Test]) -> list[Test]:
        """What the runner is given for these tests."""
        return [*_presets_in_turn(tests), *self.absent]

    def remember_unrun(self, tests: Sequence[Test]) -> None:
        """If this command is killed, `--failed` takes these up."""
        owed = [test for test in self.manifest.tests if self.history.missed(test)]
        unrun = [test for test in (*tests, *owed) if not test.whole_preset]
        self.remember([Result(test, "not_run") for test in unrun])

    def remember_run(self, results: Sequence[Result]) -> None:
        tests = [result.test for result in results if result.test.name in self.inputs]
        self.remember(results, self._digests.after_run(tests))

    def varied(self, results: Sequence[Result]) -> set[str]:
        """The tests that ran with more arguments, or perhaps with only some of their cases."""
        inherited = dict(os.environ)
        filtered = {r.test.name for r in results if frameworks.is_filtered(r.test, inherited)}
        return filtered.union(self.options.varied)

    def remember(self, results: Sequence[Result], inputs: Mapping[str, str] | None = None) -> None:
        partial = self.varied(results)
        partial |= {result.test.name for result in results if result.compared is False}
        partial |= {result.test.name for result in results if self.options.varied}
        results = [result for result in results if not result.awaits_update]
        inputs = passes.earned(self.inputs if inputs is None else inputs, results)
        try:
            self.history.save(results, inputs, self._known, self.options.shard, partial)
        except RecipeError as error:  # A full disk must not cost the results too.
            warn(error.diagnostics[0].message)


def _presets_in_turn(tests: Sequence[Test]) -> list[Test]:
    """Where tests hand files on in a `cwd` that presets share, one preset ends before the next.

    Otherwise a test could pass on what another preset's program has written.
    """
    awaited = {name for test in tests for name in (*test.after, *test.follows)}
    turns: dict[str, dict[str | None, list[str]]] = {}  # By folder and preset.
    for test in tests:
        if test.cwd and (test.after or test.follows or test.name in awaited):
            turns.setdefault(test.cwd, {}).setdefault(test.preset, []).append(test.name)
    waits: dict[str, list[str]] = {}
    for by_preset in turns.values():
        earlier: list[str] = []
        for names in by_preset.values():
            waits.update(dict.fromkeys(names, earlier))
            earlier = [*earlier, *names]
    return [
        test._replace(follows=[*test.follows, *waits[test.name]]) if test.name in waits else test
        for test in tests
    ]
