"""`recipe report`, run in this process: it needs no project."""

import json
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from recipe_build.cli.main import main

RELEASED = Path(__file__).parents[1] / "promises/0.1/written"
UNBUILT = {"status": "not_run", "reason": "not built"}
ALLOWED = {"status": "failed", "allow_failure": True}


def document(*tests, **fields):
    return {"version": 1, "project": "demo", "seconds": 1, **fields, "tests": list(tests)}


def listing(*names):
    return {"version": 1, "tests": [{"name": name} for name in names]}


def cell(name, status="passed", **fields):
    return {"name": name, "status": status, **fields}


@pytest.fixture
def report(sample, capsys):
    """Saves each document as a file. Gives the exit status, the merged JSON, and stderr."""

    def report(*flags, **documents):
        for name, content in documents.items():
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            Path(name).write_bytes(data)
        status = main(["report", "--json", *map(str, flags), *documents])
        out, err = capsys.readouterr()
        return status, out and json.loads(out), err

    return report


@pytest.mark.parametrize(
    ("better", "worse", "status"),
    [
        ({"status": "skipped"}, {"status": "passed"}, 0),
        ({"status": "not_run", "allow_failure": True}, {"status": "passed"}, 0),
        ({"status": "passed"}, {"status": "flaky"}, 0),
        ({"status": "passed"}, ALLOWED, 0),
        ({"status": "passed"}, {"status": "not_run"}, 1),
        ({"status": "passed"}, {"status": "timeout"}, 1),
        (ALLOWED, {"status": "failed", "allow_failure": False}, 1),
        (ALLOWED, UNBUILT | {"allow_failure": True}, 1),
    ],
)
def test_a_cell_has_its_worst_verdict_in_any_order(report, better, worse, status):
    for one, other in permutations([cell("t", **better), cell("t", **worse)]):
        for files in [{"a": document(one), "b": document(other)}, {"a": document(one, other)}]:
            code, merged, _ = report(**files)
            [result] = merged["tests"]
            assert (code, result | worse) == (status, result)


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (document(cell("t"), interrupted=True), 130),
        (document(cell("t"), lost="node n1 died"), 1),
        (document(cell("t", "skipped")), 4),
        (document(), 0),  # As --changed leaves it.
        (listing("t"), 4),
        (listing(), 4),
    ],
)
def test_the_exit_status_is_that_of_test_and_survives_merging_again(report, other, status):
    code, merged, _ = report(a=other)
    assert code == report(merged=merged)[0] == status


def test_merging_is_associative(report):
    files = {
        "list": listing("a", "b", "c", "d"),
        "one": document(cell("a"), cell("b", "skipped", reason="no GPU"), cell("c", "not_run")),
        "two": document(cell("a", "failed", attempts=2), cell("c"), started_at=5),
    }
    whole = report("--require-all", **files)
    assert "2 tests ran nowhere" in whole[2]
    first, second, third = files
    left = report(**{first: files[first], second: files[second]})[1]
    right = report(**{second: files[second], third: files[third]})[1]
    assert report("--require-all", left=left, **{third: files[third]}) == whole
    assert report("--require-all", **{first: files[first]}, right=right) == whole


def test_require_all_names_what_ran_nowhere(report):
    names = [f"test_{n}" for n in range(60)]
    files = {
        "list": listing("ran", "gpu", *names),
        "shard": document(cell("ran"), cell("gpu", "skipped", reason="no GPU")),
    }
    assert report(**files)[0] == 0
    status, _, summary = report("--require-all", "--junit", "all.xml", **files)
    assert status == 1
    assert "1 ran nowhere: no GPU\n  gpu\n" in summary
    assert set(names) < set(summary.replace(",", " ").split())
    assert ElementTree.parse("all.xml").getroot().get("errors") == "61"


