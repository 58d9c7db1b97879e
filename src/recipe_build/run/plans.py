"""What each test of a run needs of the pool, or why it won't be run."""

from recipe_build.run.launching import gpu_sharing
from recipe_build.run.launching.launcher import Launcher, NoLauncher
from recipe_build.run.packing.pool import Demand, Pool
from recipe_build.run.packing.threads import with_pinning
from recipe_build.run.results import Result
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import Test


class Plans:
    def __init__(self, launcher: Launcher, pool: Pool, settings: Settings) -> None:
        self._launcher = launcher
        self._pool = pool
        self._settings = settings
        self._skipped: dict[str, str] = {}  # For what only a trial could show.
        self._known: dict[str, Demand | Result] = {}

    def of(self, test: Test) -> Demand | Result:
        """What a test needs, or its result if it can't be run."""
        if test.name not in self._known:
            self._known[test.name] = self._plan(test)
        return self._known[test.name]

    def forget(self) -> None:
        self._known.clear()

    def skip(self, test: Test, reason: str) -> None:
        self._skipped[test.name] = reason
        del self._known[test.name]

    def _plan(self, test: Test) -> Demand | Result:
        if test.broken:
            return Result(test, "not_run", test.disabled, unbuilt=True)
        if reason := test.disabled or self._skipped.get(test.name):
            return Result(test, "skipped", reason)
        if test.name in self._settings.unbuilt:
            return Result(test, "not_run", "not built", unbuilt=True)
        demand = self._launcher.demand(test)
        fitted = demand if isinstance(demand, str) else self._pool.fit(with_pinning(demand, test))
        if isinstance(fitted, str):
            return Result(test, "skipped", str(fitted), no_launcher=isinstance(fitted, NoLauncher))
        return gpu_sharing.shared(fitted, self._settings.tests_per_gpu)
