"""The verdicts that take more than one attempt's own results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from recipe_build.run.comparing.agreement import Agreement
from recipe_build.run.comparing.baseline import Baseline
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


class Referee:
    """For one round."""

    def __init__(self, tests: Sequence[Test], baseline: Baseline | None) -> None:
        self._agreement = Agreement(tests)
        self._baseline = baseline

    def settled(self, result: Result) -> Iterator[Result]:
        """The results that are final now: its own, or none, or also some that were waiting."""
        return map(self._against_baseline, self._agreement.settled(result))

    def remaining(self) -> Iterator[Result]:
        """Those that were waiting for a test that never ran."""
        return map(self._against_baseline, self._agreement.remaining())

    def _against_baseline(self, result: Result) -> Result:
        return self._baseline.applied(result) if self._baseline else result
