"""What a rank is doing with MPI, from its monitor's answer. monitor/rank_state.h has the source."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attrs import frozen

ANY = -1  # For a peer or a tag.
WORLD = 1  # The id of MPI_COMM_WORLD.
_RECENT = 8


class Operation(NamedTuple):
    action: str  # send, receive or join
    group: int
    peer: int  # A rank of the world.
    tag: int  # For `join`, the number of the collective within its group.
    is_awaited: bool


class Group(NamedTuple):
    """A communicator."""

    collectives: int  # How many the rank has joined.
    recent: Sequence[int]
    members: Sequence[int]

    def kind_of(self, number: int) -> int | None:
        """A hash of the name of a collective that was joined, unless that is long ago."""
        return self.recent[number % _RECENT] if self.collectives - number < _RECENT else None


@frozen
class RankState:
    call: str  # Empty outside MPI.
    moves: int  # Grows with every call that is not a poll in vain.
    quick_polls: int  # Those that followed the last at once.
    slow_polls: int
    operations: Sequence[Operation]  # All that it has under way.
    groups: Mapping[int, Group]
    scheduling: str  # Of the thread that started MPI, as `ps` has it.
    cpu_seconds: float  # Of that thread.
    others_cpu_seconds: float  # Of the other threads.
    has_threads: bool = False  # Those may call MPI too.
    incomplete: bool = False  # `operations` may lack some.
    finalizing: bool = False
    polls: bool = False  # It may have left `call`, which found nothing.
    awaits_any: bool = False  # One of the awaited operations will do.
    awaits_unknown: bool = False

    @property
    def awaited(self) -> list[Operation]:
        return [each for each in self.operations if each.is_awaited]


def read_state(answer: str) -> RankState | None:
    """None for a rank that has not started MPI, or that the hooks didn't reach."""
    rows = [line.split() for line in answer.splitlines()]
    single = {label: words for label, *words in rows}
    if "counts" not in single:
        return None
    operations, groups = [], {}
    for label, *words in rows:
        if label == "operation":
            group, peer, tag, is_awaited = map(int, words[1:])
            operations.append(Operation(words[0], group, peer, tag, bool(is_awaited)))
        elif label == "group":
            name, collectives, *rest = map(int, words)
            groups[name] = Group(collectives, rest[:_RECENT], rest[_RECENT:])
    moves, quick_polls, slow_polls = map(int, single["counts"])
    whole, own = (int(single[label][1]) / 100 for label in ("process", "thread"))
    return RankState(
        "".join(single["call"]).removesuffix("_c"),
        moves,
        quick_polls,
        slow_polls,
        operations,
        groups,
        single["thread"][0],
        own,
        whole - own,
        **dict.fromkeys(single["flags"], True),
    )
