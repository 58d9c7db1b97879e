"""The world changes around a build folder: the project's place, the clock, and recipe itself."""

import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from robustness.commands import IDLE, assert_whole, ninja, statuses

import recipe_build
from support import Project, tool

TOMORROW = (time.time() + 86_400,) * 2


@pytest.fixture
def original(project):
    """Remembers paths in every way, and prints a number from each."""
    project.write("../outside.txt", "#define OUTSIDE 1\n")
    for name in ("near", "far", "above", "flag"):
        project.write(f"data/{name}.h", f"#define {name.upper()} 1\n")
    project.write(
        "main.c",
        '#include <stdio.h>\n#include "all.h"\n#include "flag.h"\n'
        'int main(void) { printf("%d%d%d%d%d", NEAR, FAR, ABOVE, FLAG, OUTSIDE); }\n',
    )
    project.recipe("""
        option near { type = "path", default = "main.c" }
        option far { type = "path", default = "main.c" }
        option above { type = "path", default = "main.c" }
        option outside { type = "path", default = "main.c" }
        program sh
        command all_h {
          run = [sh, "-c", 'cat "$@" > all.h; echo all.h: "$1" > d', "-", near, far, above, outside]
          outputs = ["all.h"], depfile = "d"
        }
        executable app { sources = ["main.c"], uses = [all_h], test t }
    """)
    paths = ["-Dnear=data/near.h", f"-Dfar={project.root}/data/far.h", "-Doutside=../outside.txt"]
    project.run("options", "-C", "project", "-Dabove=project/data/above.h", cwd=project.root.parent)
    project.run("test", *paths, "--profile", "coverage", env={"CFLAGS": f"-I{project.root}/data"})
    return project


def everything_in(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("how", [["cp", "-a"], ["cp", "-r"], ["mv"]], ids=" ".join)
def test_a_copied_or_moved_project_uses_its_own_files(original, tmp_path, how):
    (tmp_path / "else").mkdir()
    subprocess.run([*how, original.root, tmp_path / "else/where"], check=True)
    before, other = everything_in(original.root), Project(tmp_path / "else/where")
    for header in other.root.glob("data/*.h"):
        header.write_text(header.read_text().replace("1", "2"))
    subprocess.run(["touch", original.root.parent / "outside.txt"], check=True)
    plain = subprocess.run(["ninja", "-C", other.build], capture_output=True, text=True)
    if plain.returncode:
        assert "run `recipe build` once" in plain.stdout or how == ["mv"], plain
    else:
        assert other.output_of("app") == "22221"
    assert statuses(other) == {"t": "passed"}
    assert other.output_of("app") == "22221"
    assert list(other.build.rglob("*.gcda"))
    assert IDLE in ninja(other.build)
    other.run("clean", "--all")
    assert everything_in(original.root) == before


def test_a_moved_build_folder_keeps_its_options(app):
    app.build = app.build.rename(app.root.with_name("elsewhere"))
    assert_whole(app, 7, "-B", app.build)


def test_a_recipe_dated_in_the_future(app):
    os.utime(app.root / "build.recipe", TOMORROW)
    assert ninja(app.build).count("dated in the future") == 1
    assert_whole(app, 7)
    path = app.root / "build.recipe"
    path.write_text(path.read_text().replace("N={n}", "N={n * 2}"))
    os.utime(path, TOMORROW)
    assert "dated in the future" in app.run("build").stderr
    assert app.output_of("app") == "14"


def test_a_source_dated_in_the_future(app):
    source = app.root / "core.c"
    for factor, build in enumerate([lambda: app.run("build"), lambda: ninja(app.build)], 2):
        source.write_text(f"int core(void) {{ return N * {factor}; }}\n")
        os.utime(source, TOMORROW)
        build()
        assert app.output_of("app") == str(7 * factor)
    source.write_text("int core(void) { return N; }\n")
    assert_whole(app, 7)


@pytest.mark.parametrize("program", ["/usr/bin/ninja", tool("ninja")], ids=["system", "bundled"])
def test_a_template_that_was_dated_in_the_future(project, program):
    project.recipe('configure c { input = "c.in" }')
    os.utime(project.write("c.in", "old"), TOMORROW)
    for _ in range(2):
        project.run("build", "c", env={"NINJA": program})
    project.write("c.in", "new")
    project.run("build", "c")
    assert (project.build / "gen/c/c").read_text() == "new"
    assert IDLE in project.run("build", "c").stdout


def test_a_build_made_while_the_clock_was_ahead(app):
    log = app.build / ".ninja_log"
    header, *rows = (line.split("\t") for line in log.read_text().splitlines())
    rows = [[*row[:2], str(int(TOMORROW[0] * 1e9)), *row[3:]] for row in rows]
    log.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]))
    for path in app.build.rglob("*"):
        os.utime(path, TOMORROW)
    app.write("core.c", "int core(void) { return 0; }\n")
    done = app.run("test", status=1)
    assert "dated in the future" in done.stderr and app.output_of("app") == "0"
    assert IDLE in app.run("build").stdout
    assert IDLE in ninja(app.build)


def installed_copy(folder):
    """Another recipe, with an interpreter of its own. Returns that, and its package's folder."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    package = Path(recipe_build.__file__).parent
    shutil.copytree(package, packages / package.name)
    shutil.copy(package.parents[1] / "grammars/recipe.lark", packages / package.name / "syntax")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python", packages / package.name


def test_an_upgraded_and_then_a_moved_recipe(app, tmp_path):
    python, package = installed_copy(tmp_path / "old")
    subprocess.run([python, "-m", "recipe_build", "build"], cwd=app.root, check=True)
    assert IDLE in ninja(app.build)

    with open(package / "base/release.py", "a") as file:
        file.write('VERSION = "99.0"\n')
    (package / "__init__.py").touch()  # An upgrade writes every file anew.
    assert "regenerate" in ninja(app.build)
    assert '"99.0"' in (app.build / ".recipe/generation.json").read_text()

    shutil.rmtree(tmp_path / "old")
    assert "has moved; run `recipe build` once" in ninja(app.build, status=1)
    assert_whole(app, 7)


def test_a_ninja_that_is_gone(app, tmp_path):
    copy = shutil.copy(shutil.which("ninja"), tmp_path)
    app.run("build", env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "NINJA": copy})
    os.unlink(copy)
    assert "-U NINJA" in app.run("build", status=2).stderr
    assert statuses(app, "-U", "NINJA") == {"shows": "passed", "gated": "passed"}
