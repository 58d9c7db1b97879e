"""Work out how an MPI job ended, and which of its ranks were the cause."""

import signal
from collections.abc import Sequence

from attrs import evolve

from recipe_build.run.judging import output
from recipe_build.run.judging.mpi_events import MpiUse
from recipe_build.run.judging.ranks import Exit, RankFiles
from recipe_build.run.judging.verdict import SKIP_CODE, Outcome
from recipe_build.run.results import named_ranks
from recipe_build.state.manifest import Test

# A launcher ends the other ranks like this when one fails.
_ENDED_BY_LAUNCHER = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGPIPE)
_LEFT_EARLY = "exited with code 0 before MPI_Finalize"
_ABORTED_WITH_0 = "aborted the job with code 0"


def was_cut_off(files: RankFiles) -> bool:
    """Whether some rank didn't end by itself."""
    return sum(exit.code not in _ENDED_BY_LAUNCHER for exit in files.exits()) < files.count


def is_doomed(test: Test, files: RankFiles) -> bool:
    """Whether a job that is still running has no way left to pass."""
    exits = files.exits()
    if not exits:
        return False
    if files.has_quitter() or any(exit.code not in _tolerated(test) for exit in exits):
        return True
    uses = files.mpi_uses()  # MPI_Init waits for every rank.
    absent = any(exit.code == 0 and not uses[exit.rank].started for exit in exits)
    return absent and any(use.starting for use in uses)


def outcome_of_ranks(test: Test, files: RankFiles, launcher_code: int) -> Outcome:
    outcome = _Job(test, files, launcher_code).outcome()
    return outcome if test.ranks else evolve(outcome, exit_ranks=(), failed_ranks=(), aborted=False)


def with_lone_rank(outcome: Outcome, use: MpiUse) -> Outcome:
    """For a program that started MPI without a launcher."""
    if outcome.exit_code or not use.unfinalized:
        return outcome
    how = _LEFT_EARLY if use.abort_code is None else _ABORTED_WITH_0
    return evolve(outcome, unfinished=f"rank 0 {how}")


def _tolerated(test: Test) -> tuple[int, ...]:
    """Codes that are no failure. A recipe names a signal as a shell does."""
    as_signal = 128 - test.exit_code if test.exit_code > 128 else 0
    return (0, SKIP_CODE, test.exit_code, as_signal)


