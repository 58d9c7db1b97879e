"""A comparison that is yet to be made, in this process or another."""

from collections.abc import Callable, Sequence

from attrs import frozen

from recipe_build.run.results import Result


@frozen
class Comparison:
    result: Result  # As it stands without the comparison.
    make: Callable[[Result], Result]  # It must survive pickling.
    paths: Sequence[str]  # The files that it reads.
