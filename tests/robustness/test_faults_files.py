"""Damaged state, full disks, closed pipes and read-only folders."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from robustness.commands import assert_whole, ninja, statuses, write_app

from support import MAIN

FORMATS = Path(__file__).with_name("formats")
STATE = [
    *("build.ninja", "tests.json", "compile_commands.json", ".ninja_log", ".ninja_deps"),
    *(".recipe/choices.json", ".recipe/choices.json.copy", ".recipe/generation.json"),
    *(".recipe/targets.json", ".recipe/lookups", ".recipe/trees", ".recipe/inputs.d"),
    *(".recipe/test-history.json", ".recipe/all.ninja", ".recipe/goal.ninja"),
    *(".recipe/reads.json", ".recipe/ledger.jsonl"),
]


def shell(project, script, mounts=False):
    """Run a script in which `recipe` is the command; with `mounts`, in a namespace of its own."""
    script = f'recipe() {{ {shlex.join(project.command())} "$@"; }}\n{script}'
    command = [*["unshare", "-rm"] * mounts, "bash", "-ec", script]
    env = os.environ | project.env
    env.pop("PYTHONUNBUFFERED", None)
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr, done.stderr
    return done


def cut_off(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("damage", [cut_off, Path.unlink])
def test_each_state_file_heals(app, damage):
    app.run("test")
    for name in STATE:
        damage(app.build / name)
        if name.endswith(("lookups", "trees", ".copy")):  # Only a generation uses these.
            (app.root / "build.recipe").touch()
        assert statuses(app, "--filter", "shows") == {"shows": "passed"}, name
        if name.endswith("all.ninja"):
            app.run("build")
        assert app.output_of("app") == "7", name
        if ".json" in name and not name.endswith(".jsonl"):
            assert json.loads((app.build / name).read_text()), name
    assert_whole(app, 7)


def test_options_are_not_dropped_when_both_copies_are_damaged(app):
    for name in ("choices.json", "choices.json.copy"):
        cut_off(app.build / ".recipe" / name)
    assert "give the -D options again" in app.run("build", status=2).stderr
    app.run("clean", "--all")
    assert_whole(app, 1)


def test_a_damaged_history_does_not_mean_that_nothing_failed(app):
    app.run("test")
    cut_off(app.build / ".recipe/test-history.json")
    assert "needs an earlier run" in app.run("test", "--failed", status=4).stderr
    assert len(statuses(app, "--changed")) == 2


def test_files_of_a_later_release(app):
    def from_the_future(name):
        path = app.build / name
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99, "new": []}))
        return path.read_text()

    app.run("test")
    for name in ("tests.json", "targets.json", "generation.json", "test-history.json"):
        from_the_future(name if name == "tests.json" else f".recipe/{name}")
        assert len(statuses(app)) == 2
    later = from_the_future(".recipe/choices.json")
    assert "use the newer recipe" in app.run("build", status=2).stderr
    assert (app.build / ".recipe/choices.json").read_text() == later


def test_a_disk_that_is_full_at_each_stage(project, gates):
    write_app(project, gates).build.mkdir()
    done = shell(
        project,
        """
        mount -t tmpfs -o size=1m tmpfs build
        recipe test -D n=7 > /dev/null
        for pages in 0 1 2 4 8 12; do
          recipe clean
          touch build.recipe
          cat /dev/zero > build/filler 2> /dev/null || truncate -s -$((pages * 4096)) build/filler
          recipe test > said 2>&1 && echo passed || grep -ao -m1 'No space left' said || cat said
          rm build/filler
          recipe test > /dev/null
          build/bin/app; echo
        done
        """,
        mounts=True,
    )
    lines = done.stdout.splitlines()
    assert lines[1::2] == ["7"] * 6, done.stdout
    assert lines[0] == "No space left" and set(lines[::2]) <= {"No space left", "passed"}


def test_output_that_a_full_disk_lost_does_not_pass(project):
    project.build.mkdir()
    project.recipe("""
        program sh
        test t { run = [sh, "-c", "cat /dev/zero > big 2>&-; echo BAD; :"], fail_regex = ["BAD"] }
    """)
    script = "mount -t tmpfs -o size=1m tmpfs build; recipe test --json || :"
    [result] = json.loads(shell(project, script, mounts=True).stdout)["tests"]
    assert result["status"] == "failed" and "No space left" in result["reason"]


def test_a_full_prefix_keeps_the_installed_files(app):
    script = """
        mkdir prefix; mount -t tmpfs -o size=256k tmpfs prefix
        recipe install --prefix prefix > /dev/null
        cat /dev/zero > prefix/filler 2> /dev/null || :
        recipe install --prefix prefix -D n=8 > /dev/null || prefix/bin/app
        rm prefix/filler
        recipe install --prefix prefix > /dev/null; prefix/bin/app; ls -A prefix/bin
    """
    done = shell(app, script, mounts=True)
    assert done.stdout == "78app\n" and "No space left" in done.stderr


def test_read_only_sources_and_home(project, tmp_path):
    project.write("main.c", MAIN)
    project.recipe('executable app { sources = glob("*.c"), install = true, test t }')
    (tmp_path / "home").mkdir()
    script = """
        for each in . ../home; do mount --bind $each $each; mount -o remount,bind,ro $each; done
        cd "$PWD"; export HOME=$(realpath ../home); unset XDG_CACHE_HOME XDG_CONFIG_HOME CCACHE_DIR
        if touch written 2> /dev/null; then exit 1; fi
        recipe build || echo "status $?"
        recipe test -B ../out
        recipe install -B ../out --prefix ../prefix
        recipe check; ninja -C ../out; recipe clean --all -B ../out
    """
    done = shell(project, script, mounts=True)
    assert "status 2" in done.stdout and "name another build folder with -B" in done.stderr
    assert "1 passed" in done.stdout and (tmp_path / "prefix/bin/app").exists()


@pytest.mark.parametrize("command", ["build -D n=8", "test -D n=8", "targets -D n=8"])
def test_a_closed_pipe(app, command):
    reader, writer = os.pipe()
    os.close(reader)
    command = app.command(*command.split())
    done = subprocess.run(command, cwd=app.root, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
    assert_whole(app, 8)


def test_output_that_is_closed_or_full(app):
    script = """
        recipe test -D n=8 >&- <&-; recipe test -D n=9 >&- 2>&-
        recipe targets > /dev/full || echo $?
        recipe test --json > /dev/full || echo $?
        recipe build nothing 2> /dev/full || echo $?
    """
    done = shell(app, script)
    assert done.stdout.split() == ["2", "2", "2"] and "No space left" in done.stderr
    assert_whole(app, 9)
    assert "regenerate" not in ninja(app.build)


def test_stored_choices_and_history_of_format_1(project):
    """The files in formats/ are never changed: a new format gets a new folder."""
    shutil.copytree(FORMATS / "1/state", project.build / ".recipe")
    project.write("main.c", "int main(void) { return N + MORE; }\n")
    project.recipe("""
        option n { default = 1 }
        option data { type = "path", default = "." }
        executable app { sources = ["main.c"], defines = ["N={n}"]
          for name in ["good", "bad"] {
            test "{name}" { exit_code = 9, env = { DATA = data }, args = [name] }
          }
        }
    """)
    [test] = project.results("--failed").values()
    assert (test["name"], test["status"]) == ("bad", "passed")
    assert test["env"] == {"DATA": f"{project.root}/inputs"}
    assert json.loads((project.build / "tests.json").read_text())["profile"] == "debug"


def test_a_stored_manifest_of_format_1():
    from recipe_build.state import manifest

    stored = json.loads((FORMATS / "1/tests.json").read_text())
    loaded = manifest.load(str(FORMATS / "1/tests.json"))
    assert loaded.mpis["mpi"].flavor == "mpich" and len(loaded.tests) == len(stored["tests"]) > 2
    for fields, test in zip(stored["tests"], loaded.tests, strict=True):
        assert {name: getattr(test, name) for name in fields} == fields


def test_an_installed_package_of_format_1(project):
    prefix = shutil.copytree(FORMATS / "1/prefix", project.root / "prefix")
    project.write("prefix/include/sums.h", "int sum(void);\n")
    project.write("sum.c", "#include <math.h>\ndouble v = 1600;\nint sum() { return sqrt(v); }\n")
    shell(project, "cc -c sum.c && ar qcs prefix/lib/libsums.a sum.o")
    project.write("main.c", "#include <sums.h>\nint main(void) { return sum() + SUMS; }\n")
    project.recipe("""
        package sums { version = ">=1.2", features = { devices = ["cpu"] } }
        executable app { sources = ["main.c"], uses = [sums], test t { exit_code = 42 } }
    """)
    assert statuses(project, env={"CMAKE_PREFIX_PATH": str(prefix)}) == {"t": "passed"}