class _Job:
    def __init__(self, test: Test, files: RankFiles, launcher_code: int) -> None:
        self._test = test
        self._files = files
        self._launcher_code = launcher_code
        self._uses = files.mpi_uses()
        self._fatal = [rank for rank, use in enumerate(self._uses) if use.fatal]
        self._children = files.spawned_mpi_use()
        self._exits = files.exits()
        ended = {exit.rank for exit in self._exits if exit.code not in _ENDED_BY_LAUNCHER}
        self._cut_off = [rank for rank in range(files.count) if rank not in ended]
        spawned = self._children.started or any(use.spawned for use in self._uses)
        self._base = Outcome(
            launcher_code,
            files.outputs(with_launcher=spawned),
            files.outputs(with_launcher=spawned, stdout_only=True),
            launcher_output=None if spawned else files.launcher_output,
        )

    def outcome(self) -> Outcome:
        """Blame the rank that failed by itself, not those that were ended because it did."""
        if self._was_split():
            return self._unfinished(
                f"its {self._files.count} ranks were separate jobs, since the launcher is not that "
                "of the MPI library that the program loads (MPICC and MPIEXEC choose them)"
            )
        aborts = self._aborts()
        culprits = self._culprits(aborts)
        if not culprits:
            return self._unfinalized() or self._incomplete() or self._base
        code = culprits[0].code
        alike = sorted(exit.rank for exit in culprits if exit.code == code)
        aborted = [rank for rank in alike if aborts.get(rank) == code]
        others = [exit.rank for exit in culprits if exit.code not in (code, SKIP_CODE)]
        passed = [exit.rank for exit in self._exits if exit.code == 0]
        outcome = evolve(
            self._base,
            exit_code=code,
            exit_ranks=aborted or alike,
            failed_ranks=(aborted or alike) + others,
            aborted=bool(aborted),
            outputs_of_passing_ranks=self._files.outputs(passed),
        )
        if code == 0:
            return evolve(outcome, unfinished=f"{named_ranks(alike)} {_ABORTED_WITH_0}")
        if aborted or code not in _tolerated(self._test) or not self._files.watched:
            return outcome
        return self._hidden_by(outcome) or outcome

    def _was_split(self) -> bool:
        count = self._files.count
        return any(use.stranger or (use.world_size or count) < count for use in self._uses)

    def _aborts(self) -> dict[int, int]:
        """The code of each rank that aborted. It may be killed before it can exit with that."""
        codes = {n: use.abort_code for n, use in enumerate(self._uses)}
        aborts = {rank: code for rank, code in codes.items() if code is not None}
        ended_well = not (self._launcher_code or self._cut_off)
        unseen = not any(use.started for use in self._uses)
        if aborts or (ended_well and not unseen):
            return aborts
        # The library's own word must do, as under CTest or if a script has replaced LD_PRELOAD.
        said = self._files.abort_code() or self._launcher_code
        own = {exit.rank: exit.code for exit in self._exits if exit.code > 0}
        ranks = [] if ended_well and said else self._files.aborted()
        return {rank: own.get(rank, said) for rank in ranks}

    def _culprits(self, aborts: dict[int, int]) -> list[Exit]:
        """The ranks that didn't end well, the most to blame first."""
        codes = {exit.rank: exit.code for exit in self._exits if exit.code}
        crashed = {rank for rank, code in codes.items() if code < 0 and rank not in self._cut_off}
        codes |= {rank: code for rank, code in aborts.items() if rank not in crashed}
        bereft = self._files.lost_a_peer() if codes else set()
        failed = [Exit(*pair) for pair in codes.items() if pair[0] not in bereft]
        if not (failed or self._unfinalized()):  # No other rank is left to blame.
            failed = [Exit(*pair) for pair in codes.items()]
        own = [exit for exit in failed if exit.code not in _ENDED_BY_LAUNCHER]
        # What a test may exit with must not hide another rank's real failure, or its skip.
        mildness = dict.fromkeys(filter(None, _tolerated(self._test)), 2) | {SKIP_CODE: 1}
        own.sort(key=lambda exit: (mildness.get(exit.code, 0), exit.code >= 0))
        return own or ([] if self._fatal or self._unfinalized() else failed[:1])

    def _hidden_by(self, outcome: Outcome) -> Outcome | None:
        """What else is wrong with a job that gave the code of a skip, or the expected one."""
        if fault := self._unfinalized():
            return fault
        if not self._files.has_quitter():
            return self._incomplete()
        cut_off = {*self._cut_off, *self._files.lost_a_peer()}
        if outcome.exit_code == SKIP_CODE != self._test.exit_code and cut_off:
            who, rest = named_ranks(outcome.exit_ranks), named_ranks(cut_off)
            reason = f"{who} exited with code {SKIP_CODE} before MPI_Finalize, cutting off {rest}"
            return self._unfinished(reason, outcome.exit_ranks, SKIP_CODE)
        return None

    def _unfinalized(self) -> Outcome | None:
        ranks = sorted(e.rank for e in self._exits if not e.code and self._uses[e.rank].unfinalized)
        reason = f"{named_ranks(ranks)} {_LEFT_EARLY}"
        return self._unfinished(reason, ranks, 0) if ranks else None

    def _incomplete(self) -> Outcome | None:
        code = self._launcher_code
        if fatal := self._fatal:
            return self._unfinished(f"{named_ranks(fatal)} had a fatal error inside MPI", fatal)
        finished = sorted(exit.rank for exit in self._exits if exit.rank not in self._cut_off)
        if finished and self._cut_off:
            reason = f"{named_ranks(finished)} exited, and the job ended without the rest"
            return self._unfinished(reason, finished)
        if self._children.abort_code is not None:
            reason = f"a spawned process aborted the job with code {self._children.abort_code}"
            return self._unfinished(reason)
        if self._children.exit_code:
            return self._unfinished(
                f"a spawned process exited with code {self._children.exit_code}"
            )
        if code and self._children.started:
            return self._unfinished(f"a spawned process failed: the launcher gave code {code}")
        if code:  # Never to be taken for a code that the test was meant to give.
            said = output.first_line(self._files.launcher_output)
            return self._unfinished(
                f"the launcher failed with code {code}" + f": {said}" * bool(said)
            )
        if self._cut_off:
            reason = (
                f"the launcher reported success, but {named_ranks(self._cut_off)} never finished"
            )
            return self._unfinished(reason, self._cut_off)
        if self._children.unfinalized:
            return self._unfinished("a spawned process exited before MPI_Finalize")
        return None

    def _unfinished(
        self, reason: str, ranks: Sequence[int] = (), code: int | None = None
    ) -> Outcome:
        code = self._launcher_code if code is None else code
        return evolve(self._base, exit_code=code, unfinished=reason, failed_ranks=ranks)
