"""The early verdict after a failed assertion, `--mpi-strict`, and who waits for whom."""

import json

import pytest

from recipe_build.run.diagnosing.printed_cases import printed_failures

ONE_MPI = pytest.mark.parametrize("faults", ["mpich"], indirect=True)


def test_an_assertion_that_leaves_the_others_waiting_comes_first(faults):
    saved = faults.run("test", "--json", "-j5", "--filter=halo", "--filter=polls", status=1).stdout
    halo, polls = json.loads(saved)["tests"]
    assert (halo["status"], halo["failed_ranks"]) == ("failed", [1])
    assert polls["waits"][0] == "rank 0 waits for rank 1 to send (tag 9)"
    output = faults.run("report", faults.write("saved.json", saved), status=1).stdout
    assertion = faults.place("cases.cpp", "the assertion")
    in_order = [
        "Halo.Corners failed on rank 1, and the job then hung",
        assertion,
        "Which is: 3",
        f"ranks 0, 2 in MPI_Allreduce at {faults.place('cases.cpp', 'the others')}",
        "ranks 0, 2 wait for rank 1 to join MPI_Allreduce",
        f"at:    src/{assertion}: Halo.Corners failed on rank 1",
        "debug: recipe debug halo --rank 1",
    ]
    positions = [output.index(text) for text in in_order]
    assert positions == sorted(positions)
    assert faults.leftovers() == []


@pytest.mark.parametrize("faults", ["openmpi"], indirect=True)
def test_a_slow_test_with_a_failed_case_runs_to_its_end(faults):
    result = faults.result("slow")
    assert result["reason"] == "Slow.FailsFirst failed on rank 1"
    assert [case["status"] for case in result["cases"]] == ["failed", "passed", "passed"]


def test_strict_shows_what_works_by_luck_and_passes_the_rest(faults):
    selection = ["-j20", "--filter=lucky", "--filter=correct"]
    assert {r["status"] for r in faults.results(*selection).values()} == {"passed"}
    results = faults.results(*selection, "--changed", "--mpi-strict", status=1)
    assert results.pop("correct")["status"] == results.pop("fortran_correct")["status"] == "passed"
    assert {result["status"] for result in results.values()} == {"timeout"}
    for name, file, tag in [("lucky_sends", "faults.c", 7), ("fortran_lucky", "lucky.f90", 5)]:
        assert results[name]["stacks"] == [
            f"ranks 0, 1 in MPI_Send at {faults.place(file, 'the send')}"
        ]
        assert results[name]["waits"] == [
            f"rank 0 waits for rank 1 to receive (tag {tag})",
            f"rank 1 waits for rank 0 to receive (tag {tag})",
        ]
    assert results["lucky_broadcast"]["waits"] == [
        "rank 0 waits for rank 2 to send (tag 3)",
        "ranks 1, 2 wait for rank 0 to join MPI_Bcast",
    ]
    assert "rank 1 waits for rank 0 to join a non-blocking" in results["lucky_start"]["waits"][1]
    assert results["lucky_requests"]["waits"] == [
        "rank 0 waits for rank 2 to receive (tag 2)",
        "ranks 1, 2 wait for rank 0 to join MPI_Barrier",
    ]
    assert "--mpi-strict" in results["lucky_sends"]["rerun"]
    assert results["lucky_sends"]["debug"] == "recipe debug lucky_sends --mpi-strict"


@ONE_MPI
def test_a_job_that_strict_cannot_reach_is_no_pass(faults):
    result = faults.result("lucky_sends", "--mpi-strict", "--wrap=env -u LD_PRELOAD", status=4)
    assert result["status"] == "skipped" and "can't reach" in result["reason"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (
            f"{'-' * 79}\nsums\n  of two\n{'-' * 79}\n../a.cpp:3\n{'.' * 79}\n\n"
            "../a.cpp:5: FAILED:\n  REQUIRE( rank == 0 )\nwith expansion:\n  1 == 0\n\n",
            "sums",
        ),
        (
            f"{'=' * 79}\n../a.cpp:3:\nTEST CASE:  sums up\n\n"
            "../a.cpp:5: FATAL ERROR: REQUIRE( rank == 0 ) is NOT correct!\n  values: 1 == 0\n",
            "sums up",
        ),
    ],
    ids=["catch2", "doctest"],
)
def test_the_other_frameworks_assertions_are_read(project, text, name):
    outputs = {0: str(project.write("0", "a.c:1: ERROR: none\n")), 1: str(project.write("1", text))}
    (case,) = printed_failures(outputs)
    assert (case.name, case.failed_ranks) == (name, [1])
    assert case.message.startswith("../a.cpp:5\n") and "1 == 0" in case.message


@ONE_MPI
def test_the_jobs_of_a_script_are_examined_too(faults):
    hang = faults.result("scripted", "--mpi-strict", "--", "lucky_sends")
    assert hang["stacks"] == [f"ranks 0, 1 in MPI_Send at {faults.place('faults.c', 'the send')}"]
    assert hang["waits"][0] == "rank 0 waits for rank 1 to receive (tag 7)"
    crash = faults.result("scripted", "--", "crash")
    assert crash["locations"][0]["message"] == "rank 1 crashed"
    debugger = ["--rank=1", "--debugger=gdb -nx -batch -ex run --args"]
    assert "SIGSEGV" in faults.run("debug", "scripted", *debugger, "--", "crash").stdout
