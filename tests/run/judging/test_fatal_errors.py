"""A launcher's kill comes after a fatal error inside MPI, and must not be taken for the cause."""

import pytest

from recipe_build.run.judging.blame import outcome_of_ranks
from recipe_build.run.judging.ranks import RankFiles
from recipe_build.state import manifest


@pytest.mark.parametrize("seen_killed", [[], [0], [1], [0, 1]])
def test_the_rank_is_named_whichever_monitors_lived_to_note_the_kill(tmp_path, seen_killed):
    test = manifest.Test("t", ["t"], ranks=2, ppn=1)
    (tmp_path / "0.mpi").write_text("init 100 10\nsize 100 2\n")
    (tmp_path / "1.mpi").write_text("init 101 11\nsize 101 2\nfatal 101 0\n")
    for rank in seen_killed:
        (tmp_path / f"{rank}.exit").write_text("-9")
    outcome = outcome_of_ranks(test, RankFiles(str(tmp_path), test, watched=True), 137)
    assert outcome.unfinished == "rank 1 had a fatal error inside MPI"
    assert outcome.failed_ranks == [1]
