"""Where the time went, in the summary and in `--trace`."""

import itertools
import json

import pytest

from recipe_build.base.spans import TimeSpan
from recipe_build.report.time_spent import time_lines
from recipe_build.run.results import Result, Run
from recipe_build.state import manifest
from support import MAIN


def test_the_parts_add_up_to_the_whole():
    def ran(name, started, seconds):
        return Result(manifest.Test(name), "passed", seconds=seconds, started=started, log="log")

    results = [ran("a", 3, 4), ran("b", 4, 2), ran("c", 9, 1), ran("d", 9, 0.5)]
    results.append(Result(manifest.Test("absent"), "skipped"))
    spans = [TimeSpan("generate", "", 97, 99), TimeSpan("step", "", 100, 104)]
    spans.append(TimeSpan("step", "", 101, 105))
    assert time_lines(Run("demo", results, 10, 100, spans=spans)) == [
        "time: generate 2.0 s, build 5.0 s, tests 5.0 s (2.0 s during the build), waiting 3.0 s",
        "slowest: a 4.0 s, b 2.0 s, c 1.0 s",
    ]


@pytest.mark.parametrize("profile", ["release", "coverage"], ids=["overlapping", "in turn"])
def test_a_trace_has_each_command_and_test_in_rows_without_overlap(project, profile):
    project.write("a.c", MAIN)
    project.write("b.c", MAIN)
    project.recipe("""
        for n in ["a", "b"] { executable "{n}" { sources = ["{n}.c"], test "t\\"{n}" } }
    """)
    done = project.run("test", "-j2", "--profile", profile, "--trace", "out/trace.json")
    assert "\ntime: generate " in done.stdout and "\nslowest: t" in done.stdout
    events = json.loads((project.root / "out/trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    steps = [event for event in slices if event["cat"] == "step"]
    tests = {event["name"]: event for event in slices if event["cat"] == "test"}
    assert len(steps) == 4
    assert {name: t["args"]["status"] for name, t in tests.items()} == dict.fromkeys(
        ['t"a', 't"b'], "passed"
    )
    (link,) = (step for step in steps if step["name"].endswith("bin/a"))
    assert link["ts"] + link["dur"] <= tests['t"a']["ts"]
    assert len({step["tid"] for step in steps}) <= 2
    for one, other in itertools.combinations(slices, 2):
        assert one["tid"] != other["tid"] or one["ts"] + one["dur"] <= other["ts"]
