import json
import subprocess
import sys

from recipe_build.report import as_json
from recipe_build.run.results import Case, Location, SanitizerReport
from recipe_build.state import manifest

PLAIN = {
    "preset": None,
    "target": None,
    "axes": {},
    "ranks": None,
    "ppn": None,
    "labels": [],
    "env": {},
}


def test_a_listing_has_a_reason_only_for_disabled_tests():
    tests = [manifest.Test("a"), manifest.Test("b\udcffé", disabled="no CUDA", ranks=4)]
    text = as_json.listing(tests)
    assert text.isascii()
    assert json.loads(text) == {
        "version": 1,
        "tests": [
            {"name": "a", **PLAIN},
            {"name": "b\udcffé", **PLAIN, "ranks": 4, "ppn": 4, "reason": "no CUDA"},
        ],
    }


def test_an_empty_listing_is_a_document():
    assert json.loads(as_json.listing([])) == {"version": 1, "tests": []}


def test_a_run_has_every_field_of_its_results(sample):
    found = {
        "reason": "exit code 1",
        "seconds": 0.5,
        "started": 0.25,
        "log": "/logs/t.log",
        "exit_code": 1,
        "attempts": 2,
        "nodes": "simulated",
        "gpus": ["0"],
        "failed_ranks": [2],
        "stacks": ["rank 2 in main"],
        "waits": ["rank 2 waits for rank 0 to join MPI_Barrier"],
        "rerun": "recipe test",
        "debug": "recipe debug t",
    }
    case = {"suite": "S", "name": "n", "status": "failed", "seconds": 0.1}
    case |= {"failed_ranks": [2], "message": "no"}
    place, report = {"file": "/a.c", "line": 3, "message": "here"}, {"ranks": [2], "text": "a leak"}
    causes = {"locations": [Location(**place)], "sanitizer_reports": [SanitizerReport(**report)]}
    run = sample.run([sample.result("t", "failed", cases=[Case(**case)], **causes, **found)])
    test = {"name": "t", "status": "failed", "allow_failure": False, "cases": [case]}
    test |= {"unbuilt": False, "metrics": {}, "locations": [place], "sanitizer_reports": [report]}
    assert json.loads(as_json.results(run)) == {
        "version": 1,
        "project": "demo",
        "seconds": 1.23,
        "interrupted": False,
        "lost": None,
        "started_at": 1_700_000_000,
        "tests": [test | PLAIN | found],
    }


def test_a_test_that_never_started_has_no_attempt(sample):
    run = sample.run([sample.result("t", "skipped")])
    assert json.loads(as_json.results(run))["tests"][0]["attempts"] == 0


def test_json_loads_no_other_part_of_the_package():
    code = "import sys, recipe_build.report.as_json; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in modules if name.startswith(("recipe_build.", "rich"))} == {
        "recipe_build.base",
        "recipe_build.base.release",
        "recipe_build.report",
        "recipe_build.report.as_json",
    }
