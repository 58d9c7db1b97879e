"""Bounds far above real use, so that a runaway recipe is refused quickly, with a place."""

from __future__ import annotations

from recipe_build.diagnostics import RecipeError
from recipe_build.syntax.loader import LARGEST_FILE

FILE_BYTES = LARGEST_FILE
NESTING = 100
CALL_DEPTH = 64
STEPS = 5_000_000
STRING_LENGTH = 4_000_000
LIST_LENGTH = 1_000_000
TARGETS = 100_000
TESTS = 300_000
RANKS = 1_000_000
ERRORS = 50


class LimitError(RecipeError):
    """Ends the evaluation, where other errors end only their statement."""

    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what}: the limit is {limit:,}")


class Budget:
    """Counts steps: statements, turns of loops, and the items of the values that they make."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitError("too many evaluation steps", STEPS)

    def spend_on(self, value: object) -> None:
        """Pay for making or reading a value."""
        if isinstance(value, str):
            if len(value) > 64:
                check_string_length(len(value))
                self.spend(len(value) // 64)
        elif isinstance(value, list | dict):
            check_list_length(len(value))
            self.spend(len(value) // 4)


def check_string_length(length: int) -> None:
    if length > STRING_LENGTH:
        raise LimitError("this string is too long", STRING_LENGTH)


def check_list_length(length: int) -> None:
    if length > LIST_LENGTH:
        raise LimitError("this list is too long", LIST_LENGTH)
