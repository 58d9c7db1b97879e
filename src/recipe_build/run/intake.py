"""Let tests into a run during its build, once the launcher of their MPI library is checked."""

from collections.abc import Callable, Sequence

from recipe_build.run.feed import Feed
from recipe_build.run.launching.launcher import Trial
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test

Check = Callable[[Sequence[Test], Trial], None]  # Of the launchers that these tests need.


class _TestsAreRunning(Exception):
    pass


class Intake:
    def __init__(self, feed: Feed, check: Check, trial: Trial) -> None:
        self._feed = feed
        self._check = check
        self._trial = trial
        self._waiting: list[Test] = []

    @property
    def is_open(self) -> bool:
        return self._feed.is_open or bool(self._waiting)

    def close(self) -> None:
        self._waiting = []
        if self._feed.is_open:
            self._feed.stop()

    def take(self, tests_are_running: bool) -> Sequence[Test]:
        """A check that isn't remembered from an earlier run waits until no test is running."""
        self._waiting += self._feed.arrivals()
        try:
            if self._waiting:
                self._check(self._waiting, _refuse if tests_are_running else self._trial)
        except (_TestsAreRunning, KeyboardInterrupt):  # The runner knows of the latter.
            return ()
        taken, self._waiting = self._waiting, []
        return taken


def _refuse(test: Test) -> Result:
    raise _TestsAreRunning
