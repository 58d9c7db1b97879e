"""What the runner asks of a CTest suite, whose tests have other rules than a recipe's."""

from collections.abc import Sequence
from typing import Protocol

from recipe_build.run.judging.verdict import Outcome, Verdict
from recipe_build.state.manifest import Test


class CTestRules(Protocol):
    """They ask nothing of a job's use of MPI, and a test lasts as long as its output is open."""

    def prefix(self, test: Test) -> Sequence[str] | Verdict:
        """Just before it starts: the words that go before its command, or why it doesn't start."""

    def awaits_match(self, test: Test) -> bool:
        """Whether its output may change its timeout."""

    def timeout_after_match(self, test: Test, outputs: Sequence[str]) -> float | None:
        """Its new timeout, counted from now, if its output so far sets one."""

    def judge(self, test: Test, outcome: Outcome) -> Verdict: ...
