"""`metric`, `--show` and `--baseline`."""

import json
import shlex
from xml.etree import ElementTree

import pytest
from run.harness import shell, statuses

SWEEP = r"""
defaults test { metric rate { regex = 'rate (\S+)', unit = "z/s", better = "higher" } }
for n in [1, 2] {
  test "t{n}" {
    args = ['cat "$SRC/$0"', n]
    metric time { regex = 'time (\S+)', better = "lower", max_regression = 0.5 }
  }
}
"""


def test_a_metric_is_read_and_checked(suite):
    cases = {
        "last": ("echo x=1; echo x=2.5D+02 >&2", {}, 250.0, None),
        "count": ("echo x=9007199254740993", {"expect": 2**53 + 1}, 2**53 + 1, None),
        "exact": ("echo x=0.10000000000000001", {"expect": 0.1}, 0.1, None),
        "zero": ("echo x=1e-13", {"expect": 0, "abs_tolerance": 1e-12}, 1e-13, None),
        "far": (
            "echo x=1.5",
            {"expect": 1, "tolerance": 0.1},
            1.5,
            "is 1.5, not 1: they differ by 0.5 (relative 0.333)",
        ),
        "none": ("echo y=1", {}, None, r"has no value: output does not match `x=(\S+)`"),
        "nan": ("echo x=1; echo x=-nan", {}, None, "is `-nan`, which is not a number"),
        "inf": ("echo x=Infinity", {}, None, "is `Infinity`, which is not finite"),
        "file": ("echo x=1; echo x=3 > f", {"file": "f"}, 3, None),
        "old": (
            "echo x=1",
            {"file": "old"},
            None,
            "has no value: it did not write old, which was there before it started",
        ),
    }
    data = {"old": str(suite.write("old", "x=1\n"))}
    suite.declare(
        *(
            shell(name, script, data=data, metrics={"x": {"regex": r"x=(\S+)", **fields}})
            for name, (script, fields, _, _) in cases.items()
        )
    )
    assert {n: (r["metrics"], r["reason"]) for n, r in suite.results(status=1).items()} == {
        name: ({"x": {"value": value, "unit": None}}, reason and f"metric x {reason}")
        for name, (_, _, value, reason) in cases.items()
    }


def test_the_lowest_rank_with_a_match_gives_the_value(mpi):
    script = '[ $_RECIPE_RANK = 0 ] || { echo x=7; echo "x=1$_RECIPE_RANK"; }'
    fields = {"command": ["/bin/sh", "-c", script], "metrics": {"x": {"regex": r"x=(\d+)"}}}
    mpi.declare(mpi.test("t", 3) | fields)
    assert mpi.results()["t"]["metrics"]["x"]["value"] == 11


@pytest.fixture
def sweep(scripted):
    project = scripted(SWEEP)
    project.write("1", "rate 100 time 2")
    project.write("2", "rate 190.5 time 1")
    return project


def test_values_reach_the_grid_and_junit_also_through_a_report(sweep):
    done = sweep.run("test", "--json", "--show", "rate", "--junit", "first.xml")
    assert [test.get("exclusive") for test in manifest_of(sweep)] == [True, True]
    sweep.write("run.json", done.stdout)
    report = sweep.run("report", "run.json", "--show", "rate", "--junit", "again.xml")
    for text in (done.stderr, report.stdout):
        assert "rate (z/s) by n  2 tests\nn   1      2\n    ✓ 100  ✓ 190.5\n" in text
    for name in ("first.xml", "again.xml"):
        properties = ElementTree.parse(sweep.root / name).findall(".//testcase[2]//property")
        assert {each.get("name"): each.get("value") for each in properties} == {
            "metric.rate": "190.5",
            "unit.rate": "z/s",
            "metric.time": "1",
        }
    assert "did you mean `rate`?" in sweep.run("test", "--show", "rat", status=2).stderr
    assert "metric time: max_regression = 0.5" in sweep.run("explain", "t1").stdout


def manifest_of(project):
    return json.loads((project.build / "tests.json").read_text())["tests"]


def test_a_baseline_fails_what_is_slower_by_more_than_is_allowed(sweep):
    sweep.write("old.json", sweep.run("test", "--json", "--filter", "t1").stdout)
    sweep.write("1", "rate 90 time 3")
    done = sweep.run("test", "--baseline", "old.json")
    assert "the baseline lacks 2 metrics\n  rate of t2\n  time of t2\n" in done.stdout
    sweep.write("1", "rate 89 time 3.5")
    sweep.run("test")
    result = sweep.results("--baseline", "old.json", "--changed", status=1)["t1"]
    assert result["reason"] == (
        "metric rate is 89 z/s, 11.0% worse than the baseline's 100 z/s; max_regression is 0.1; "
        "metric time is 3.5, 75.0% worse than the baseline's 2; max_regression is 0.5"
    )
    assert result["baseline"] == {"rate": 100, "time": 2}
    sweep.run(*shlex.split(result["rerun"])[1:], status=1)
    sweep.write("list.json", sweep.run("test", "--json", "--list").stdout)
    assert "holds no results" in sweep.run("test", "--baseline", "list.json", status=2).stderr


def test_repeats_are_compared_by_their_medians(suite):
    def run(rates, *flags, status=0):
        suite.write("rates", rates.replace(" ", "\n"))
        return suite.run("test", "--repeat", 3, "--json", *flags, status=status).stdout

    script = 'head -1 "$SUITE/rates"; sed -i 1d "$SUITE/rates"'
    suite.declare(shell("t", script, metrics={"r": {"regex": r"(\d+)", "better": "higher"}}))
    suite.write("old.json", run("1000 10 100"))
    run("95 99 1", "--baseline", "old.json")
    tests = json.loads(run("50 60 999", "--baseline", "old.json", status=1))["tests"]
    assert statuses(dict(enumerate(tests))) == {0: "passed", 1: "passed", 2: "failed"}
    assert "is 60 (the median of 3), 40.0% worse than the baseline's 100" in tests[2]["reason"]
