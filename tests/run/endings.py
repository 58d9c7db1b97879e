"""Ways in which an MPI job can end, each with the verdict that it must get under any launcher."""

from run.harness import log_of

# A name -> the process map, actor.c's arguments, more fields, the status, and the reason's end.
ENDINGS = {
    "abort-0": (2, "abort 1 0", {}, "failed", "rank 1 aborted the job with code 0"),
    "abort-256-alone": (1, "abort 0 256", {}, "failed", "rank 0 aborted the job with code 0"),
    "abort-77": (2, "abort 1 77", {}, "skipped", ""),
    "abort-expected": (2, "abort 1 3", {"exit_code": 3}, "passed", ""),
    "all-leave": ("2:1", "leave all 0", {}, "failed", "exited with code 0 before MPI_Finalize"),
    "one-leaves": (
        "2:1",
        "leave 1 0",
        {},
        "failed",
        "rank 1 exited with code 0 before MPI_Finalize",
    ),
    "leaves-alone": (
        1,
        "vanish 0 0",
        {},
        "failed",
        "rank 0 exited with code 0 before MPI_Finalize",
    ),
    "all-skip-early": (2, "leave all 77", {}, "skipped", ""),
    "one-skips": (2, "fail 1 77", {}, "skipped", ""),
    "skip-then-failure": (2, "outlast 1 77", {}, "failed", "rank 0 exited with code 1"),
    "early-skip-then-failure": (2, "desert 1 77", {}, "failed", "rank 0 exited with code 1"),
    "expected-then-failure": (2, "outlast 1 3", {"exit_code": 3}, "failed", "code 1, not 3"),
    "skip-and-bad-word": (2, "fail 1 77", {"fail_regex": ["from 0"]}, "failed", "`hello from 0`"),
    "raises-alone": (1, "raise 0", {}, "failed", "SIGSEGV (segmentation fault)"),
    "reopens-stderr": (2, "reopen 1", {"fail_regex": ["from 1"]}, "failed", "`hello from 1`"),
}
# For programs that start MPI without a launcher, or under another library's.
LOOPBACK_ONLY = {
    "UCX_NET_DEVICES": "lo",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


def check_endings(suite, *flags):
    suite.declare(
        *(
            suite.test(name, procs, *arguments.split(), timeout=200, **fields)
            for name, (procs, arguments, fields, _, _) in ENDINGS.items()
        ),
        {
            "name": "lone",
            "command": [suite.actor, "leave", "0", "0"],
            "lone_rank": True,
            "env": LOOPBACK_ONLY,
        },
    )
    results = suite.results(*flags, status=1)
    wrong = {
        name: (results[name]["status"], results[name]["reason"], log_of(results[name]))
        for name, (*_, status, reason) in ENDINGS.items()
        if results[name]["status"] != status or not (results[name]["reason"] or "").endswith(reason)
    }
    assert not wrong, wrong
    assert results["lone"]["reason"] == "rank 0 exited with code 0 before MPI_Finalize"


def check_stacks(mpi, *arguments):
    """Where the runner can't look at the ranks' processes."""
    mpi.declare(mpi.test("crash", "2:1", "crash", 1), mpi.test("stuck", "3:2", "receive", 2))
    results = mpi.results(*arguments, "--mpi-strict", status=1)
    assert "actor.c:" in results["crash"]["stacks"][0]
    places = [stack.partition(" at actor.c:")[0] for stack in results["stuck"]["stacks"]]
    assert places == ["ranks 0, 1 in MPI_Barrier", "rank 2 in MPI_Recv"]
    assert results["stuck"]["waits"] == [
        "ranks 0, 1 wait for rank 2 to join MPI_Barrier",
        "rank 2 waits for any rank to send (any tag)",
    ]
