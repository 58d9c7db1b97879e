"""An MPI job passes only if it was one job, and every rank that started MPI finalized it."""

import shutil

import pytest
from run.endings import LOOPBACK_ONLY, check_endings
from run.harness import HERE, compiled, log_of, statuses

from support import mpi_environment, mpi_program, tool

LIBRARIES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}
STATIC_MPICH = ("-Wl,--as-needed", "-l:libmpich.a", "-lhwloc", "-lucp", "-lucs", "-lm")
PYTHON = """
import os, sys
from mpi4py import MPI
if sys.argv[1] == "abort": MPI.COMM_WORLD.Abort(0)
if sys.argv[1] == "leave": os._exit(0)
"""
WAYS = ["mpif.h", "mpi", "mpi_f08", "plugin", "symbols", "script", "sanitizer", "special"]


def command_for(way, flavor, programs):
    """A program that takes actor.c's arguments, and comes by MPI in that way."""
    mpicc = mpi_program("mpicc", flavor)
    if binding := {"mpif.h": 77, "mpi": 90, "mpi_f08": 2008}.get(way):
        mpif90 = mpi_program("mpif90", flavor)
        return [compiled(programs, mpif90, "actor.F90", f"-DBINDING={binding}")]
    if way == "plugin":
        plugin = compiled(programs, mpicc, "actor.c", "-shared", "-fPIC")
        return [compiled(programs, "gcc", "loader.c"), way, plugin]
    if way == "symbols":
        return [compiled(programs, "gcc", "loader.c"), way, LIBRARIES[flavor]]
    if way == "script":
        return ["/bin/sh", "-c", '"$@"; true', "sh", compiled(programs, mpicc, "actor.c")]
    if way == "no-preload":
        return ["env", "LD_PRELOAD=", compiled(programs, mpicc, "actor.c")]
    if way == "sanitizer":
        program = compiled(programs, mpicc, "actor.c", "-fsanitize=address")
        return ["env", "ASAN_OPTIONS=detect_leaks=0", program]
    # Debian has an archive only of MPICH, and builds mpi4py only with Open MPI.
    if flavor == "mpich":
        return [compiled(programs, "mpicc.mpich", "actor.c", *STATIC_MPICH)]
    return ["/usr/bin/python3", "-c", PYTHON]


def test_each_ending_has_its_verdict(mpi):
    check_endings(mpi, "-j8")
    assert mpi.leftovers() == []


def test_it_is_the_same_however_the_program_came_by_mpi(mpi):
    actions = {"pass": None, "leave": "before MPI_Finalize", "abort": "the job with code 0"}
    tests = {}
    for way in WAYS:
        command = command_for(way, mpi.flavor, mpi.programs)
        for action, reason in actions.items():
            test = mpi.test(f"{way}-{action}", 2, command=[*command, action, "all", "0"])
            tests[test["name"]] = test, reason
    mpi.declare(*(test for test, _ in tests.values()))
    results = mpi.results("-j8", status=1)
    found = {name: r["reason"] and r["reason"][-19:] for name, r in results.items()}
    assert found == {name: reason for name, (_, reason) in tests.items()}


def test_a_program_of_the_other_library_never_passes_as_separate_jobs(mpi):
    other = "openmpi" if mpi.flavor == "mpich" else "mpich"
    commands = {way: [*command_for(way, other, mpi.programs), "pass"] for way in WAYS[2:]}
    mpi.env |= LOOPBACK_ONLY
    mpi.declare(
        *(mpi.test(way, 2, command=command) for way, command in commands.items()),
        mpi.test("alone", 1, command=commands["script"]),
    )
    results = mpi.results("-j8", status=1)
    assert results.pop("alone")["status"] == "passed"
    found = {way: result["reason"].partition(",")[0] for way, result in results.items()}
    assert found == dict.fromkeys(commands, "its 2 ranks were separate jobs")


def test_a_script_that_drops_the_hooks_still_hides_no_early_end(mpi):
    command = command_for("no-preload", mpi.flavor, mpi.programs)
    actions = {"pass": "passed", "leave": "failed", "abort": "failed"}
    mpi.declare(*(mpi.test(name, 2, command=[*command, name, "all", "0"]) for name in actions))
    assert statuses(mpi.results("-j6", status=1)) == actions


@pytest.mark.parametrize("mpi", ["openmpi"], indirect=True)  # Debian's MPICH can't spawn.
def test_spawned_processes_count(mpi):
    expected = str(mpi.write("expected", "hello from 0\nhello from a child\n"))
    mpi.declare(
        mpi.test("said", 1, "spawn", "pass", pass_regex=["a child"], expected_output=expected),
        mpi.test("bad-word", 1, "spawn", "pass", fail_regex=["a child"]),
        *(mpi.test(action, 1, "spawn", action, 0, 0) for action in ("leave", "abort")),
        mpi.test("fail", 1, "spawn", "fail", 0, 3),
    )
    results = mpi.results("-j8", status=1)
    assert [name for name in results if results[name]["status"] != "failed"] == ["said"]
    assert results["said"]["status"] == "passed"
    assert results["fail"]["reason"] == "a spawned process exited with code 3"
    assert "hello from a child" in log_of(results["bad-word"])


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_rank_that_never_joins_ends_the_job(mpi):
    command = ["/bin/sh", "-c", '[ "$PMI_RANK" = 1 ] || exec "$@"', "sh", mpi.actor]
    mpi.declare(mpi.test("absent", 2, command=command))
    result = mpi.results(status=1)["absent"]
    assert (result["status"], result["failed_ranks"]) == ("failed", [1])


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_without_a_c_compiler_ranks_still_run_and_a_warning_says_what_is_missed(mpi):
    for name in ("hydra_pmi_proxy", "mpiexec.hydra"):
        (mpi.root / name).symlink_to(tool(name))
    mpi.env["PATH"] = str(mpi.root)
    mpi.declare(mpi.test("good", 2), mpi.test("bad", 2, "fail", 1, 3))
    assert "without their monitor" in mpi.run("test", status=1).stderr
    assert statuses(mpi.results(status=1)) == {"good": "passed", "bad": "failed"}


def test_a_program_that_starts_mpi_without_procs_is_a_job_of_one(project):
    shutil.copy(HERE / "actor.c", project.root)
    project.env = mpi_environment("mpich") | LOOPBACK_ONLY
    project.recipe("""
        package mpi
        program sh
        executable actor {
          sources = ["actor.c"]
          uses = [mpi]
          for action in ["pass", "leave", "abort"] { test "{action}" { args = [action, 0, 0] } }
        }
        test script { run = [sh, "-c", '! "$0" abort 0 3', actor] }
    """)
    assert {name: result["reason"] for name, result in project.results(status=1).items()} == {
        "pass": None,
        "leave": "rank 0 exited with code 0 before MPI_Finalize",
        "abort": "rank 0 aborted the job with code 0",
        "script": None,
    }
