"""Save results while a run goes on, so that they outlive a runner whose machine dies."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from recipe_build.run.results import Observer, Result
from recipe_build.state.manifest import Test

_SECONDS = 10.0
_SHARE = 0.005  # Of the run's time, at most: a large history is slow to write.


class Checkpoints:
    """An observer that passes everything on to another."""

    def __init__(self, observer: Observer, save: Callable[[Sequence[Result]], None]) -> None:
        self._observer = observer
        self._save = save
        self._results: list[Result] = []
        self._due = time.monotonic() + _SECONDS

    def started(self, test: Test) -> None:
        self._observer.started(test)

    def finished(self, result: Result) -> None:
        self._results.append(result)
        if (began := time.monotonic()) >= self._due:
            self._save(self._results)
            self._due = began + max(_SECONDS, (time.monotonic() - began) / _SHARE)
        self._observer.finished(result)
