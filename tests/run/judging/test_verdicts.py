"""What makes a test pass or fail."""

import os
import subprocess
import sys

import pytest
from run.harness import compiled, log_of, shell, statuses

from recipe_build.run.judging import output
from recipe_build.run.judging.numbers import lines_agree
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
            "cannot read expected2: No such file or directory",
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


@pytest.mark.parametrize(
    ("expected", "printed", "tolerance", "difference"),
    [
        (b"\xef\xbb\xbfa\r\nb", b"a\nb\n", None, None),
        (b"a\n\n", b"a", None, None),
        (b"x = 1.000 1.0D+02\n", b"x =  1.0004 100\n", 1e-3, None),
        (b"a\nx = 1.0\n", b"a\nx = 1.1\n", 1e-3, "want:2: expected `x = 1.0`, got `x = 1.1`"),
        (b"x = 1.0\n", b"x = nan\n", 1e-3, "want:1: expected"),
        (b"x = 1.0\n", b"x = 1.00\n", None, "want:1: expected"),
        (b"a\nb\n", b"a\n", None, "output ends before want:2, which has `b`"),
        (b"a\n", b"a\n\nb\n", None, "output goes on after the end of want, with `b`"),
        ("a\n".encode("utf-16"), b"a\n", None, "want is UTF-16"),
    ],
)
def test_expected_output(tmp_path, monkeypatch, expected, printed, tolerance, difference):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "want").write_bytes(expected)
    (tmp_path / "got").write_bytes(printed)
    found = output.first_difference("want", ["got"], tolerance)
    assert found is None if difference is None else difference in found


@pytest.mark.parametrize(
    ("wanted", "got", "agree"),
    [
        ("0.1000+101", "0.1000+106", False),
        ("0.1000-101", "0.1000-102", False),
        ("0.1000+101", "1.01E+100", True),
        ("0.9999E+99", "0.1000+100", True),
        ("-.1000-100", "-1.0d-101", True),
        ("100.0+102", "1.0Q+104", True),
        ("1.0Q+100", "1.0Q+101", False),
        ("1.0E+4000", "1.0E+4001", False),
        ("1.0E-4000", "2.0E-4000", False),
        ("1.0E-4000", "1.01e-4000", True),
        ("0X1.8P+100", "0X1.8P+101", False),
        ("0X1.8P+1", "3.", True),
        ("1.000-100.000", "1.000-101.000", True),  # Fields that touch.
        ("0.999E+000.500E+01", "0.100E+010.501E+01", True),
        ("0.000-123", "0.000-999", False),
        ("+Infinity -0.0", "Inf 0.0", True),
        ("Infinity", "-Infinity", False),
        ("Infinity", "1E+4000", False),
        ("info 1", "infinityo 1", False),
        ("1.0", "NaN", False),
        ("1.0", "*****", False),
        ("(1.0,-2.0)", "( 1.01, -2.01)", True),
    ],
)
def test_numbers_are_read_as_fortran_writes_them(wanted, got, agree):
    assert lines_agree(wanted.encode(), got.encode(), 0.05) == agree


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
