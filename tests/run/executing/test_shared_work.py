"""`scratch`, `cleanup` and `stdin`, from a recipe."""

import pytest
from run.harness import statuses

SHARING = """
program sh
defaults test { scratch = "mesh" }
test write { run = [sh, "-c", 'test ! -e log && cat >log'], stdin = "start.txt" }
for n in [1, 2, 3] {
  test "add_{n}" { run = [sh, "-c", "mkdir held; echo {n} >>log; sleep 0.1; rmdir held"] }
}
test read { run = [sh, "-c", "cat log"], after = ["late"], expected_output = "whole.txt" }
test late { run = [sh, "-c", "cat extra >>log"], data = ["extra"] }
test apart { run = [sh, "-c", "test ! -e log"], scratch = "other" }
"""
SHARERS = ["write", "add_1", "add_2", "add_3", "read", "late"]
FIXTURE = """
program sh
defaults test { cwd = "." }
test tidy { run = [sh, "-c", "test ! -e busy && rm made"], by_default = false }
test make { run = [sh, "-c", "touch made; test ! -e broken"], cleanup = ["tidy"] }
test use { run = [sh, "-c", "touch busy; sleep 0.3; rm busy; test -e made"], after = ["make"] }
"""
MISTAKES = {
    'cleanup = ["bb"]': "no test is named `bb`",
    'scratch = "x", cwd = "."': "can't have both `scratch` and `cwd`",
    'scratch = ""': "`scratch` needs a name",
    'procs = 2, launch = false, framework = "gtest"': "can't collect the reports",
    "programs = [{ run = [sh] }]": "`programs` stands in place of `run`",
    "run = none, programs = [{ run = [sh], rank = 2 }]": "did you mean `ranks`?",
    'run = none, programs = [{ run = ["absent"] }]': "no target is named `absent`",
    "run = none, programs = [{ run = [sh] }], procs = 2": "but its `programs` have 1",
    "gpus_per_rank = 1.5": "a whole number from 1, or a share of one GPU",
    "gpus_per_rank = 1, gpus = 2": "`gpus_per_rank` stands in place of `gpus`",
}


@pytest.fixture
def sharing(project):
    project.recipe(SHARING)
    project.write("start.txt", "0\n")
    project.write("extra", "4\n")
    project.write("whole.txt", "0\n1\n2\n3\n4\n")
    return project


def listed(project, *arguments):
    return project.run("test", "--list", *arguments).stdout.split()


def test_sharers_take_turns_in_a_folder_that_each_round_empties(sharing):
    for arguments in (["--repeat", 2], ["--across", "profile=debug,release"]):
        results = sharing.json("test", "-j", 8, *arguments)["tests"]
        assert {result["status"] for result in results} == {"passed"}
    assert (sharing.build / "testing/scratch/mesh/log").read_text() == "0\n1\n2\n3\n4\n"


def test_sharers_stay_together_when_work_is_saved(sharing):
    assert sorted(listed(sharing, "--shard", f"{n}/2") for n in (1, 2)) == [["apart"], SHARERS]
    assert listed(sharing, "--affected-by", "start.txt") == SHARERS
    sharing.run("test")
    assert listed(sharing, "--changed") == []
    sharing.write("start.txt", "nought\n")
    sharing.run("test", "--filter", "write")
    assert statuses(sharing.results("--changed", status=1))["read"] == "failed"
    assert listed(sharing, "--failed") == SHARERS


def test_input_travels_in_an_archive(sharing, tmp_path):
    outside = tmp_path / "outside.txt"
    (sharing.root / "start.txt").rename(outside)
    sharing.recipe(SHARING.replace("start.txt", str(outside)))
    sharing.run("archive", "-o", tmp_path / "a.tgz")
    outside.unlink()
    assert set(statuses(sharing.results("--archive", tmp_path / "a.tgz")).values()) == {"passed"}
    reason = sharing.results("--filter", "write", status=1)["write"]["reason"]
    assert reason.endswith("outside.txt: No such file or directory")


def test_a_cleanup_comes_last_whatever_the_verdict(project):
    project.recipe(FIXTURE)
    assert listed(project, "--filter", "use") == ["tidy", "make", "use"]
    assert set(statuses(project.results("-j", 4)).values()) == {"passed"}
    project.write("broken", "")
    for arguments in ([], ["--fail-fast"]):
        found = statuses(project.results(*arguments, status=1))
        assert found == {"tidy": "passed", "make": "failed", "use": "not_run"}
        assert not (project.root / "made").exists()


def test_mistakes_are_located(project):
    tests = [f"test t{n} {{ run = [sh], {text} }}" for n, text in enumerate(MISTAKES)]
    project.recipe("\n".join(["program sh", *tests]))
    errors = project.run("check", status=2).stderr.split("build.recipe:")[1:]
    by_line = {int(error.partition(":")[0]): error for error in errors}
    for line, message in enumerate(MISTAKES.values(), 3):
        assert message in by_line[line]


def test_a_cleanup_cannot_come_first(project):
    project.recipe(FIXTURE.replace('cleanup = ["tidy"]', 'cleanup = ["tidy"], after = ["tidy"]'))
    assert "wait for each other: make -> tidy -> make" in project.run("check", status=2).stderr
