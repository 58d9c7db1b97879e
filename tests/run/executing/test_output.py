"""Output is never lost, nothing outlives a run, and descriptors only limit its speed."""

import json
import subprocess

import pytest
from run.harness import log_of, shell, statuses, wait_until

WRITERS = {
    "reopens": "echo BAD; echo more >/dev/stderr; echo more >/dev/stdout",
    "tee": "echo BAD; echo more | tee /dev/stderr",
    "late": "(sleep 1; echo BAD) &",
    "late-daemon": "setsid sh -c 'sleep 1; echo BAD' &",
}


@pytest.fixture(params=[{}, {"ranks": 2, "mpi": "mpi"}], ids=["plain", "ranks"])
def layout(request):
    return request.param


def inside(suite, script, *namespaces):
    """The results of a run that a shell script starts as "$@"."""
    command = [*namespaces, "sh", "-ec", script, "sh", *suite.command("test", "--json")]
    done = subprocess.run(command, cwd=suite.root, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return {test["name"]: test for test in json.loads(done.stdout)["tests"]}


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_whatever_way_a_test_writes_it_is_read(mpi, layout):
    mpi.declare(
        *(shell(name, script, fail_regex=["BAD"], **layout) for name, script in WRITERS.items()),
        shell("leaves-a-daemon", "echo fine; setsid env -i sleep 1000 &", **layout),
    )
    results = mpi.results("-j10", status=1)
    assert results.pop("leaves-a-daemon")["status"] == "passed"
    assert {r["reason"] for r in results.values()} == {"output matches fail_regex `BAD`: `BAD`"}
    assert log_of(results["reopens"]).count("more") == 2 * layout.get("ranks", 1)
    assert mpi.leftovers() == []


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_disk_that_is_full_for_a_moment_loses_nothing_or_fails_the_test(mpi, layout):
    full = "cat /dev/zero >big 2>&-; {}; sleep 0.3; rm big"
    alone = {"exclusive": True, **layout, **({"ranks": 1} if layout else {})}
    mpi.declare(
        shell("word", full.format("echo GOOD"), pass_regex=["GOOD"], **alone),
        shell("flood", full.format("head -c 20000000 /dev/zero"), **alone),
    )
    script = (
        'mkdir build/testing; mount -t tmpfs -o size=8m x build/testing; UCX_NET_DEVICES=lo "$@"'
    )
    results = inside(mpi, script, "unshare", "-rm")
    assert results["word"]["status"] == "passed"
    assert results["flood"]["reason"] == "some of its output was lost: No space left on device"


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_server_may_go_on_writing_for_the_tests_after_it(mpi, layout):
    serve = 'until [ -e "$SUITE/ask" ]; do sleep 0.05; done; seq 100000; touch "$SUITE/answer"'
    mpi.declare(
        shell("server", f"setsid sh -c '{serve}; sleep 1000' &", timeout=60, **layout),
        shell(
            "client",
            'touch "$SUITE/ask"; until [ -e "$SUITE/answer" ]; do sleep 0.05; done',
            after=["server"],
            timeout=60,
        ),
    )
    assert set(statuses(mpi.results()).values()) == {"passed"}
    assert mpi.leftovers() == []


def test_a_daemon_without_its_environment_ends_with_a_runner_that_is_killed(suite):
    daemon = 'env -i SUITE="$SUITE" setsid sh -c \'touch "$SUITE/up"; sleep 1000\''
    suite.declare(shell("t", f'({daemon} &); exec env -i SUITE="$SUITE" sleep 1000'))
    runner = suite.start()
    wait_until((suite.root / "up").exists)
    runner.kill()
    runner.communicate()
    wait_until(lambda: suite.leftovers() == [])


@pytest.mark.parametrize("limit", [24, 64])
def test_too_few_descriptors_fail_no_test(suite, limit):
    expected = str(suite.write("expected", "out\n"))
    script = "sleep 0.05; echo out; echo err >&2"
    suite.declare(*(shell(f"t{n}", script, expected_output=expected) for n in range(40)))
    results = inside(suite, f'ulimit -n {limit}; "$@" -j40')
    assert set(statuses(results).values()) == {"passed"}


def test_too_few_descriptors_fail_no_build(project):
    project.recipe("""
        program sh
        for n in range(40) {
          command "c{n}" { run = [sh, "-c", "sleep 0.2; touch x"], outputs = ["x"] }
          test "t{n}" { run = [sh, "-c", "true", target("c{n}")] }
        }
    """)
    project.run("generate")
    assert set(statuses(inside(project, 'ulimit -n 32; "$@" -j40')).values()) == {"passed"}
