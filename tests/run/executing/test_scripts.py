"""`launch = false`: a test whose script starts the ranks."""

from run.harness import MpiSuite, log_of
from run.scripted_jobs import check_scripts, scripted

from support import mpi_program, tool


def test_its_jobs_are_judged_like_any_other_and_end_with_it(mpi):
    until_up = "until [ -e waiting-1 ]; do sleep 0.1; done"
    hangs = 'mpiexec -n 2 "$ACTOR" hang 1'
    ranks_end = "for p in $(sed -n 's/^pid //p' out); do while kill -0 $p; do sleep 0.1; done; done"
    others = [
        scripted(mpi, "leaves_it", f"{hangs} & {until_up}"),
        scripted(mpi, "kills_it", f"{hangs} >out & {until_up}; kill -9 $!; {ranks_end}"),
    ]
    results = check_scripts(mpi, others=others)
    assert (results["faithful"]["nodes"], results["well"]["ranks"]) == ("simulated", 2)
    assert (results["leaves_it"]["status"], results["kills_it"]["status"]) == ("passed", "passed")
    assert mpi.leftovers() == []


def test_a_hang_shows_its_ranks(tmp_path, temporary, programs):
    suite = MpiSuite(tmp_path / "suite", temporary).use("mpich", programs)
    suite.declare(scripted(suite, "hangs", 'mpiexec -n 2 "$ACTOR" receive all', timeout=600))
    result = suite.results("--mpi-strict", status=1)["hangs"]
    assert result["status"] == "timeout"
    assert result["stacks"][0].startswith("ranks 0, 1 in MPI_Recv at actor.c")
    assert "hello from 1" in log_of(result)
    assert suite.leftovers() == []


def test_it_is_booked_for_its_ranks_and_only_they_are_wrapped(tmp_path, temporary, programs):
    suite = MpiSuite(tmp_path / "suite", temporary).use("mpich", programs)
    script = 'mkdir "$SUITE/busy" && [ -z "$WRAPPED" ] && mpiexec printenv WRAPPED'
    suite.declare(*(scripted(suite, n, f'{script} && rmdir "$SUITE/busy"') for n in "abc"))
    results = suite.results("-j", 3, "--wrap", "env WRAPPED=yes")
    assert [log_of(result) for result in results.values()] == ["yes\nyes\n"] * 3


def test_a_launcher_that_it_finds_by_itself_hides_no_failure(tmp_path, temporary, programs):
    suite = MpiSuite(tmp_path / "suite", temporary).use("openmpi", programs)
    other = tool(mpi_program("mpiexec", "mpich"))
    in_a_file = suite.write("own.sh", f'{suite.launcher} -n 2 "$ACTOR" "$@" | cat')
    suite.declare(
        scripted(suite, "named", f'{suite.launcher} -n 2 "$ACTOR" leave 1 0 | cat'),
        scripted(suite, "well", 'sh "$SUITE/own.sh" fine', pass_regex=["hello from 1"]),
        scripted(suite, "aborts", f'sh "$SUITE/{in_a_file.name}" abort 1 0'),
        scripted(suite, "split", f'{other} -launcher fork -localhost 127.0.0.1 -n 2 "$ACTOR"'),
        scripted(suite, "asks", "mpiexec --version", pass_regex=["Open ?(RTE|MPI)"]),
    )
    assert {name: result["reason"] for name, result in suite.results(status=1).items()} == {
        "named": "rank 1 exited with code 0 before MPI_Finalize",
        "well": None,
        "aborts": "a process that its script started aborted with code 0",
        "split": "its script ran 2 ranks as separate jobs; use the `mpiexec` on its PATH",
        "asks": None,
    }
