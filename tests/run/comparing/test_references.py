"""Stored references, and `--update`."""

import os
import signal

import pytest
from run.harness import shell, statuses, wait_until

from recipe_build.run.comparing import updating
from recipe_build.run.results import Offer, Result, Run
from recipe_build.state import manifest


def reasons(results):
    return {name: result["reason"] for name, result in results.items()}


def test_no_reference_is_met_by_an_empty_or_an_old_file(scripted):
    project = scripted("""
        defaults test { expected_files = { "d/u.csv" = "u.ref" }, abs_tolerance = 1e-9 }
        test near { args = ["mkdir d; echo 1e-12,2 > d/u.csv"] }
        test far { args = ["mkdir d; echo 1e-8,2 > d/u.csv"] }
        test absent { args = ["true"] }
        test copied { args = ["true"], data = { "d/u.csv" = "u.ref" } }
        test rewritten { args = ["echo 0,2 > d/u.csv"], data = { "d/u.csv" = "u.ref" } }
        test itself { args = ["touch u.ref"], cwd = ".", expected_files = { "u.ref" = "u.ref" } }
        test empty { args = ["touch u"], expected_files = { u = "empty" } }
        defaults test { expected_files = none, abs_tolerance = none }
        test filtered { args = ["echo 0,2"], expected_output = "u.ref", keep_lines = "^norm" }
        test second { args = ["echo 0,2 "], expected_output = ["gone", "empty", "u.ref"] }
        test neither { args = ["echo 0,2; echo 3"], expected_output = ["empty", "u.ref"] }
        test silent { args = [":"], expected_output = "empty" }
        test says_nan { args = ["echo nan"], expected_output = "nan", tolerance = 0.1 }
    """)
    for name, text in {"u.ref": "0,2\n", "empty": "", "nan": "nan\n"}.items():
        project.write(name, text)
    assert reasons(project.results(status=1)) == {
        "near": None,
        "far": "d/u.csv differs from u.ref:1: expected `0,2`, got `1e-8,2`; "
        "0 and 1e-8 differ by 1e-08 (relative 1)",
        "absent": "it wrote no file d/u.csv",
        "copied": "it did not write d/u.csv, which was there before it started",
        "rewritten": None,
        "itself": "u.ref is its own reference, so it could never differ",
        "empty": "u is empty, so there is nothing to compare",
        "filtered": "the filters leave nothing of output to compare",
        "second": None,
        "neither": "output goes on after the end of u.ref, with `3` "
        "(nor does it match 1 other reference)",
        "silent": None,  # These two need no new attribute, and mean what they always did.
        "says_nan": None,
    }


def test_references_are_inputs_and_travel_in_an_archive(scripted, tmp_path):
    project = scripted("""
        test t {
          args = ["echo 1; echo 2 > u"], expected_output = ["a", "b"], expected_files = { u = "c" }
        }
    """)
    for name, text in {"a": "0", "b": "1", "c": "2"}.items():
        project.write(name, text)
    project.run("test")
    project.run("archive", "-o", tmp_path / "t.tar.gz")
    for name in "cb":
        assert project.run("test", "--list", "--affected-by", name).stdout == "t\n"
        (project.root / name).unlink()
    assert project.run("test", "--list", "--changed").stdout == "t\n"
    project.run("test", "--archive", "t.tar.gz", cwd=tmp_path)
    refused = project.run("test", "--archive", "t.tar.gz", "--update", cwd=tmp_path, status=2)
    assert "--update needs the project's sources" in refused.stderr


