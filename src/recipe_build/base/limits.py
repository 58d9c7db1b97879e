"""Bounds far above real use, so that a runaway recipe is refused quickly, with a place."""

from recipe_build.base.diagnostics import RecipeError

FILE_BYTES = 4_000_000
RESULT_BYTES = 500_000_000
OUTPUT_BYTES = 100_000_000
NESTING = 100
CHAIN = 10_000
CALL_DEPTH = 64
STEPS = 5_000_000
GRAPH_STEPS = 10_000_000
STRING_LENGTH = 4_000_000
LIST_LENGTH = 1_000_000
NAME_LENGTH = 1_000
REGEX_LENGTH = 100_000
REGEX_SECONDS = 2
PROBE_SECONDS = 60  # Unless a probe has a `timeout`.
TARGETS = 100_000
TESTS = 300_000
PRESETS = 256  # In one command.
RANKS = 1_000_000
ERRORS = 50
REPEATED_ERRORS = 1_000
WARNINGS = 500

SHORT_TEXT = 64  # Characters. Longer text costs a step for each so many.


class LimitError(RecipeError):
    """Ends the evaluation, where other errors end only their statement."""

    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what}: the limit is {limit:,}")


def too_deep() -> LimitError:
    return LimitError("this is nested too deeply", NESTING)


class Budget:
    """Counts steps: statements, turns of loops, and the items of the values that they make."""

    __slots__ = ("_excess", "has_long_text", "left")

    def __init__(self, steps: int, excess: str) -> None:
        self.left = steps
        self.has_long_text = False  # Until then, a value's length tells its size well enough.
        self._excess = (excess, steps)

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitError(*self._excess)

    def spend_on(self, value: object) -> None:
        """Pay for making or reading a value."""
        if isinstance(value, str):
            if len(value) > SHORT_TEXT:
                self.spend_on_text(len(value))
        elif isinstance(value, list | dict):
            check_list_length(len(value))
            self.spend(len(value) // 4)

    def spend_on_text(self, length: int) -> None:
        self.has_long_text = True
        check_string_length(length)
        self.spend(length // SHORT_TEXT)

    def spend_on_axes(self, axes: dict[str, str]) -> None:
        """Each declaration's are written out."""
        self.spend(sum(map(len, axes.values())) // SHORT_TEXT)

    def spend_on_all(self, value: object, depth: int = 0) -> None:
        """Pay for a value as if written out: what it holds twice, it holds at no cost."""
        if depth > NESTING:
            raise too_deep()
        if not isinstance(value, list | tuple | dict):
            # Each built file in a string is looked up on its own.
            self.spend(len(str(value)) // SHORT_TEXT + 2 * len(getattr(value, "parts", ())))
            return
        self.spend(len(value) // 4 + 2 * bool(depth))
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            if type(item) is not int and (type(item) is not str or len(item) > SHORT_TEXT):
                self.spend_on_all(item, depth + 1)


def cost_of_text(start: int, end: int) -> int:
    """The steps that running this stretch of a recipe costs, whatever it computes."""
    return (end - start) // 32


def check_string_length(length: int) -> None:
    if length > STRING_LENGTH:
        raise LimitError("this string is too long", STRING_LENGTH)


def check_list_length(length: int) -> None:
    if length > LIST_LENGTH:
        raise LimitError("this list is too long", LIST_LENGTH)
