"""A large comparison has a process of its own. A reference that is a pipe holds it up here."""

import contextlib
import json
import os
import signal

import psutil
import pytest
from run.harness import shell, statuses, wait_until

LARGE = "yes $(printf %0999d 0) | head -n 1100"


@pytest.fixture
def stuck(suite):
    """A test whose comparison never gets past opening its reference."""
    os.mkfifo(suite.root / "pipe")
    return shell("stuck", LARGE, expected_output=str(suite.root / "pipe"))


def worker_of(runner):
    found = []

    def has_started():
        for child in psutil.Process(runner.pid).children():
            with contextlib.suppress(psutil.Error):
                found.extend([child] * child.cmdline()[-1].endswith(".comparison"))
        return found

    wait_until(has_started)
    return found[0]


def test_others_start_and_time_out_during_a_comparison(suite, stuck):
    suite.declare(
        stuck,
        shell("gate", 'until [ -e "$SUITE/comparing" ]; do sleep 0.05; done'),
        shell("hangs", "sleep 600", after=["gate"], timeout=0.1),
        shell("last", 'touch "$SUITE/last"', follows=["hangs"]),
    )
    runner = suite.start("-j2", "--json")
    worker = worker_of(runner)
    (suite.root / "comparing").touch()
    wait_until((suite.root / "last").exists)
    worker.kill()
    results = {test["name"]: test for test in json.loads(runner.communicate()[0])["tests"]}
    assert [*statuses(results).values()] == ["failed", "passed", "timeout", "passed"]
    assert results["stuck"]["reason"] == "it could not be compared: killed by SIGKILL (killed)"


def test_an_interrupted_comparison_gives_no_verdict(suite, stuck):
    suite.declare(stuck)
    runner = suite.start("--json")
    worker_of(runner)
    runner.send_signal(signal.SIGINT)
    (result,) = json.loads(runner.communicate()[0])["tests"]
    assert (runner.returncode, result["status"], result["reason"]) == (
        130,
        "not_run",
        "interrupted",
    )
    assert suite.leftovers() == []


def test_large_cells_get_the_verdicts_of_small_ones(suite):
    group = {"agree": ["n"], "agree_group": "g", "metrics": {"m": {"regex": r"^last (\d)"}}}
    suite.declare(
        *(
            shell(name, f"{LARGE}; echo last {n}", **group)
            for name, n in zip("abc", "112", strict=True)
        ),
        shell("alone", ":", exclusive=True, follows=["a", "b", "c"]),
    )
    results = suite.results("-j2", status=1)
    assert [*statuses(results).values()] == ["passed", "passed", "failed", "passed"]
    assert results["c"]["reason"].startswith(
        "output differs from a's output:1101: expected `last 1`"
    )
    assert (results["b"]["compared"], results["c"]["metrics"]["m"]["value"]) == (True, 2)
