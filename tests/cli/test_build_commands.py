"""build, options and clean, and what all commands share."""

import pytest

from recipe_build.cli.main import COMMANDS
from support import MAIN


@pytest.fixture
def app(project):
    project.write("main.c", MAIN)
    project.write(
        "sub/build.recipe", 'executable other { sources = ["../main.c"], by_default = false }'
    )
    project.recipe("""
        option level { default = 1, help = "How much" }
        option data { type = "path" }
        executable app { sources = ["main.c"] }
        include("sub")
    """)
    return project


def values(project, *arguments, **keywords):
    options = project.json("options", *arguments, **keywords)["options"]
    return {option["name"]: option["value"] for option in options}


def test_only_what_was_given_is_remembered(app):
    assert values(app)["level"] == 1
    text = (app.root / "build.recipe").read_text()
    app.write("build.recipe", text.replace("default = 1", "default = 2"))
    assert values(app)["level"] == 2
    app.run("generate", "-D", "level=7", "-D", "data=x", "--profile", "debug", cwd=app.root / "sub")
    assert (values(app)["level"], values(app)["data"]) == (7, str(app.root / "sub/x"))
    assert "level           7 (default: 2)" in " ".join(app.run("options").stdout.splitlines())
    assert "profile: debug" in app.run("options").stdout
    assert values(app, "-U", "level")["level"] == 2


def test_variables_are_remembered_until_they_are_reset(app):
    app.run("generate", env={"CFLAGS": "-DFROM_OUTSIDE"})
    assert "-DFROM_OUTSIDE" in app.run("build", "-v").stdout
    assert "-DFROM_OUTSIDE" not in app.run("build", "-v", "-U", "CFLAGS").stdout


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (
            ["build", "-D", "levle=2"],
            "-D levle: there is no such option\n  help: did you mean `level`?",
        ),
        (["build", "ap"], "no target is named `ap`\n  help: did you mean `app`?"),
        (["build", "--profile", "debgu"], "unknown profile `debgu`\n  help: did you mean `debug`?"),
        (["biuld"], "unknown command `biuld`\n  help: did you mean `build`?"),
        (["build", "--verbos"], "unknown flag `--verbos`\n  help: did you mean `--verbose`?"),
        (["build", "-C", "nowhere"], "there is no folder nowhere"),
    ],
)
def test_a_mistake_on_the_command_line(app, arguments, error):
    assert app.run(*arguments, status=2).stderr == f"error: {error}\n"
    app.run("generate")


def test_a_compile_error_is_status_1(app):
    app.write("main.c", "nonsense")
    assert "main.c:1:1: error" in app.run("build", status=1).stdout


def test_by_default_false_is_built_only_by_name_from_any_folder(app):
    app.run("build", cwd=app.root / "sub")
    assert not (app.build / "bin/other").exists()
    app.run("build", "app", "-k", "other", cwd=app.build / "bin")
    assert app.output_of("other") == ""


def test_clean_keeps_options_and_other_peoples_files(app):
    app.run("build", "-D", "level=3")
    notes = app.write("build/bin/notes.txt", "mine")
    app.run("clean")
    assert list((app.build / "bin").iterdir()) == [notes] and not (app.build / "obj").exists()
    assert values(app)["level"] == 3
    notes.unlink()
    app.run("build")
    app.run("clean", "--all")
    assert not app.build.exists()


def test_a_folder_of_somebody_elses_is_refused(app):
    cache = app.write("theirs/CMakeCache.txt", "")
    assert "theirs is not recipe's" in app.run("build", "-B", "theirs", status=2).stderr
    assert "not a build folder" in app.run("clean", "-B", "theirs", status=2).stderr
    assert "holds the sources" in app.run("build", "-B", ".", status=2).stderr
    assert list(cache.parent.iterdir()) == [cache]


@pytest.mark.parametrize("command", COMMANDS)
def test_help(project, command):
    assert project.run(command, "--help").stdout.startswith(f"usage: recipe {command}")
