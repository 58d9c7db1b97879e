"""Which axes a grid has down and across, and the reader's own choice of them: `--grid`."""

from collections.abc import Iterable
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.report.text import in_words, one_line
from recipe_build.state.manifest import Test

# Any test can be placed by these, unless it has an axis of the same name.
PRESET = "preset"
TEST = "test"


class Layout(NamedTuple):
    rows: tuple[str, ...]  # The outermost first.
    columns: tuple[str, ...]

    @property
    def axes(self) -> tuple[str, ...]:
        return self.rows + self.columns


def value_of(test: Test, axis: str) -> str | None:
    if axis in test.axes:
        return test.axes[axis]
    if axis == TEST and not test.whole_preset:
        return test.own_name
    return test.preset if axis == PRESET else None


def check_axes(layout: Layout | None, tests: Iterable[Test]) -> None:
    """Refuse a choice of axes that would give an empty grid."""
    real = [test for test in tests if not test.whole_preset]
    if layout is None or not real:
        return
    known = dict.fromkeys(axis for test in real for axis in test.axes)
    known |= dict.fromkeys([PRESET, TEST] if any(test.preset for test in real) else [TEST])
    for axis in layout.axes:
        if axis not in known:
            advice = one_line(f"there {'are' if len(known) > 1 else 'is'} {in_words(list(known))}")
            raise unknown_name(f"--grid: no test has the axis `{axis}`", axis, known, None, advice)
    if not any(all(value_of(test, axis) is not None for axis in layout.axes) for test in real):
        raise RecipeError(f"--grid: no test has the axes {in_words(layout.axes)} together")
