"""What all the attempts of a run share."""

from collections.abc import Callable, Mapping, Sequence

from attrs import Factory, frozen

from recipe_build.run.ctest_rules import CTestRules
from recipe_build.run.executing.monitor import Monitor
from recipe_build.run.executing.processes import Supervisor
from recipe_build.run.judging.verdict import Judge
from recipe_build.run.launching.launcher import Launcher
from recipe_build.run.variation import Variation
from recipe_build.state.manifest import Manifest


@frozen
class RunContext:
    manifest: Manifest
    launcher: Launcher
    supervisor: Supervisor
    judge: Judge
    folder: str  # Holds logs/, work/ and ranks/.
    inherited: Mapping[str, str]
    monitor: Monitor | None
    ctest: CTestRules | None
    wrap: Sequence[str] = ()
    update: bool = False  # Whether a test that differs from a reference is to replace it.
    variation: Variation = Factory(Variation)
    stack_hooks: Callable[[], str | None] = lambda: None  # Built when a test first needs them.
    scratch_in_use: set[str] = Factory(set)  # The shared folders that this round has emptied.
