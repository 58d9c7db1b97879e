"""Who waits for whom, from what each rank has under way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.run.diagnosing.rank_states import ANY, WORLD, Operation, RankState
from recipe_build.run.results import named_ranks

_FINALIZE = "MPI_Finalize"


class Need(NamedTuple):
    """One thing that a call waits for."""

    text: str  # As in "rank 1 to send (tag 7)".
    is_met: bool  # The others have done their part, so it is done or under way.


class Waits:
    def __init__(self, states: Mapping[int, RankState]) -> None:
        """A rank that has ended, or that nothing is known of, has no state."""
        self._states = states
        self._needs = {rank: self._needs_of(rank) for rank in states}

    def lines(self) -> list[str]:
        alike: dict[tuple[bool, str], list[int]] = {}
        for rank, needs in sorted(self._needs.items()):
            texts = list(dict.fromkeys(need.text for need in needs if not need.is_met))
            # Of several requests, some may have been completed by a rank that has since gone on.
            is_sure = len(texts) == 1 and not self._states[rank].awaits_unknown
            for text in texts:
                alike.setdefault((is_sure, text), []).append(rank)
        return [
            f"{named_ranks(ranks)} {_verb(ranks, is_sure)} for {text}"
            for (is_sure, text), ranks in alike.items()
        ]

    def all_wait(self) -> bool:
        """Whether each is in a call that nothing which is known to be under way will end."""
        calls = {_call_of(state) for state in self._states.values()}
        if len(calls) == 1 and all(state.awaits_unknown for state in self._states.values()):
            return False  # As in a fence with much data.
        return all(map(self._waits, self._states))

    def is_deadlock(self) -> bool:
        """Whether, beyond that, all is known and nothing at all is under way."""
        doubts = (
            state.has_threads or state.incomplete or state.awaits_unknown or state.polls
            for state in self._states.values()
        )
        met = (need.is_met for needs in self._needs.values() for need in needs)
        return self.all_wait() and not any(doubts) and not any(met)

    def _waits(self, rank: int) -> bool:
        state, unmet = self._states[rank], [not need.is_met for need in self._needs[rank]]
        if not unmet:
            return bool(state.call) and state.awaits_unknown
        return all(unmet) if state.awaits_any else any(unmet) or state.awaits_unknown

    def _needs_of(self, rank: int) -> list[Need]:
        state = self._states[rank]
        if _call_of(state) == _FINALIZE and WORLD in state.groups:
            # One that has ended has left MPI_Finalize, or else has doomed the job.
            absent = [other for other, its in self._states.items() if not its.finalizing]
            return [Need(f"{named_ranks(absent)} to join {_FINALIZE}", not absent)]
        awaited = [each for each in state.awaited if each.group in state.groups]
        return [self._need(rank, each) for each in awaited] if state.call else []

    def _need(self, rank: int, operation: Operation) -> Need:
        state = self._states[rank]
        members = state.groups[operation.group].members
        if operation.action == "join":
            absent = [other for other in members if not self._has_joined(other, state, operation)]
            is_started = state.call.startswith(("MPI_Wait", "MPI_Test", "MPI_Request"))
            what = "a non-blocking collective" if is_started else state.call
            return Need(f"{named_ranks(absent)} to join {what}", not absent)
        peers = members if operation.peer == ANY else [operation.peer]
        is_met = any(
            _fit(operation, rank, theirs)
            for peer in peers
            if peer in self._states
            for theirs in self._states[peer].operations
        )
        who = "any rank" if operation.peer == ANY else named_ranks(peers)
        verb = "receive" if operation.action == "send" else "send"
        tag = "any tag" if operation.tag == ANY else f"tag {operation.tag}"
        return Need(f"{who} to {verb} ({tag})", is_met)

    def _has_joined(self, other: int, state: RankState, collective: Operation) -> bool:
        theirs = self._states[other].groups.get(collective.group) if other in self._states else None
        if theirs is None or theirs.collectives < collective.tag:
            return False
        kinds = {each.kind_of(collective.tag) for each in (theirs, state.groups[collective.group])}
        return None in kinds or len(kinds) == 1


def _call_of(state: RankState) -> str:
    """MPI_Finalize may run the program's callbacks, which make calls of their own."""
    return _FINALIZE if state.finalizing and (state.polls or not state.call) else state.call


def _fit(mine: Operation, rank: int, theirs: Operation) -> bool:
    """Whether they are the two ends of one message."""
    return (
        {mine.action, theirs.action} == {"send", "receive"}
        and mine.group == theirs.group
        and theirs.peer in (rank, ANY)
        and (mine.tag == theirs.tag or ANY in (mine.tag, theirs.tag))
    )


def _verb(ranks: Sequence[int], is_sure: bool) -> str:
    return "may be waiting" if not is_sure else "wait" if ranks[1:] else "waits"
