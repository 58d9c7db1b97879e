"""What makes a test pass or fail."""

import os
import subprocess
import sys

import pytest
from run.harness import compiled, log_of, shell, statuses

from recipe_build.run.judging import output
from support import CONDA


def test_all_conditions_must_hold(suite):
    expected = str(suite.write("expected", "one\n"))
    cases = {
        "word-then-1": ("echo OK; exit 1", {"pass_regex": ["OK"]}, "exit code 1"),
        "no-word": ("echo a", {"pass_regex": ["a", "b"]}, "output does not match pass_regex `b`"),
        "bad-word": (
            "echo got NaN >&2",
            {"fail_regex": ["NaN$"]},
            "output matches fail_regex `NaN$`: `got NaN`",
        ),
        "wanted-3": ("true", {"exit_code": 3}, "exit code 0, not 3"),
        "got-3": ("exit 3", {"exit_code": 3}, None),
        "got-77": ("exit 77", {"exit_code": 77}, None),
        "skip": ("echo no network; exit 77", {}, "exit code 77: no network"),
        "crash": ("kill -ABRT $$", {}, "killed by SIGABRT (aborted)"),
        "stdout": ("echo one; echo noise >&2", {"expected_output": expected}, None),
        "no-file": (
            "true",
            {"expected_output": expected + "2"},
            "there is no expected2; --update writes it",
        ),
        "no-program": (
            "",
            {"command": ["/no/such"]},
            "cannot start: /no/such: No such file or directory",
        ),
        "stdin": ("! read line", {}, None),
        "sigpipe": ("yes | head -1", {"fail_regex": ["Broken"]}, None),
    }
    suite.declare(*(shell(name, script) | fields for name, (script, fields, _) in cases.items()))
    results = suite.results(status=1, input="typed\n")
    assert {name: r["reason"] for name, r in results.items()} == {n: c[2] for n, c in cases.items()}
    assert results["skip"]["status"] == "skipped"
    assert log_of(results["stdout"]) == "one\nnoise\n"


@pytest.mark.parametrize("filler", [b"x", b"a line\n"])
def test_a_match_is_found_across_the_edge_of_a_window(tmp_path, filler):
    start = (filler * output._WINDOW)[: output._WINDOW - 7]
    (tmp_path / "log").write_bytes(start + b"first\nsecond" + filler * 100_000)
    found = output.search(["first\nsecond", "^line", "^$^ine"], [str(tmp_path / "log")])
    assert list(found) == ["first\nsecond"]


@pytest.mark.slow
def test_output_larger_than_the_runners_memory(suite):
    size = 300 << 20
    script = f"head -c {size} /dev/zero; echo done"
    suite.declare(shell("loud", script, pass_regex=["done"], fail_regex=["error"]))
    capped = ["/bin/sh", "-c", 'ulimit -d 100000; exec "$@"', "sh", *suite.command("test")]
    subprocess.run(capped, stdout=sys.stderr, check=True)
    log = suite.build / "testing/logs/loud.log"
    assert os.path.getsize(log) == size + 5
    log.unlink()


def test_catch2_cases(suite, programs):
    flags = [f"-I{CONDA}/include", f"{CONDA}/lib/libCatch2.a"]
    program = compiled(programs, "g++", "catch2.cpp", *flags)
    suite.declare(
        {"name": "all", "command": [program], "framework": "catch2"},
        *(
            {"name": name, "command": [program, name], "framework": "catch2"}
            for name in ("skips", "leaves", "bare", "surprises")
        ),
    )
    results = suite.results(status=1)
    cases = [(case["name"], case["status"]) for case in results["all"]["cases"]]
    assert cases == [("passes", "passed"), ("fails", "failed"), ("skips", "skipped")]
    assert "1 == 2" in log_of(results["all"])
    assert (results["skips"]["status"], results["bare"]["status"]) == ("skipped", "passed")
    assert results["surprises"]["reason"] == "a check that the report leaves out failed"
    assert results["leaves"]["reason"] == "it exited in the middle of a case"
    results = suite.results("--case", "p*ss*s")
    assert [case["name"] for case in results.pop("all")["cases"]] == ["passes"]
    assert {result["status"] for result in results.values()} == {"skipped"}


def test_a_framework_test_passes_only_with_a_report_of_cases_that_ran(suite, programs):
    program = compiled(programs, "g++", "alone.cpp", "-lgtest_main", "-lgtest")
    commands = {
        "runs": [program],
        "silent": ["true"],
        "diverted": [program, "--gtest_output=xml:mine.xml"],
        "help": [program, "--help"],
        "listed": [program, "--gtest_list_tests"],
    }
    suite.declare(
        *(
            {"name": name, "command": words, "framework": "gtest"}
            for name, words in commands.items()
        ),
        shell("skips", "exit 77", framework="gtest"),
        shell("refuses", "exit 3", framework="gtest", exit_code=3),
    )
    results = suite.results(status=1)
    assert statuses(results) == {
        **dict.fromkeys(["runs", "refuses"], "passed"),
        **dict.fromkeys(["silent", "diverted", "help"], "failed"),
        **dict.fromkeys(["listed", "skips"], "skipped"),
    }
    assert results["silent"]["reason"].startswith("it wrote no GoogleTest report; without")
    assert "a file of its own" in results["diverted"]["reason"]


def test_a_failure_outside_the_cases_fails_the_test(suite, programs):
    program = compiled(programs, "g++", "outside_cases.cpp", "-lgtest")
    reasons = {
        "nowhere": None,
        "suite-up": "Suite.SetUpTestSuite or TearDownTestSuite failed",
        "suite-down": "Suite.SetUpTestSuite or TearDownTestSuite failed",
        "world-up": "a check outside the cases failed",
        "world-down": "a check outside the cases failed",
        "first-repeat": "a check that the report leaves out failed",
        "afterwards": "a check that the report leaves out failed",
    }
    flags = ["--gtest_repeat=2", "--gtest_color=yes"]
    suite.declare(
        *({"name": n, "command": [program, n, *flags], "framework": "gtest"} for n in reasons)
    )
    assert {name: r["reason"] for name, r in suite.results(status=1).items()} == reasons


def test_a_required_test_that_never_ran_fails_the_run(suite):
    def declare(required):
        suite.declare(
            shell("setup", "false", allow_failure=True),
            shell("between", "true", after=["setup"], allow_failure=True),
            shell("last", "true", after=["between"], allow_failure=not required),
        )

    declare(required=True)
    assert suite.results(status=1)["last"]["status"] == "not_run"
    declare(required=False)
    assert suite.results(status=0)["last"]["status"] == "not_run"
