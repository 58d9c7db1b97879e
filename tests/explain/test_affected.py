"""`--affected-by` and `--changed` see all that a test depends on."""

import pytest

from support import MAIN


def selected(project, *flags):
    return project.run("test", "--list", *flags, status=None).stdout.split()


def test_an_include_that_was_added_since_the_build(project):
    edits = {
        "source": ("source.c", '\ufeff#include "source_new.h"\n' + MAIN),
        "header": ("header.h", '#include "header_new.h"\n'),
        "template": ("config.h.in", "#include <template_new.h>\n"),
        "flag": ("forced.h", "#include <flag_new.h>\n"),
    }
    for name, text in {
        "header": '#include "header.h"\n',
        "template": '#include "config.h"\n',
    }.items():
        project.write(f"{name}.c", text + MAIN)
    for name in ("source", "flag", "hidden", "other"):
        project.write(f"{name}.c", "#include <deep.h>\n" + MAIN)
    for name in ("header.h", "config.h.in", "forced.h", "late/deep.h", "early/unused.h"):
        project.write(name, "")
    project.recipe("""
        configure config { input = "config.h.in" }
        for name in ["source", "header", "template", "flag", "hidden", "other"] {
          executable "{name}" {
            sources = ["{name}.c"], includes = name == "hidden" ? ["early", "late"] : ["late"]
            if name == "template" { uses = [config], includes += ["."] }
            if name == "flag" { flags = ["-I{here}", "-include", "{here}/forced.h"] }
            test "{name}" {}
          }
        }
    """)
    project.run("build")
    for name, edit in edits.items():
        project.write(*edit)
        project.write(f"{name}_new.h", "")
    for name in edits:
        assert selected(project, "--affected-by", f"{name}_new.h") == [name]
    assert selected(project, "--affected-by", project.write("early/deep.h", "")) == ["hidden"]


def test_a_source_that_is_yet_to_be_generated_may_include_any_header(project):
    project.write("n.h", "")
    project.recipe("""
        program echo
        command source { run = [echo, '#include "n.h"'], outputs = ["main.c"], capture = true }
        executable app { sources = [source], includes = ["."], test app }
    """)
    assert selected(project, "--affected-by", "n.h") == ["app"]
    assert selected(project, "--affected-by", project.write("README.md", "")) == []


@pytest.mark.parametrize("flag", ["--changed", "--affected-by"])
def test_what_a_program_needs_when_it_runs(project, flag):
    reasons = {
        "worker.c": ["helper", "later"],
        "plugin.c": ["helper", "later"],
        "table.txt": ["generated"],
        "defined.txt": ["defined"],
        "valued.txt": ["valued"],
        "folder/file.txt": ["inside"],
        "variable.txt": ["variable"],
    }
    for name in [*reasons, "main.c"]:
        project.write(name, "int part;\n" if name == "plugin.c" else MAIN)
    project.write("lib.c", "int lib;\n")
    project.write("paths.h.in", '#define FILE "@FILE@"\n')
    project.recipe("""
        program cat
        library plugin { sources = ["plugin.c"], linkage = "shared" }
        executable worker { sources = ["worker.c"], uses = [plugin] }
        command table { run = [cat, path("table.txt")], outputs = ["table.dat"], capture = true }
        configure paths { input = "paths.h.in", values = { FILE = "{here}/valued.txt" } }
        library helper_lib { sources = ["lib.c"], uses = [worker] }
        library generated_lib { sources = ["lib.c"], uses = [table] }
        library defined_lib { sources = ["lib.c"], defines = ["FILE=\\"{here}/defined.txt\\""] }
        library valued_lib { sources = ["lib.c"], uses = [paths] }
        for name in ["helper", "generated", "defined", "valued"] {
          executable "{name}" { sources = ["main.c"], uses = ["{name}_lib"], test "{name}" {} }
        }
        test inside { run = [cat], cwd = "folder" }
        test variable { run = [cat], env = { A = "{here}/variable.txt" } }
        test later { run = [cat], after = ["helper"] }
    """)
    project.run("test")
    for file, names in reasons.items():
        project.write(file, (project.root / file).read_text() + "int more = 1;\n")
        assert selected(project, flag, *[file] * (flag == "--affected-by")) == names
        if flag == "--changed":
            assert list(project.results(flag)) == names
