"""`needs_install`: tests of the installed tree."""

from run.harness import statuses

from support import tool

RECIPE = """
program sh
library core { sources = ["core.c"], linkage = "shared", public { includes = ["include"] } }
executable tool { sources = ["tool.c"], uses = [core], install = true }
export Core { targets = [core] }
install notes { files = ["notes"], to = "share" }

test plain { run = [tool] }
defaults test { needs_install = true }
test runs { run = [sh, "-c", 'test "$(command -v tool)" = "$RECIPE_PREFIX/bin/tool" && tool'] }
test reads { run = [sh, "-c", 'cat "$RECIPE_PREFIX"/share/notes/*'], pass_regex = "old" }
test builds { run = [sh, path("use.sh"), path("tool.c")] }
"""
USE = """
set -e
test "${CMAKE_PREFIX_PATH%%:*}" = "$RECIPE_PREFIX"
cc "$1" $(pkg-config --cflags --libs core) -Wl,-rpath,"$RECIPE_PREFIX/lib64"
./a.out
"""
INSTALLED = ["runs", "reads", "builds"]


def test_the_install_is_fresh_and_counts_as_an_input(project):
    def listed(*arguments):
        return project.run("test", "--list", *arguments).stdout.split()

    tool("pkg-config")
    project.recipe(RECIPE)
    project.write("include/core.h", "int core(void);\n")
    project.write("core.c", "int core(void) { return 0; }\n")
    project.write("tool.c", "#include <core.h>\nint main(void) { return core(); }\n")
    project.write("use.sh", USE)
    old = project.write("notes/a.txt", "old\n")
    assert listed("-D", "install_libdir=lib64", "--affected-by", old) == INSTALLED
    assert listed("--affected-by", "core.c") == ["plain", *INSTALLED]
    assert listed("--affected-by", "use.sh") == ["builds"]
    project.run("test", "--no-skips")
    assert listed("--changed") == []

    project.write("notes/b.txt", "new\n")
    assert list(project.results("--changed")) == INSTALLED
    (project.build / "obj/installed/bin/tool").unlink()
    project.run("test", "--filter", "runs")
    old.unlink()
    assert statuses(project.results("--filter", "reads", status=1)) == {"reads": "failed"}


def test_a_missing_file_stops_only_these_tests(project):
    project.recipe("""
        program sh
        install notes { files = ["absent.txt"], to = "share" }
        test plain { run = [sh, "-c", ":"] }
        test installed { run = [sh, "-c", ":"], needs_install = true }
    """)
    assert statuses(project.results(status=1)) == {"plain": "passed", "installed": "not_run"}
    project.write("absent.txt", "")
    project.run("test")


def test_there_must_be_something_to_install(project):
    project.recipe("program sh\ntest a { run = [sh], needs_install = true }")
    said = project.run("test", status=2).stderr
    assert "build.recipe:3:" in said
    assert "the recipe has nothing to install" in said
