"""Idle threads and ranks give way, and pinned ones get CPUs of their own."""

import os
import re

import pytest
from run.harness import compiled, log_of, shell

from support import mpi_program

CPUS = sorted(os.sched_getaffinity(0))
POLICY = 'echo "${OMP_WAIT_POLICY-default}"'
MASK = "grep Cpus_allowed_list /proc/self/status"
BOUND = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}


def masks(result):
    """The CPUs of each process that ran MASK."""
    lists = re.findall(r"Cpus_allowed_list:\s*(\S+)", log_of(result))
    spans = [[[*map(int, span.split("-"))] for span in text.split(",")] for text in lists]
    return [{cpu for span in each for cpu in range(span[0], span[-1] + 1)} for each in spans]


def test_threads_wait_passively_only_where_they_may_lack_cores(suite):
    cores = len(CPUS)
    suite.declare(
        shell("fits", POLICY, threads=1),
        shell("too_many", POLICY, threads=cores + 1),
        shell("unstated", POLICY),
        shell("alone", POLICY, exclusive=True),
        shell("own", POLICY, threads=cores + 1, env={"OMP_WAIT_POLICY": "active"}),
        shell("spins", POLICY, threads=cores + 1, env={"GOMP_SPINCOUNT": "1000"}),
    )
    assert {name: log_of(result).strip() for name, result in suite.results().items()} == {
        **dict.fromkeys(["fits", "alone", "spins"], "default"),
        **dict.fromkeys(["too_many", "unstated"], "passive"),
        "own": "active",
    }
    assert log_of(suite.results("--filter", "fits", "-j", 2 * cores)["fits"]) == "passive\n"
    assert log_of(suite.results(env={"OMP_WAIT_POLICY": "active"})["too_many"]) == "active\n"


def test_idle_ranks_yield_unless_the_user_has_chosen(mpi):
    counter = compiled(mpi.programs, mpi_program("mpicc", mpi.flavor), "yields.c", "-rdynamic")
    own = {"mpich": "MPIR_CVAR_POLLS_BEFORE_YIELD", "openmpi": "OMPI_MCA_mpi_yield_when_idle"}
    flag = {"mpich": "-genv", "openmpi": "-x"}[mpi.flavor]
    policy = ["/bin/sh", "-c", POLICY]
    hybrid = ["/bin/sh", "-c", f'{POLICY}; exec "$0"', counter]
    mpi.declare(
        mpi.test("as_is", 2, command=[counter]),
        mpi.test("own", 2, command=[counter], env={own[mpi.flavor]: "0"}),
        mpi.test("flag", 2, command=policy, mpi_args=[flag, "OMP_WAIT_POLICY=active"]),
        mpi.test("hybrid", 2, command=hybrid, threads=len(CPUS), exclusive=True),
    )
    results = mpi.results()
    assert "[0] it yields" in log_of(results["as_is"])
    assert log_of(results["hybrid"]).startswith("[0] passive\n[0] it yields")
    assert "[0] it spins" in log_of(results["own"])
    assert log_of(results["flag"]).startswith("[0] active\n[1] active\n")


def test_pinned_tests_that_run_at_once_have_cpus_of_their_own(suite):
    meet = 'touch "$SUITE/$$.here"; until [ $(ls "$SUITE"/*.here | wc -l) = 2 ]; do sleep 0.1; done'
    suite.declare(
        *(shell(name, f"{meet}; {MASK}", threads=1, env=BOUND, timeout=100) for name in "ab"),
        shell("free", MASK, threads=1, env={"OMP_PROC_BIND": "false"}),
        shell("named", MASK, threads=1, env={"OMP_PLACES": f"{{{CPUS[0]}}}"}, after=["a", "b"]),
    )
    (a,), (b,), (free,), (named,) = map(masks, suite.results("-j2").values())
    assert a.isdisjoint(b) and a | b == free == named == set(CPUS)


@pytest.mark.parametrize("procs", ["2:2", "2:1"])
def test_pinned_ranks_have_cpus_of_their_own(mpi, procs):
    mpi.declare(mpi.test("pair", procs, command=["/bin/sh", "-c", MASK], env=BOUND))
    first, second = masks(mpi.results()["pair"])
    assert first.isdisjoint(second) and first | second == set(CPUS)


def test_pinning_that_the_shell_exports_counts_only_for_openmp_programs(suite, programs):
    program = compiled(programs, "gcc", "places.c", "-fopenmp")
    suite.declare(shell("plain", MASK), {"name": "openmp", "command": [program]})
    results = suite.results("-j2", env=BOUND | {"OMP_NUM_THREADS": "1"})
    assert masks(results["plain"]) == [set(CPUS)]
    assert int(log_of(results["openmp"])) in (len(CPUS) // 2, (len(CPUS) + 1) // 2)
