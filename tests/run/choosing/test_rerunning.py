"""`--changed` and `--failed` err on the side of running."""

import subprocess

import pytest
from run.harness import shell, statuses

from support import MAIN


def test_changed_sees_a_file_however_it_is_named(suite, tmp_path):
    root, elsewhere = suite.root, tmp_path / "elsewhere"
    elsewhere.mkdir()
    texts = {
        "variable": f"{root}/variable",
        "list": f"/no/such:{root}/list:/nor/this",
        "flag": f"--mesh={root}/flag",
        "short": f"-f{root}/short",
        "with space": f"--mesh={root}/with space",
        "shell": f"sort <{root}/shell|head",
        "folder/deep/file": f"{root}/folder",
        "glob/a.in": f"cat {root}/glob/*.in",
        "../elsewhere/file": f"{elsewhere}/file",
        "../elsewhere/data/file": f"{elsewhere}/data",
    }
    others = ["relative", "linked/file", "launcher", "same"]
    for name in [*texts, *others]:
        suite.write(name, "1")
    (root / "data").mkdir()
    (root / "data/link").symlink_to(root / "linked")
    (root / "data/circle").symlink_to(root / "data")
    suite.declare(
        *(shell(name, "true", env={"A": text}) for name, text in texts.items()),
        shell("relative", "true ./relative", cwd=str(root)),
        shell("linked/file", "true", inputs=[f"{root}/data"]),
        shell("launcher", "true", mpi_args=["--rankfile", f"{root}/launcher"]),
        shell("same", "true / /dev/null /proc/uptime"),
    )
    suite.run("test")
    assert suite.listed("--changed") == []
    for name in [*texts, *others]:
        suite.write(name, "2")
    assert suite.listed("--changed") == [*texts, *others[:-1]]


def test_changed_sees_the_inherited_variables_that_matter(suite):
    suite.declare(shell("named", 'test "$MODE" != bad'), shell("other", "true"))
    suite.run("test")

    def changed(**env):
        return suite.run("test", "--list", "--changed", env=env).stdout.split()

    assert changed(MODE="bad", UNRELATED="1") == ["named"]
    assert changed(OMP_SCHEDULE="guided") == ["named", "other"]


def test_changed_follows_prerequisites_and_tells_output_from_an_edit(suite):
    script, folder = suite.write("make.sh", "echo 1 > mesh"), suite.write("shared/a", "").parent
    edited = suite.write("edited", "1")
    shared = {"cwd": str(folder), "inputs": [str(folder)]}
    suite.declare(
        {"name": "make", "command": ["sh", str(script)], **shared},
        shell("solve", "true", after=["make"], **shared),
        shell("plot", "true", after=["solve"]),
        shell("edits", 'echo 2 > "$SUITE/edited"', inputs=[str(edited)]),
    )
    suite.run("test")
    assert suite.listed("--changed") == ["edits"]
    suite.run("test")
    script.write_text("echo 2 > mesh")
    suite.run("test", "--filter", "make")
    assert suite.listed("--changed", "--exclude", "make") == ["make", "solve", "plot"]


def test_changed_sees_an_outside_library_that_another_loads(suite, tmp_path):
    def build(name, text, *flags):
        (tmp_path / "source.c").write_text(text)
        command = ["cc", "source.c", "-o", name, "-L.", f"-Wl,-rpath,{tmp_path},--no-as-needed"]
        subprocess.run([*command, *flags], cwd=tmp_path, check=True)

    build("libinner.so", "int inner = 1;", "-shared")
    build("libouter.so", "int outer;", "-shared", "-linner")
    build("app", MAIN, "-louter")
    suite.declare({"name": "app", "command": [f"{tmp_path}/app"]}, shell("other", "true"))
    suite.run("test")
    assert suite.listed("--changed") == []
    build("libinner.so", "int inner = 2;", "-shared")
    assert suite.listed("--changed") == ["app"]


def test_a_failure_is_taken_up_in_the_shard_where_it_ran(suite):
    def failed():
        return [suite.listed("--failed", "--shard", f"{number}/2") for number in (1, 2)]

    tests = [shell("a", "false", by_default=False), shell("b", "false"), shell("c", "true")]
    suite.declare(*tests)
    suite.run("test", status=1)
    assert failed() == [["b"], []] and suite.listed("--shard", "1/2") == ["b"]
    suite.run("test", "--filter", "a", status=1)
    assert failed() == [["a", "b"], []]
    suite.run("test", "--shard", "1/2", status=1)
    suite.declare(shell("added", "true"), *tests)
    assert failed() == [["a", "b"], []] and suite.listed("--shard", "2/2") == ["b"]


@pytest.mark.parametrize("env", [{"GTEST_FILTER": "A.Good"}, {"GTEST_TOTAL_SHARDS": "2"}])
def test_a_filtered_pass_clears_nothing(suite, env):
    filtered = '[ "$GTEST_FILTER$GTEST_TOTAL_SHARDS" ]'
    suite.declare(
        shell("passes", filtered), shell("skips", f"{filtered} && exit 77"), shell("good", "true")
    )
    suite.run("test", status=1)
    assert statuses(suite.results(env=env))["passes"] == "passed"
    assert suite.listed("--failed") == suite.listed("--changed") == ["passes", "skips"]
    suite.run("test", "--failed", env={"GTEST_FILTER": "*"})
    assert suite.listed("--failed") == []
