"""Each command brings the build folder up to date, and does no more than that."""

import os
import subprocess
import sys

import pytest

from support import MAIN, Project, tool

SHOW = '#include <stdio.h>\n#include "n.h"\nint main(void) { printf("%d", N + M); return 0; }\n'
IDLE = "no work to do"


@pytest.fixture
def app(project):
    project.write("main.c", SHOW)
    project.write("n.h", "#define N 1\n")
    project.write("more.recipe", "let m = 10\n")
    project.recipe("""
        include("more.recipe")
        option extra { default = 0 } let plus = int(getenv("PLUS", 0))
        executable app { sources = ["main.c"], defines = ["M={m + extra + plus}"] }
    """)
    project.run("build")
    return project


def built(project, *arguments, **keywords):
    project.run("build", *arguments, **keywords)
    return project.output_of("app")


def ninja(project):
    command = ["ninja", "-C", project.build]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_a_second_build_does_nothing_and_loads_no_heavy_library(app):
    command = [sys.executable, "-X", "importtime", "-m", "recipe_build", "build"]
    done = subprocess.run(command, cwd=app.root, check=True, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert IDLE in done.stdout
    assert "recipe_build.workspace" in imported
    assert not imported & {"lark", "networkx", "rich", "attr", "recipe_build.language"}


def test_a_comment_compiles_nothing(app):
    with open(app.root / "build.recipe", "a") as file:
        file.write("# A remark.\n")
    assert IDLE in app.run("build").stdout


def test_a_header_an_included_recipe_and_a_variable_each_rebuild(app):
    app.write("n.h", "#define N 2\n")
    assert built(app) == "12"
    app.write("more.recipe", "let m = 20\n")
    assert built(app) == "22"
    assert built(app, env={"PLUS": "100"}) == "122"
    assert built(app) == "22"


def test_a_recipe_replaced_by_an_older_file_is_noticed(app):
    older = app.write("older", "let m = 30\n")
    os.utime(older, (1e9, 1e9))
    older.replace(app.root / "more.recipe")
    assert built(app) == "31"


def test_swapping_or_replacing_the_compiler_rebuilds(app):
    wrapper = app.write("cc", '#!/bin/sh\nexec gcc "$@" -UM -DM=50\n')
    wrapper.chmod(0o755)
    assert built(app, env={"CC": "./cc"}) == "51"
    assert IDLE in app.run("build", "-C", app.root, cwd=app.root.parent).stdout
    app.write("cc", '#!/bin/sh\nexec gcc "$@" -UM -DM=600\n')
    assert built(app) == "601"
    assert built(app, env={"CC": "clang"}) == "11"


def test_a_glob_gains_and_loses_a_target_and_its_test(project):
    project.write("t/a.c", MAIN)
    project.recipe(
        'for f in glob("t/*.c") { executable "{f.stem}" { sources = [f], test "{f.stem}" } }'
    )
    assert list(project.results()) == ["a"]
    added = project.write("t/b.c", MAIN)
    assert list(project.results()) == ["a", "b"]
    added.unlink()
    assert list(project.results()) == ["a"]
    assert not (project.build / "bin/b").exists()


def test_plain_ninja_is_idle_and_then_regenerates(app):
    assert IDLE in ninja(app) and "regenerate" not in ninja(app)
    app.run("build", "-D", "extra=5")
    app.write("more.recipe", "let m = 20\n")
    assert "regenerate" in ninja(app)
    assert app.output_of("app") == "26"
    assert "regenerate" not in ninja(app)
    assert IDLE in app.run("build").stdout
    app.write("more.recipe", "let m = 30\n")
    app.run("build")
    assert "regenerate" not in ninja(app)


def test_plain_ninja_survives_a_deleted_include_and_sees_a_new_file(project):
    project.write("a.c", MAIN)
    project.write("old.recipe", "")
    loop = 'for f in glob("*.c") { executable "{f.stem}" { sources = [f] } }'
    project.recipe(f'if exists("old.recipe") {{ include("old.recipe") }}\n{loop}')
    project.run("generate")
    (project.root / "old.recipe").unlink()
    project.write("b.c", MAIN)
    ninja(project)
    assert project.output_of("b") == ""
    assert "regenerate" not in ninja(project)


@pytest.mark.parametrize("build", ["build", "../out $x: y"])
def test_odd_characters_in_the_path(tmp_path, build):
    project = Project(tmp_path / "a b$c:d" / "é $(x): z")
    project.write("s $p:/main +.c", SHOW)
    project.write("s $p:/n.h", "#define N 1\n")
    project.recipe(
        """executable "my app|$:" { sources = glob("**/*.c"), defines = ['M=(2 * 2)'], test t }"""
    )
    assert project.results("-B", build)["t"]["status"] == "passed"
    assert IDLE in project.run("build", "-B", build).stdout
    project.build = project.root / build
    assert "regenerate" not in ninja(project)
    project.write("s $p:/n.h", "#define N 3\n")
    ninja(project)
    assert project.output_of("my app|$:") == "7"


@pytest.mark.parametrize("program", ["/usr/bin/ninja", "ninja"])
def test_a_missing_source_is_a_located_error_that_stops_no_listing(app, program):
    app.run("build", env={"NINJA": tool(program)})
    (app.root / "main.c").rename(app.root / "mian.c")
    assert app.run("build", status=2).stderr.endswith(
        "build.recipe:4:29: error: main.c doesn't exist\n"
        '   4 | executable app { sources = ["main.c"], '
        'defines = ["M={m + extra + plus}"] }\n'
        "     |                             ^^^^^^^^\n"
        "  help: did you mean `mian.c`?\n"
    )
    assert app.run("targets").stdout.split() == ["app", "executable"]
    (app.root / "mian.c").rename(app.root / "main.c")
    assert built(app) == "11"


def test_ccache_is_used_unless_it_is_off(app):
    app.write("n.h", "#define N 2\n")
    assert tool("ccache") in app.run("build", "-v").stdout
    assert "ccache" not in app.run("build", "-v", "-D", "ccache=off").stdout.split("\n", 1)[1]
