"""A build that goes on during a run, as the runner sees it."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from recipe_build.run.packing.pool import Pool
from recipe_build.state.manifest import Test

POLL_SECONDS = 0.05


class Feed(Protocol):
    """It borrows cores from the tests' pool, and hands over each test once that is built."""

    @property
    def is_open(self) -> bool:
        """Whether more tests may arrive."""

    @property
    def descriptors(self) -> Sequence[int]:
        """`collect` is due when one of them can be read, and after `POLL_SECONDS`."""

    def begin(self, pool: Pool, can_run: Callable[[Test], bool]) -> None: ...

    def collect(self) -> None:
        """Learn how far the build is, and give back the cores that it has done with."""

    def arrivals(self) -> Sequence[Test]:
        """Tests that are new, each with or after all that it waits for. Some may be `unbuilt`."""

    def borrow(self, kept_waiting: Collection[tuple[str, int]]) -> None:
        """Take idle cores, or leave them to these tests, which come with their costs."""

    def stop(self) -> None: ...

    def selected(self) -> Sequence[Test]:
        """In the end: the tests that have arrived, and those that a `stop` has kept out."""
