"""Tell that a job's ranks have stopped making progress.

A rank that waits may spin, so CPU time doesn't show it. Each must be inside a call of MPI that the
others aren't answering, and stay in it. One that computes, sleeps or does I/O is working.
"""

from collections.abc import Mapping

from attrs import frozen

from recipe_build.run.diagnosing.questions import Questions
from recipe_build.run.diagnosing.rank_states import RankState, read_state
from recipe_build.run.diagnosing.waits import Waits

_QUESTION_SECONDS = 0.9  # Between two, and before the first.
_QUICK_TO_SLOW_POLLS = 200  # A loop that polls and does nothing else is still interrupted at times.
_BUSY = 0.02  # The share of a core above which other threads are at work.


@frozen
class Stall:
    seconds: float
    waits: Waits


class StallWatch:
    def __init__(self, questions: Questions, now: float) -> None:
        self._questions = questions
        self._asked_at = now
        self._awaits_answers = False
        self._since = now
        self._first: Mapping[int, RankState] = {}  # As they were when they last moved.

    def look(self, now: float) -> Stall | None:
        """To be called about twice a second."""
        stall = None
        if self._awaits_answers:
            running = self._questions.running()
            answers = self._questions.answers(running)
            if len(answers) < len(running):
                return None
            self._awaits_answers = False
            states = {n: state for n, text in answers.items() if (state := read_state(text))}
            stall = self._compare(states if len(states) == len(running) else {}, now)
        if self._first or now - self._asked_at >= _QUESTION_SECONDS:
            self._questions.ask("state")
            self._asked_at, self._awaits_answers = now, True
        return stall

    def _compare(self, states: Mapping[int, RankState], now: float) -> Stall | None:
        first, seconds = self._first, self._asked_at - self._since
        same = first.keys() == states.keys()
        if not (same and all(_stays(first[n], states[n], seconds) for n in first)):
            self._first, self._since = {}, now
        if not states or not (waits := Waits(states)).all_wait():
            self._first = {}
            return None
        if not self._first:
            self._first, self._since = states, now
            return None
        had_their_turn = all(
            state.scheduling == "S" or state.cpu_seconds > first[rank].cpu_seconds
            for rank, state in states.items()
        )
        return Stall(seconds, waits) if had_their_turn else None


def _stays(before: RankState, after: RankState, seconds: float) -> bool:
    if after.moves != before.moves or after.scheduling not in "RS":  # Stopped, or on a disk.
        return False
    others = after.others_cpu_seconds - before.others_cpu_seconds
    if after.has_threads and others > _BUSY * max(seconds, 2):
        return False
    quick, slow = after.quick_polls - before.quick_polls, after.slow_polls - before.slow_polls
    return not after.polls or quick > _QUICK_TO_SLOW_POLLS * slow
