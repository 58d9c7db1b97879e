"""Commands with no outputs."""

import pytest

from support import MAIN


def test_a_task_runs_once_each_time_that_it_is_named(project):
    project.write("main.c", MAIN)
    project.recipe("""
        program sh
        executable app { sources = ["main.c"], by_default = false }
        let script = '$0 && echo ran >> $1 && echo "// edited" >> $2 && echo shown'
        command edit { run = [sh, "-c", script, app, path("runs"), path("main.c")] }
        command fail { run = [sh, "-c", "exit 3"] }
    """)
    project.run("build")
    assert not (project.root / "runs").exists()
    for count in (1, 2):
        done = project.run("build", "edit", "app")
        assert "shown" in done.stdout and not done.stderr
        assert (project.root / "runs").read_text() == "ran\n" * count
    project.run("build", "fail", status=1)
    assert "exit 3" in project.run("explain", "fail").stdout
    assert project.json("targets")["targets"][1]["files"] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('library a { uses = ["job"] }', "it is a task, and nothing can use it"),
        ('test a { run = ["job"] }', "it is a task, and nothing can use it"),
        ("command a { run = [sh], capture = true }", "`capture` needs `outputs`"),
        ("command a { run = [sh], outputs = [] }", "at least one output"),
    ],
)
def test_a_forgotten_output_is_an_error(project, text, message):
    project.recipe(f"program sh\ncommand job {{ run = [sh] }}\n{text}")
    assert message in project.run("generate", status=2).stderr
