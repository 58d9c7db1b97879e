"""`framework = "doctest"`."""

from run.harness import MpiSuite, compiled, log_of


def entry(programs, name, *arguments):
    command = [compiled(programs, "g++", "doctest.cpp"), *arguments]
    return {"name": name, "command": command, "framework": "doctest"}


def test_the_verdicts_are_those_that_doctest_prints(suite, programs):
    suite.declare(
        entry(programs, "good", "-tce=bad*") | {"pass_regex": ["Status: SUCCESS"]},
        *(entry(programs, name, f"-tc=bad {name}") for name in ("message", "surprise", "exit")),
        entry(programs, "none", "-tc=absent"),
        entry(programs, "own_reporter", "-r=console", "-tc=bad message"),
        entry(programs, "help", "--help"),
    )
    results = suite.results(status=1)
    assert [(case["name"], case["status"]) for case in results["good"]["cases"]] == [
        ("passes", "passed"),
        ("tolerated", "skipped"),
        ("on one rank/fine", "passed"),
        ("on one rank/wrong", "passed"),
    ]
    assert "MESSAGE: a <note>" in log_of(results["good"])
    assert "xml" not in log_of(results["good"])
    assert "gave up" in results["message"]["cases"][0]["message"]
    assert results.pop("own_reporter")["reason"].startswith("it exited with code 0 after")
    assert results.pop("help")["status"] == "failed"
    narrowed = suite.results("--case", "pas*", "--exclude", "help")
    assert [case["name"] for case in narrowed.pop("good")["cases"]] == ["passes"]
    assert not narrowed
    assert {name: r["reason"] for name, r in results.items()} == {
        "good": None,
        "message": "doctest.bad message failed",
        "surprise": "doctest.bad surprise failed",
        "exit": "it exited in the middle of a case",
        "none": "it has no cases",
    }


def test_a_case_fails_on_its_rank(tmp_path, temporary, programs):
    mpi = MpiSuite(tmp_path, temporary).use("mpich", programs)
    mpi.declare(mpi.test("all", "3:2") | entry(programs, "all", "-tce=bad*"))
    result = mpi.results(status=1)["all"]
    assert result["reason"].endswith("on one rank/wrong failed on rank 1")
    assert log_of(result).startswith("[1] [doctest]")
