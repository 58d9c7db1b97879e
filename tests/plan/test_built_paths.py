"""`path(target)`: a built file inside a string, and one output of a command."""

import json

from support import MAIN

SPLIT = """
    program sh
    command split {
      run = [sh, "-c", "echo '#define N 7' > inc/n.h; cp $0 a.c; cp $0 b.c", path("m.c")]
      outputs = ["inc/n.h", "a.c", "b.c"]
    }
"""


def test_a_test_gets_the_files_in_its_strings_and_has_them_built(project):
    project.write("m.c", MAIN)
    project.recipe("""
        program sh
        let option = "--tool={path(target('tool'))}"
        executable tool { sources = ["m.c"], by_default = false, output_name = "a $tool" }
        library plugin { sources = ["m.c"], linkage = "shared", by_default = false }
        test both {
          run = [sh, "-c", 'test -f "${BOTH#*:}" && "${0#x--tool=}"', "x{option}"]
          env = { BOTH = "{path(tool)}:{path(plugin)}" }
        }
    """)
    (test,) = json.loads(project.run("test", "--json").stdout)["tests"]
    assert test["status"] == "passed"
    assert test["env"] == {"BOTH": f"{project.build}/bin/a $tool:{project.build}/lib/libplugin.so"}


def test_a_command_runs_again_when_a_file_in_its_strings_changes(project):
    project.write("say.c", '#include <stdio.h>\nint main(void) { puts("one"); }\n')
    project.recipe("""
        program sh
        executable say { sources = ["say.c"] }
        command said { run = [sh, "-c", "'{path(say)}'"], outputs = ["o"], capture = true }
    """)
    project.run("build", "said")
    project.write("say.c", '#include <stdio.h>\nint main(void) { puts("two"); }\n')
    project.run("build", "said")
    assert (project.build / "gen/said/o").read_text() == "two\n"


def test_one_output_is_compiled_included_and_installed(project, tmp_path):
    project.write("m.c", '#include "n.h"\nint main(void) { return N; }\n')
    project.recipe(f"""{SPLIT}
    executable one {{
      sources = [path(split, "a.c")]
      includes = [path(split, "inc")]
      test seven {{ exit_code = 7, data = [path(split, "b.c")] }}
    }}
    install header {{ files = [path(split, "inc", "n.h")], to = "include" }}
    """)
    project.run("test")
    project.run("install", "--prefix", prefix := tmp_path / "prefix")
    assert [file for file in prefix.rglob("*") if file.is_file()] == [prefix / "include/n.h"]


def test_a_disabled_target_in_a_string_disables_the_test(project):
    project.recipe("""
        program sh
        executable tool { skip = "not here" }
        test t { run = [sh, "--tool={path(tool)}"] }
    """)
    (test,) = json.loads(project.run("test", "--list", "--json").stdout)["tests"]
    assert test["reason"] == "not here"


def test_a_string_takes_one_file(project):
    project.write("m.c", MAIN)
    project.recipe(SPLIT + '    test t { run = [sh, "--in={path(split)}"] }')
    said = project.run("generate", status=2).stderr
    assert "build.recipe:7:21: error: a string takes one file, but `split` has 3" in said
