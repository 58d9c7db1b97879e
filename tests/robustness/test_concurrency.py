"""Several commands on one build folder wait for each other, say so, and never deadlock."""

import json
import subprocess

import pytest
from robustness.commands import WAITING, assert_whole, statuses

from support import MAIN, Project


@pytest.mark.parametrize("first, step", [("build", "link"), ("install", "link"), ("test", "test")])
def test_all_other_commands_wait_for_one(app, gates, start, tmp_path, first, step):
    def install(name):
        return ["install", "--prefix", tmp_path / name]

    gates.trap(step)
    running = start(*(install("first") if first == "install" else [first]), "-D", "n=8")
    gates.reach(step)
    others = [
        start("build", "-D", "n=9"),
        start("test", "-D", "n=10"),
        start("clean"),
        start(*install("second"), "-D", "n=11"),
        start("test", "-D", "n=12", "--shard", "1/2"),
    ]
    for other in others:
        other.waits()
    gates.free(step)
    for each in [running, *others]:
        each.ends()  # A test passes only with the program that its own -D asked for.
    for name, n in [("second", "11"), *[("first", "8")] * (first == "install")]:
        assert subprocess.check_output([tmp_path / name / "bin/app"], text=True) == n
    assert_whole(app, 7, "-D", "n=7")


def test_a_run_that_waited_sees_what_changed_meanwhile(app, gates, start):
    gates.trap("test")
    first = start("test")
    gates.reach("test")
    second = start("test", "--filter", "shows")
    second.waits()
    with open(app.root / "build.recipe", "a") as file:
        file.write("test shows_too { run = [app], pass_regex = ['^7$'] }\n")
    app.run("generate")
    gates.free("test")
    first.ends()
    assert "2 passed" in second.ends()


def test_plain_ninja_waits_to_regenerate(app, gates, start):
    gates.trap("link")
    first = start("build", "-D", "n=8")
    gates.reach("link")
    (app.root / "build.recipe").touch()
    plain = start("-C", "build", program="ninja")
    plain.waits()
    gates.free("link")
    first.ends()
    plain.ends()
    assert_whole(app, 8)


def test_commands_that_waited_for_a_folder_that_is_cleaned_away(app, gates, start):
    gates.trap("test")
    first = start("test")
    gates.reach("test")
    clean = start("clean", "--all")
    clean.waits()
    later = [start("build", "-D", "n=8"), start("test", "-D", "n=8"), start("build", "-D", "n=8")]
    for each in later:
        each.waits()
    gates.free("test")
    for each in [first, clean, *later]:
        each.ends()
    assert_whole(app, 8)


def test_reading_commands_do_not_wait_for_tests(app, gates, start):
    gates.trap("test")
    running = start("test")
    gates.reach("test")
    for command in (["build"], ["test", "--list"], ["targets"], ["generate"], ["explain", "app"]):
        assert WAITING not in app.run(*command).stderr
    gates.free("test")
    running.ends()


def test_shards_run_at_once(project, start, tmp_path):
    """No test can end before all have begun."""
    project.write("main.c", MAIN)
    (tmp_path / "begun").mkdir()
    project.write(
        "meet.sh", ': > "$1/$2"; until [ $(ls "$1" | wc -l) = 3 ]; do sleep .05; done; $3'
    )
    project.recipe("""
        program sh
        executable app { sources = ["main.c"] }
        for i in range(3) { test "t{i}" { run = [sh, path("meet.sh"), path("../begun"), i, app] } }
    """)
    shards = [start("test", "--shard", f"{i}/3", "--timeout", "200") for i in (1, 2, 3)]
    assert all("1 passed" in shard.ends() for shard in shards)
    history = json.loads((project.build / ".recipe/test-history.json").read_text())
    assert [record[0] for record in history["tests"].values()] == ["passed"] * 3


def nested(project, *arguments):
    words = ", ".join(f"'{word}'" for word in project.command(*arguments)[1:])
    return f"[path('{project.command()[0]}'), {words}]"


def test_a_command_and_a_test_may_run_recipe_on_another_folder(project, tmp_path):
    inner = Project(tmp_path / "inner")
    inner.write("main.c", MAIN)
    inner.recipe('executable app { sources = ["main.c"], test t }')
    project.write("main.c", MAIN)
    project.recipe(f"""
        command sub {{
          run = {nested(project, "build", "-C", inner.root, "-B", "b")}, outputs = ["b/bin/app"]
        }}
        executable app {{ sources = ["main.c"], uses = [sub], install = true, test own }}
        test other {{ run = {nested(project, "test", "-C", inner.root)}, after = ["own"] }}
        test installs {{
          run = {nested(project, "install", "-C", project.root, "--prefix", "p")}, after = ["own"]
        }}
    """)
    assert statuses(project) == dict.fromkeys(["own", "other", "installs"], "passed")


def test_recipe_inside_recipe_on_the_same_folder_is_refused(project):
    project.recipe(f"""
        command again {{ run = {nested(project, "build", "-C", project.root)}, outputs = ["x"] }}
        test tests {{ run = {nested(project, "test", "-C", project.root)} }}
        test cleans {{ run = {nested(project, "clean", "-C", project.root)} }}
    """)
    assert "would wait forever" in project.run("build", "again", status=1).stdout
    assert project.run("test", status=1).stdout.count("needs a build folder of its own") == 2
