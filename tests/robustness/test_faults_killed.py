"""SIGKILL at any moment: the next command heals the folder, and nothing passes that didn't."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from robustness.commands import IDLE, assert_whole, ninja, statuses, until

OUTPUTS = {
    "command": "gen/table/table.h",
    "compile": "obj/*/main.c.o",
    "archive": "lib/libcore.a",
    "link": "bin/app",
}


def killed_at(project, moment, *arguments):
    """False if the command had fewer moments, and ended well."""
    command = [sys.executable, Path(__file__).with_name("die_at.py"), str(moment), *arguments]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


def test_at_each_write_of_a_generation(app):
    n, kept = 7, set()
    for moment in itertools.count(1):
        with open(app.root / "build.recipe", "a") as file:
            file.write("# An edit.\n")
        if not killed_at(app, moment, "generate", "-D", f"n={100 + moment}"):
            break
        if moment % 2:
            ninja(app.build)
        else:
            app.run("build")
        before, n = n, int(app.output_of("app"))
        assert n in (before, 100 + moment)
        kept.add(n == before)
        assert f'"text": "{n}"' in (app.build / ".recipe/choices.json").read_text()
        assert f"^{n}$" in (app.build / "tests.json").read_text()
        assert moment % 2 or not list(app.build.rglob("*.tmp"))
    assert moment > 8 and kept == {True, False}


def test_in_the_first_generation(project):
    project.recipe("option n { default = 1 }")
    for moment in itertools.count(1):
        if not killed_at(project, moment, "generate", "-B", f"b{moment}"):
            break
        assert IDLE in project.run("build", "-B", f"b{moment}").stdout
    assert moment > 5


def test_recipe_alone_while_ninja_runs_on(app, gates, start):
    gates.trap("link")
    first = start("build", "-D", "n=8")
    gates.reach("link")
    first.kill("recipe")
    second = start("build", "-D", "n=9")
    second.waits()
    assert "the rest of a killed build" in second.output
    gates.free("link")
    second.ends()
    assert_whole(app, 9)


def test_recipe_and_ninja_while_a_compiler_runs_on(app, gates, start):
    (app.build / "bin/app").unlink()
    gates.trap("link")
    first = start("build")
    gates.reach("link")
    first.kill("group")
    second = start("build")
    second.waits()
    gates.free("link", succeed=False)
    second.ends()
    assert_whole(app, 7)


@pytest.mark.parametrize("step", OUTPUTS)
def test_everything_with_an_output_half_written(app, gates, start, step):
    """No input is newer, so Ninja's log still vouches for the output."""
    [output] = app.build.glob(OUTPUTS[step])
    output.unlink()
    gates.trap(step)
    first = start("test")
    gates.reach(step)
    first.kill()
    assert output.read_text() == "half\n"
    assert_whole(app, 7)


def test_at_moments_spread_over_a_whole_run(app, start, moments=6):
    """Which moments these are depends on the machine. Any must do."""
    began = time.monotonic()
    app.run("test", "-D", "n=8")
    seconds = time.monotonic() - began
    for moment in range(moments):
        app.run("clean")
        run = start("test")
        time.sleep(seconds * (moment + 2) / (moments + 2))
        run.kill(["recipe", "group", "all"][moment % 3])
        assert_whole(app, 8)


def test_a_linker_alone(app, gates, start):
    (app.build / "bin/app").unlink()
    gates.trap("link")
    gates.free("link", succeed=False)
    app.run("build", status=1)
    assert_whole(app, 7)


def test_finished_work_is_kept(app, gates, start):
    gates.trap("link")
    first = start("build", "-D", "n=8")
    gates.reach("link")
    first.kill()
    output = app.run("build").stdout
    assert "link" in output and "compile" not in output and "archive" not in output


def test_while_tests_run(app, gates, start):
    reports = ["--junit", "report.xml", "--html", "report.html"]
    app.run("test", *reports)
    gates.trap("test")
    run = start("test", *reports)
    gates.reach("test")
    below = psutil.Process(run.process.pid).children(recursive=True)
    run.kill("recipe")
    until(lambda: not any(map(is_running, below)))
    assert not list(app.root.glob("report.*"))
    assert statuses(app, "--failed")["gated"] == "passed"


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_earlier_report_does_not_outlast_a_mistake(app):
    app.run("test", "--junit", "report.xml")
    app.recipe("executable")
    app.run("test", "--junit", "report.xml", status=2)
    assert not (app.root / "report.xml").exists()


def test_at_each_write_of_an_install(app, tmp_path):
    prefix, seen = tmp_path / "prefix", set()
    app.run("install", "--prefix", prefix)
    for moment in itertools.count(6):  # Those before are the generation's.
        app.run("install", "--prefix", prefix, "-D", "n=7")
        assert sorted(os.listdir(prefix / "bin") + os.listdir(prefix / "lib")) == [
            "app",
            "libcore.a",
        ]
        if not killed_at(app, moment, "install", "--prefix", prefix, "-D", "n=8"):
            break
        assert subprocess.check_output([prefix / "bin/app"], text=True) in ("7", "8")
        seen |= {path.name for path in prefix.rglob("*.installing")}
    assert seen == {".app.installing", ".libcore.a.installing"}


def test_while_cleaning_all(project):
    project.recipe("")
    for moment in itertools.count(1):
        project.run("build")
        if not killed_at(project, moment, "clean", "--all"):
            break
    assert moment > 10 and not project.build.exists()