def test_update_writes_only_what_merely_differs(suite):
    def referring(name, script, *references, **fields):
        first, *others = [str(suite.root / each) for each in references or [name]]
        return shell(name, script, expected_output=first, other_outputs=others, **fields)

    names = [
        "plain",
        "close",
        "crashes",
        "nan",
        "silent",
        "a",
        "b",
        "shared",
        "fought",
        "kept",
        "u",
    ]
    for name in [*names, "target"]:
        suite.write(name, "1.0\n")
    (suite.root / "link").symlink_to("target")
    suite.declare(
        referring("plain", "echo time; echo 2; echo noise >&2", ignore_lines=["time"]),
        shell("follower", "true", after=["plain"]),
        referring("close", "echo 1.001", tolerance=0.1),
        referring("crashes", "echo 2; exit 1"),
        referring("nan", "echo nan"),
        referring("silent", "true"),
        referring("link", "echo 2"),
        referring("missing", "echo 2", "new/file"),
        referring("listed", "echo 2", "a", "b"),
        shell("file", "printf 2 > u", expected_files={"u": str(suite.root / "u")}),
        *(referring(f"shared{n}", f"echo 2.0{n}", "shared", tolerance=0.1) for n in (1, 2)),
        *(referring(f"fought{n}", f"echo {n}", "fought") for n in (2, 3)),
        *(referring(f"kept{n}", f"echo {n}.0", "kept") for n in (1, 2)),
    )
    results = suite.results("--update", status=1)
    texts = {name: (suite.root / name).read_text() for name in [*names, "target", "new/file"]}
    assert {name: text for name, text in texts.items() if text != "1.0\n"} == {
        "plain": "time\n2\n",
        "target": "2\n",
        "new/file": "2\n",
        "a": "2\n",
        "u": "2",
        "shared": "2.01\n",
    }
    failed = [name for name, status in statuses(results).items() if status != "passed"]
    assert failed == ["crashes", "nan", "silent", "fought2", "fought3", "kept2"]
    assert results["fought3"]["reason"].startswith(
        "fought is not updated: fought2 and fought3 would write different results to it"
    )
    assert results["listed"]["updated"] == [str(suite.root / "a")]
    assert statuses(suite.results(status=1)) == statuses(results)


def test_repeats_that_differ_update_nothing(suite):
    reference = suite.write("want", "1\n")
    suite.declare(shell("t", "echo $$", expected_output=str(reference)))
    reason = suite.results("--update", "--repeat", 2, status=1)["t"]["reason"]
    assert reason.startswith("want is not updated: two repeats of t would write different results")
    assert reference.read_text() == "1\n"


def test_an_update_is_listed_and_vouches_for_no_other_reference(suite):
    reference = suite.write("want", "1\n")
    suite.declare(shell("t", "echo 2", expected_output=str(reference)))
    assert "updated 1 reference\n  want\n" in suite.run("test", "--update").stdout
    reference.write_text("1\n")
    suite.run("test", "--changed", status=1)


def test_an_interrupted_run_updates_nothing(suite):
    reference = suite.write("want", "1\n")
    suite.declare(
        shell("t", "echo 2", expected_output=str(reference)),
        shell("slow", 'touch "$SUITE/started"; sleep 600', after=["t"]),
    )
    with suite.start("--update") as run:
        wait_until((suite.root / "started").exists)
        run.send_signal(signal.SIGINT)
        assert "want is not updated: the run was interrupted" in run.communicate()[0]
    assert reference.read_text() == "1\n"


def test_a_reference_is_whole_if_its_writing_is_cut_short(tmp_path, monkeypatch):
    def cut_short(paths):
        yield b"half"
        assert (tmp_path / "want").read_text() == "old"
        raise KeyboardInterrupt

    monkeypatch.setattr(updating, "blocks_of", cut_short)
    (tmp_path / "want").write_text("old")
    offer = Offer(str(tmp_path / "want"), "copy", None, True)
    run = Run("demo", [Result(manifest.Test("t"), "passed", offers=[offer])], 0, 0)
    with pytest.raises(KeyboardInterrupt):
        updating.with_updates(run, [])
    assert os.listdir(tmp_path) == ["want"]
    assert (tmp_path / "want").read_text() == "old"
    refused = updating.with_updates(run, [str(tmp_path)]).results[0]
    assert refused.reason.endswith("is not updated: the build makes it")
    refused = updating.with_updates(run, [], varied=["t"]).results[0]
    assert refused.reason.endswith("is not updated: its test may have run only some of its cases")
