"""The verdicts that take more than one attempt's own results."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from attrs import frozen

from recipe_build.run.comparing.agreement import Agreement
from recipe_build.run.comparing.baseline import Baseline
from recipe_build.run.comparing.comparison import Comparison
from recipe_build.run.executing.workers import Workers
from recipe_build.run.results import Result


@frozen
class Referee:
    """For one round. It calls `announce` with each result once that is final."""

    _agreement: Agreement
    _baseline: Baseline | None
    _workers: Workers
    _announce: Callable[[Result], None]

    def add(self, result: Result) -> None:
        """It may have to wait, and may end the wait of others."""
        self._settle(self._agreement.released(result))

    def close(self) -> None:
        """End the wait for tests that will never run."""
        self._settle(self._agreement.remaining())

    def _settle(self, released: Iterable[Result | Comparison]) -> None:
        for each in released:
            if isinstance(each, Comparison):
                self._workers.compare(each, self._conclude, has_seat=False)
            else:
                self._conclude(each)

    def _conclude(self, result: Result) -> None:
        self._announce(self._baseline.applied(result) if self._baseline else result)
