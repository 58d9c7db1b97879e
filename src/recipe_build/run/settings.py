"""What the command line and earlier runs tell a run."""

from collections.abc import Callable, Collection, Mapping, Sequence

from attrs import Factory, frozen

from recipe_build.run.comparing.baseline import Baseline
from recipe_build.run.ctest_rules import CTestRules
from recipe_build.run.feed import Feed
from recipe_build.run.judging import verdict
from recipe_build.run.results import Result
from recipe_build.run.variation import Variation
from recipe_build.state.manifest import Test


@frozen
class Settings:
    folder: str  # For logs and working folders. No other run may be using it.
    cores: int | None = None
    timeout: float | None = None  # These two replace each test's own.
    retries: int | None = None
    repeat: int = 1
    fail_fast: bool = False
    no_skips: bool = False
    wrap: Sequence[str] = ()
    update: bool = False
    baseline: Baseline | None = None
    judge: verdict.Judge = verdict.judge
    ctest: CTestRules | None = None
    rerun: Callable[[Test, Test | None], str] | None = None  # Given a test, and its partner.
    debug: Callable[[Result], str] | None = None
    variation: Variation = Factory(Variation)
    seconds: Mapping[str, float] = Factory(dict)  # How long tests took before.
    first: Collection[str] = ()  # Tests that failed last time.
    unbuilt: Collection[str] = ()  # Tests whose build failed. A `feed` adds each before it arrives.
    feed: Feed | None = None  # The build, if it isn't over yet.
    at_once: int | None = None  # The most tests that may be running.
    tests_per_gpu: int = 1  # Of those that ask for whole ones.
