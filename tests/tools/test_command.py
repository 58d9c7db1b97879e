"""A command runs as if for the first time."""

import os

import pytest
from robustness.commands import IDLE

MAIN = 'int printf(const char *, ...);\n#include "n.h"\nint main(void) { printf("%d", N); }\n'


@pytest.fixture
def app(project):
    project.write("main.c", MAIN)
    project.recipe("""
        program sh
        command c { run = [sh, path("c.sh")], outputs = ["n.h"] }
        executable app { sources = ["main.c"], uses = [c] }
    """)
    return project


def shown(project, script):
    project.write("c.sh", script)
    project.run("build")
    assert IDLE in project.run("build").stdout
    return project.output_of("app")


def test_an_old_output_does_not_stand_in_for_one_that_is_not_written(app):
    assert shown(app, "echo '#define N 1' > n.h") == "1"
    app.write("c.sh", "echo '#define N 2' > other.h")
    for _ in range(2):
        assert "command `c` did not write n.h" in app.run("build", status=1).stdout


def test_an_old_depfile_does_not_either(project):
    project.recipe("""
        program sh
        command c { run = [sh, path("c.sh")], outputs = ["out"], depfile = "sub/d" }
    """)
    project.write("c.sh", "mkdir sub; echo out: > sub/d; : > out")
    project.run("build", "c")
    project.write("c.sh", ": > out")
    assert "did not write sub/d" in project.run("build", "c", status=1).stdout


def test_files_of_an_earlier_run_are_gone_but_its_folders_stay(app):
    script = "echo '#include \"more.h\"' >> n.h; mkdir -p state; echo x >> state/runs\n"
    assert shown(app, script + "echo '#define N 1' > more.h") == "1"
    assert shown(app, script + "echo '#define N 2' > more.h") == "2"
    assert (app.build / "gen/c/n.h").read_text().count("include") == 1
    app.write("c.sh", script)
    assert "more.h" in app.run("build", status=1).stdout
    assert (app.build / "gen/c/state/runs").read_text() == "x\n" * 3


@pytest.mark.parametrize("copy", ["cp -p", "ln", "ln -s"])
def test_an_output_that_always_has_the_same_old_date(app, copy):
    for value in "12":
        header = app.write(f"{value}.h", f"#define N {value}\n")
        os.utime(header, (1e9, 1e9))
        assert shown(app, f"{copy} {header} n.h") == value
        assert header.stat().st_mtime == 1e9


def test_an_output_that_comes_out_the_same_compiles_nothing(app):
    shown(app, "echo '#define N 1' > n.h")
    app.write("c.sh", "printf '#define N 1\\n' > n.h")
    said = app.run("build").stdout
    assert "run gen/c/n.h" in said and "compile" not in said


def test_an_output_that_only_marks_other_work_is_new_each_time(project):
    project.recipe("""
        program sh
        command a { run = [sh, path("a.sh")], outputs = ["done"] }
        command b { run = [sh, "-c", "cat ../a/work"], inputs = [a]
          outputs = ["b"], capture = true }
    """)
    for value in "12":
        project.write("a.sh", f"printf {value} > work; echo yes > done")
        project.run("build", "b")
        assert (project.build / "gen/b/b").read_text() == value
