"""explain, graph, --affected-by and the Python API."""

import gc
import os
import re
from xml.etree import ElementTree

import pytest

import recipe_build
from support import MAIN


@pytest.fixture
def app(project):
    project.write("include/core.h", '#include "detail.h"\nint core(void);\n')
    project.write("include/detail.h", "")
    project.write("include/fast.h", "")
    project.write("core.c", '#include "core.h"\nint core(void) { return 0; }\n')
    project.write("main.c", '#include <core.h>\n#ifdef FAST\n#include "fast.h"\n#endif\n' + MAIN)
    project.write("alone.c", MAIN)
    project.write("input.txt", "")
    project.recipe("""
        package mpi
        device openmp { default = "off" }
        defaults target { flags += ["-Wall"] }
        library base { public { defines = ["DEEP"], uses = [mpi] } }
        library core {
          sources = ["core.c"], libs = ["m"]
          public { includes = ["include"], uses = [base] }
        }
        for kind in ["FAST", "SLOW", "A<&>\\"B"] {
          executable "app_{kind}" {
            sources = ["main.c"], uses = [core], defines = kind == "FAST" ? [kind] : []
            test "run_{kind}" { procs = "2:1", env = { KIND = kind } }
          }
        }
        executable alone { sources = ["alone.c"], test alone { data = ["input.txt"] } }
        library threaded { uses = [openmp] }
        executable off { sources = ["alone.c"], uses = [threaded] }
    """)
    return project


def explained(project, name, **keywords):
    text = project.run("explain", name, **keywords).stdout
    return [re.sub(r"\s+", " ", line).strip() for line in text.splitlines()]


def test_each_flag_has_its_line_and_its_chain_of_uses(app):
    lines = explained(app, "app_FAST", env={"CFLAGS": "-fno-common"})
    for expected in [
        "executable app_FAST, declared at build.recipe:11:14",
        "axes: kind=FAST",
        "-DFAST build.recipe:12",
        "-Wall build.recipe:4",
        "-DDEEP build.recipe:5, through app_FAST -> core -> base",
        "-I../include build.recipe:8, through app_FAST -> core",
        "-O3 profile release",
        "-fno-common the variable CFLAGS",
        "-lm build.recipe:7, through app_FAST -> core",
        "-lmpi build.recipe:2, through app_FAST -> core -> base -> mpi",
    ]:
        assert expected in lines
    compile, link = (line[2:] for line in lines if line.startswith("$ "))
    built = app.run("build", "app_FAST", "-v").stdout
    assert compile in built and link in built


def test_why_it_would_rebuild(app):
    app.run("build", "app_FAST")
    assert explained(app, "app_FAST")[-1] == "up to date"
    app.write("include/fast.h", "// Changed.\n")
    lines = explained(app, "run_FAST")
    assert "would rebuild, with 2 commands, because:" in lines
    assert any("../include/fast.h" in line for line in lines)


def test_a_test_and_a_disabled_target(app):
    lines = explained(app, "run_SLOW")
    assert "process map: 2 ranks, 1 per node, 2 nodes" in lines
    assert 'env = { KIND = "SLOW" } build.recipe:13' in lines
    assert any(re.fullmatch(r"\$ KIND=SLOW \S+ -n 2 \S+/bin/app_SLOW", line) for line in lines)
    assert explained(app, "off")[1:] == [
        "disabled: device openmp: it is switched off",
        "through off -> threaded -> openmp (build.recipe:3:8)",
    ]
    assert "did you mean `alone`?" in app.run("explain", "aloen", status=2).stderr


def test_graph_draws_a_matrix_as_one_node_unless_expanded(app):
    folded = app.run("graph").stdout
    assert r'label="app_{kind}\nkind\n3 executables, 3 tests"' in folded
    assert "app_FAST" not in folded
    app.run("graph", "--expand", "-o", "graph.svg")
    texts = {node.text for node in ElementTree.parse(app.root / "graph.svg").iter()}
    assert {"app_FAST", 'app_A<&>"B', "mpi", "disabled"} <= texts


def test_graph_writes_through_a_link_and_into_a_pipe(app):
    text = app.run("graph", "-o", "-").stdout
    (app.root / "link").symlink_to("real.dot")
    os.mkfifo(app.root / "pipe")
    with open(os.open(app.root / "pipe", os.O_RDWR | os.O_NONBLOCK), "rb") as pipe:
        for name in ("link", "pipe"):
            app.run("graph", "-o", name)
        assert pipe.read().decode() == (app.root / "real.dot").read_text() == text != ""


def affected(project, *files):
    done = project.run("test", "--list", "--exclude", "&", "--affected-by", *files, status=None)
    return done.stdout.split() if done.returncode == 0 else done.returncode


def test_affected_by_before_and_after_a_build(app):
    both = ["run_FAST", "run_SLOW"]
    assert affected(app, "include/detail.h") == both
    assert affected(app, "include/fast.h") == both  # Until it is compiled, any `#if` may hold.
    app.run("build")
    assert affected(app, "include/fast.h") == ["run_FAST"]
    assert affected(app, "core.c") == affected(app, "include") == both
    assert affected(app, "input.txt") == affected(app, "alone.c") == ["alone"]
    assert affected(app, "build.recipe") == [*both, "alone"]
    assert affected(app, app.write("README.md", "")) == 4


def test_the_python_api(app):
    loaded = recipe_build.load(app.root, options={"openmp": False})
    targets, test = {target.name: target for target in loaded.targets}, loaded.tests[0]
    assert (loaded.name, loaded.build_dir) == ("demo", app.build)
    assert targets["core"].files == (app.build / "lib/libcore.a",)
    assert targets["off"].reason == "device openmp: it is switched off"
    assert (test.name, test.target, test.axes) == ("run_FAST", "app_FAST", {"kind": "FAST"})
    assert (test.ranks, test.ppn, test.env) == (2, 1, {"KIND": "FAST"})
    assert gc.get_freeze_count() == 0
    with pytest.raises(recipe_build.RecipeError, match="no such option"):
        recipe_build.load(app.root, options={"nonsense": 1})
