"""The test of `recipe run` or `recipe debug`, which has the terminal."""

from collections.abc import Sequence

from attrs import frozen

from recipe_build.base.files import text_or_empty
from recipe_build.run.judging.verdict import Outcome, Verdict, failed_exit, unfinished


@frozen
class Foreground:
    name: str
    wrap: Sequence[str] = ()  # What goes before each rank, or before a test that has none.
    is_attached: bool = False  # Its first process has the runner's streams, and gets Ctrl-C.
    passes_output: bool = False  # Its launcher writes to the runner's streams.
    status_file: str | None = None  # Written when a rank's debugger ends.

    def debuggers_status(self) -> int | None:
        text = text_or_empty(self.status_file).strip() if self.status_file else ""
        return int(text) if text else None


def ending_of(outcome: Outcome) -> Verdict:
    """None of a test's conditions apply. This only says how it ended."""
    if outcome.unfinished:
        return unfinished(outcome)
    return failed_exit(outcome) if outcome.exit_code else Verdict("passed")
