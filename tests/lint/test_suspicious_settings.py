"""Recipes that are valid, but wouldn't do what they seem to."""

import os
import re

from support import MAIN


def warnings_of(project):
    found = re.findall(r"build.recipe:(\d+):\d+: warning: (.*)", project.run("generate").stderr)
    return {int(line): message for line, message in found}


def test_settings_that_do_nothing(project):
    project.write("a.c", MAIN)
    project.recipe("""
        library a { sources = ["a.c"], includes = ["inclde"] }
        library b { sources = ["a.c"], public { includes = ["a.c"] } }
        library c { sources = ["a.c"], link_flags = ["-s"] }
        library d { linkage = "shared", uses = [a] }
        defaults target { link_flags = ["-s"], linkage = "shared" }
        library fine { public { includes = [".", "build/later"] } }
        library either { sources = ["a.c"], linkage = "static", link_flags = ["-s"] }
    """)
    assert warnings_of(project) == {
        2: "the include folder inclde doesn't exist",
        3: "the include folder a.c is not a folder",
        4: "`c` is static and not linked, so its private `link_flags` do nothing",
        5: "`d` has no sources, so no shared library is made",
    }


def test_arguments_that_expect_a_shell_or_the_source_folder(project):
    for name in ("a.c", "gen.sh", "in/x"):
        project.write(name, MAIN)
    project.recipe("""
        program sh
        command a { run = [sh, "gen.sh"], outputs = ["o"] }
        command b { run = [sh, path("gen.sh"), ">", "o"], outputs = ["o"] }
        command c { run = [sh, path("gen.sh")], inputs = ["in"], outputs = ["o"] }
        test d { run = [sh, "gen.sh"] }
        executable e { sources = ["a.c"], test f { run = [sh, path("gen.sh"), self] } }
        command fine { run = [sh, path("gen.sh"), "a.c"], outputs = ["a.c"] }
        test copied { run = [sh, "gen.sh"], data = ["gen.sh"] }
        for sign in ["<", ">"] { test "compare{sign}" { run = [e, "a.c", sign] } }
    """)
    assert warnings_of(project) == {
        3: "the command runs in a folder of its own, where gen.sh isn't",
        4: "no shell reads this, so `>` is passed as an argument",
        5: "an edit to a file in this folder won't run the command again",
        6: "the test runs in a folder of its own, where gen.sh isn't",
        7: "`self` is the test here, so this is only its name",
    }


def test_a_path_inside_an_argument_is_an_input(project):
    project.write("a.c", MAIN)
    script = project.write("a b.map", "{ local: *; };\n")
    text, case = project.write("in.txt", "1"), project.write("case.txt", "1")
    project.recipe("""
        program dd
        command copy { run = [dd, "if={path('in.txt')}", "of=o"], outputs = ["o"] }
        executable a {
          sources = ["a.c", copy]
          link_flags = ["-Wl,--version-script={path('a b.map')}"]
          test t { args = ["--case={path('case.txt')},fast"] }
        }
    """)
    project.run("build")
    assert "no work to do" in project.run("build").stdout
    later = (project.build / "bin/a").stat().st_mtime + 100
    for file in (script, text):
        os.utime(file, (later, later))
    output = project.run("build").stdout
    assert "link bin/a" in output
    assert "run gen/copy/o" in output
    assert project.run("test", "--list", "--affected-by", case).stdout == "t\n"


def test_a_pattern_or_folder_among_sources_points_to_glob(project):
    project.write("src/m.c", MAIN)
    project.recipe('executable a { sources = ["src/*.c"] }')
    errors = project.run("generate", status=2).stderr
    assert 'help: patterns go in `glob("…")`' in errors
    assert "warning" not in errors
    project.recipe('executable a { sources = ["src"] }')
    assert 'as in glob("src/*.cpp")' in project.run("generate", status=2).stderr


def test_a_target_that_a_configured_script_names_is_built_and_followed(project):
    source = project.write("tool.c", '#include <stdio.h>\nint main(void) { puts("1"); }\n')
    project.write("go.sh.in", "#!/bin/sh\n@TOOL@\n").chmod(0o755)
    project.recipe("""
        executable tool { sources = ["tool.c"] }
        configure script { input = "go.sh.in", values = { TOOL = tool } }
        command use { run = [script], outputs = ["o"], capture = true }
        test t { run = [script] }
    """)
    assert project.results()["t"]["status"] == "passed"
    project.run("build", "use")
    source.write_text(source.read_text().replace('"1"', '"22"'))
    project.run("build", "use")
    assert (project.build / "gen/use/o").read_text() == "22\n"
    assert project.run("test", "--list", "--changed").stdout == "t\n"
