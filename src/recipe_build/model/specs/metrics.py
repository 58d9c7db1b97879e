"""The numbers that a test measures."""

from typing import Annotated

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import Attribute, Spec
from recipe_build.state.manifest import DEFAULT_MAX_REGRESSION

A = Attribute


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Metric(Spec):
    keyword = "metric"

    regex: Annotated[
        str, A(t.ONE_GROUP, "Its group is the number, in the last match of the lowest rank")
    ]
    file: Annotated[str | None, A(t.LINE, "A file of the working folder to read", "the output")] = (
        None
    )
    unit: Annotated[str | None, A(t.LINE, "For reports")] = None
    expect: Annotated[float | None, A(t.NUMBER, "The value that it must have")] = None
    tolerance: Annotated[float | None, A(t.NOT_NEGATIVE, "Relative tolerance of `expect`")] = None
    abs_tolerance: Annotated[float | None, A(t.NOT_NEGATIVE, "Absolute tolerance of `expect`")] = (
        None
    )
    better: Annotated[
        str | None, A(t.one_of("higher", "lower"), "It measures speed, so the test runs alone")
    ] = None
    max_regression: Annotated[
        float, A(t.NOT_NEGATIVE, "The fraction by which it may be worse than `--baseline`", "0.1")
    ] = DEFAULT_MAX_REGRESSION
