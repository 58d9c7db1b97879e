"""Scripts that start their own ranks, with the verdict that each must get wherever it runs."""

import re

from run.harness import log_of, shell

PASSED = ("passed", None)
# The script, and its status with a pattern for the reason.
ENDINGS = {
    "well": ('mpiexec -n 2 "$ACTOR" fine >out && test "$(grep -c hello out)" = 2', *PASSED),
    "fails": ('mpirun -np 2 "$ACTOR" fail 1 5', "failed", "rank 1 exited with code 5"),
    "crashes": ('$RECIPE_MPIEXEC "$ACTOR" crash 1', "failed", "rank 1 was killed by SIGSEGV.*"),
    "expects_it": ('mpiexec -n 2 "$ACTOR" abort 1 7; test $? = 7', *PASSED),
    "skips": ('mpiexec -n 2 "$ACTOR" fail all 77', "skipped", "exit code 77.*"),
    "hides_an_abort": (
        'mpiexec -n 2 "$ACTOR" abort 0 0 | cat',
        "failed",
        "rank 0 aborted the job with code 0",
    ),
    "hides_a_leaver": (
        'mpiexec -n 2 "$ACTOR" leave 1 0; true',
        "failed",
        "rank 1 exited with code 0 before MPI_Finalize",
    ),
    "greedy": (
        'mpiexec -n 3 "$ACTOR" || true',
        "failed",
        "its script asks mpiexec for 3 ranks, but its `procs` has 2",
    ),
}
# Its output must be as with a real launcher: in its folder, with its variables and its input.
FAITHFUL = """
set -e
mkdir 'a b'; cd 'a b'; export SET="it's  set"; unset GIVEN
mpiexec -n 2 "$ACTOR" check | sort
echo input | mpiexec --oversubscribe -x A=1 -genv B 2 -n 1 sh -c \\
  'echo "$(cat)|${PWD##*/}|$SET|${GIVEN-gone}|$A$B|$0"; echo error >&2' '$x *' 2>errors
grep -c '^error$' errors
mpiexec -n 1 -env WHO first printenv WHO : -n 1 -wdir / pwd | sort
"""
FAITHFUL_OUTPUT = """\
recipe-mpi-check 0 2 1
recipe-mpi-check 1 2 1
input|a b|it's  set|gone|12|$x *
1
/
first
"""


def scripted(suite, name, script, procs="2:2", **fields):
    ranks, ppn = map(int, procs.split(":"))
    env = {"ACTOR": suite.actor, "GIVEN": "here"}
    return shell(name, script, ranks=ranks, ppn=ppn, mpi="mpi", launch=False, env=env, **fields)


def check_scripts(suite, *arguments, others=()):
    expected = str(suite.write("faithful.txt", FAITHFUL_OUTPUT))
    suite.declare(
        *(scripted(suite, name, script) for name, (script, *_) in ENDINGS.items()),
        scripted(suite, "faithful", FAITHFUL, "2:1", expected_output=expected),
        *others,
    )
    results = suite.results(*arguments, status=1)
    assert results["faithful"]["status"] == "passed", log_of(results["faithful"])
    for name, (_, status, reason) in ENDINGS.items():
        assert results[name]["status"] == status, (name, log_of(results[name]))
        assert re.fullmatch(reason or "", results[name]["reason"] or ""), results[name]["reason"]
    assert results["fails"]["failed_ranks"] == [1]
    return results
