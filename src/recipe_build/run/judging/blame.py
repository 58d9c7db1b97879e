"""Work out how an MPI job ended, and which of its ranks were the cause."""

import signal

from attrs import evolve

from recipe_build.run.judging import output
from recipe_build.run.judging.ranks import RankFiles
from recipe_build.run.judging.verdict import SKIP_CODE, Outcome
from recipe_build.run.results import named_ranks
from recipe_build.state.manifest import Test

# A launcher ends the other ranks like this when one fails.
_ENDED_BY_LAUNCHER = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, -signal.SIGPIPE)


def was_cut_off(files: RankFiles) -> bool:
    """Whether some rank didn't end by itself."""
    return sum(exit.code not in _ENDED_BY_LAUNCHER for exit in files.exits()) < files.count


def outcome_of_ranks(test: Test, files: RankFiles, launcher_code: int) -> Outcome:
    outcome = _with_blame(test, files, launcher_code)
    return outcome if test.ranks else evolve(outcome, exit_ranks=(), failed_ranks=(), aborted=False)


def _with_blame(test: Test, files: RankFiles, launcher_code: int) -> Outcome:
    """Blame the rank that failed by itself, not those that were ended because it did."""
    outcome = Outcome(launcher_code, files.outputs(), files.outputs(stdout_only=True))
    outcome = evolve(outcome, launcher_output=files.launcher_output)
    exits = files.exits()
    failed = [exit for exit in exits if exit.code]
    cut_off = files.cut_off() if failed else set()
    if all(exit.rank in cut_off for exit in failed):
        cut_off = set()  # No other rank is left to blame.
    failed = [exit for exit in failed if exit.rank not in cut_off]
    own = [exit for exit in failed if exit.code not in _ENDED_BY_LAUNCHER]
    # What a test may exit with must not hide another rank's real failure.
    own.sort(key=lambda exit: (exit.code in (test.exit_code, SKIP_CODE), exit.code > 0))
    aborted = [rank for rank in files.aborted() if rank not in cut_off] if launcher_code else []
    if aborted and (not own or (own[0].code > 0 and own[0].rank in aborted)):
        code = own[0].code if own else files.abort_code() or launcher_code
        return evolve(
            outcome, exit_code=code, exit_ranks=aborted, failed_ranks=aborted, aborted=True
        )
    if culprits := own or failed[:1]:
        code = culprits[0].code
        alike = sorted(exit.rank for exit in culprits if exit.code == code)
        others = [exit.rank for exit in culprits if exit.code not in (code, SKIP_CODE)]
        return evolve(outcome, exit_code=code, exit_ranks=alike, failed_ranks=alike + others)
    finished = sorted(exit.rank for exit in exits)
    missing = sorted(set(range(files.count)).difference(finished))
    if finished and missing:
        reason = f"{named_ranks(finished)} exited with code 0, and the job ended without the rest"
        return evolve(outcome, unfinished=reason, failed_ranks=finished)
    if launcher_code:  # Never to be taken for a code that the test was meant to give.
        said = output.first_line(files.launcher_output)
        reason = f"the launcher failed with code {launcher_code}" + f": {said}" * bool(said)
        return evolve(outcome, unfinished=reason)
    if missing:
        reason = f"the launcher reported success, but {named_ranks(missing)} never finished"
        return evolve(outcome, unfinished=reason, failed_ranks=missing)
    return outcome