def test_a_missing_preset_counts_unless_it_ran_elsewhere(report):
    whole = {"name": "cray", "preset": "cray", "whole_preset": True}
    here = document(cell("t", preset="gcc"), whole | {"status": "skipped"})
    there = document(cell("t", preset="cray"))
    assert report("--require-all", here=here)[0] == 1
    status, merged, _ = report("--require-all", here=here, there=there)
    assert (status, [test["preset"] for test in merged["tests"]]) == (0, ["gcc", "cray"])
    assert report(broken=document(whole | {"status": "not_run"}), there=there)[0] == 1
    unnamed = document(whole | {"status": "skipped"}, project="checkout")
    assert report(unnamed=unnamed, there=there)[1]["project"] == "demo"


def test_the_released_formats_are_read_whole(report):
    status, merged, _ = report(RELEASED / "test-list.json", RELEASED / "test.json")
    found = {test["name"]: test for test in merged["tests"]}
    stored = json.loads((RELEASED / "test.json").read_text())["tests"]
    assert (status, len(stored)) == (0, 5)
    for test in stored:
        assert found[test["name"]] | test == found[test["name"]]


GOOD = json.dumps(document(cell("é", "failed")), indent=1, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same(report, encoding):
    assert report(a=GOOD.replace("\n", "\r\n").encode(encoding)) == report(a=GOOD.encode())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n", "is empty"),
        (GOOD[:-9].encode(), "is cut off"),
        (GOOD[:-1].encode(), "is cut off"),
        (GOOD.encode("latin-1"), "not Unicode text"),
        (b'[1/2] CC a.o\n{"version": 1, "tests": []}', "other output before its JSON"),
        (GOOD.encode() * 2, "more text after its JSON"),
        (b"<testsuites/>", "is not JSON"),
        (b"[" * 5000, "holds no test results"),
        ((RELEASED / "options.json").read_bytes(), "holds no test results"),
        ((RELEASED / "tests.json").read_bytes(), "manifest"),
        ((RELEASED / "test-history.json").read_bytes(), "`tests` should be a list"),
        (document(version=2), "has format 2"),
        (document({"name": "t"}), "`t` has no `status`"),
        (document({"status": "passed"}), "`tests[0].name` is missing"),
        (document("t"), "`tests[0]` should be an object"),
        (document(cell("t", "ok")), "`tests[0].status` should be passed, failed, "),
        (document(cell("t", allow_failure="false")), "allow_failure` should be true or false"),
        (document(cell("t", axes={"ranks": 2})), "axes` should be an object of strings"),
        (document(cell("t", cases=[{"suite": 1}])), "`tests[0].cases[0].suite` should be a str"),
        (document(seconds=float("nan")), "`seconds` should be a number"),
        (document(cell("t"), project="other"), "is of `other`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_leaves_no_report(report, content, message):
    Path("old.html").write_text("all passed")
    status, merged, error = report("--html", "old.html", good=document(cell("t")), bad=content)
    assert (status, merged) == (2, "")
    assert " bad" in error and message in error
    assert not Path("old.html").exists()


def test_a_report_never_takes_the_place_of_results(report):
    Path("a.json").write_text(GOOD)
    assert report("--html", "a.json", b=document(cell("t")))[0] == 2
    assert Path("a.json").read_text() == GOOD


def test_a_failure_is_shown_without_its_log_and_a_wrong_axis_runs_nothing(project):
    project.recipe("""
        for size in [1, 2], kind in ["a", "b"] {
          test "t{size}{kind}" {
            run = [path("/bin/sh"), "-c", "echo wrong at {size}; test {size} = 1"]
          }
        }
    """)
    refused = project.run("test", "--grid", "kind,sise", status=2)
    assert "did you mean `size`" in refused.stderr
    assert not list(project.root.rglob("*.log"))
    ran = project.run("test", "--json", "--grid", "kind,size", status=1)
    project.write("a.json", ran.stdout)
    for log in project.root.rglob("*.log"):
        log.write_text("of a later run")
    summary = project.run("report", "a.json", "--grid", "kind,size", status=1).stdout
    assert "wrong at 2" in summary and "later run" not in summary
    assert "kind × size" in ran.stderr and "kind × size" in summary
