"""Generated files, settings of one source, and launchers."""

import subprocess

import pytest

from support import MAIN, tool

PRINT = '#include <stdio.h>\nint main(void) { printf("%s", TEXT); }\n'


def script(project, name, body):
    path = project.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_a_slow_header_is_awaited_through_two_libraries(project):
    project.recipe("""
        command slow { run = [path("slow.sh")], outputs = ["slow.h"] }
        library base { public { uses = [slow] } }
        library middle { sources = ["middle.c"], public { uses = [base] } }
        executable leaf { sources = ["leaf.c"], uses = [middle] }
    """)
    script(project, "slow.sh", """sleep 1; echo '#define TEXT "made"' > slow.h""")
    project.write("middle.c", '#include "slow.h"\nconst char *middle = TEXT;\n')
    project.write("leaf.c", '#include "slow.h"\n' + PRINT)
    project.run("build", "leaf", "-j", "4")
    assert project.output_of("leaf") == "made"
    ninja = [tool("ninja"), "-C", project.build]
    assert "No missing dependencies" in subprocess.check_output(
        [*ninja, "-t", "missingdeps"], text=True
    )


def test_a_built_generator_reruns_when_what_it_read_changes(project):
    project.recipe("""
        executable maker { sources = ["maker.c"] }
        command text {
          run = [maker, path("word.txt"), "a b; $c"]
          env = { GREETING = "it's" }
          outputs = ["text.c"]
          depfile = "text.d"
          capture = true
        }
        executable app { sources = ["main.c", text] }
    """)
    project.write(
        "maker.c",
        r"""
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
          char other[4096], word[99];
          if (fscanf(fopen(argv[1], "r"), "%s", other) != 1) return 1;
          if (fscanf(fopen(other, "r"), "%s", word) != 1) return 1;
          fprintf(fopen("text.d", "w"), "text.c: %s\n", other);
          printf("const char *text = \"%s %s %s\";\n", getenv("GREETING"), word, argv[2]);
        }
        """,
    )
    project.write("word.txt", str(project.write("hidden.txt", "one")))
    project.write("main.c", "extern const char *text;\n#define TEXT text\n" + PRINT)
    project.run("build")
    assert project.output_of("app") == "it's one a b; $c"
    assert "maker" not in project.run("build", "-v").stdout
    project.write("hidden.txt", "two")
    project.run("build")
    assert project.output_of("app") == "it's two a b; $c"


def test_a_failed_command_leaves_no_half_written_output(project):
    project.recipe("""
        command half { run = [path("half.sh")], outputs = ["half.h"], capture = true }
    """)
    script(project, "half.sh", "echo half; exit 3")
    for _ in range(2):
        project.run("build", "half", status=1)
    assert not (project.build / "gen/half/half.h").exists()


def test_configure_follows_its_template_and_its_values(project):
    project.recipe("""
        option fast { default = false }
        configure config {
          input = "config.h.in"
          output = "config.h"
          values = { NAME = project.name, FAST = fast }
        }
        executable app { sources = ["main.c"], uses = [config] }
    """)
    template = '#cmakedefine01 FAST\n#define TEXT (FAST ? "fast @NAME@" : "{} @NAME@")\n'
    project.write("config.h.in", template.format("slow"))
    project.write("main.c", '#include "config.h"\n' + PRINT)
    project.run("build")
    assert project.output_of("app") == "slow demo"
    project.write("config.h.in", template.format("calm"))
    project.run("build")
    assert project.output_of("app") == "calm demo"
    project.run("build", "-D", "fast=on")
    assert project.output_of("app") == "fast demo"


def test_configure_writes_what_cmake_does(project):
    project.write(
        "t.in",
        """
        #cmakedefine ON
          #  cmakedefine ON @TEXT@ "${TEXT}"
          #cmakedefine OFF 1
        /* #cmakedefine OFF */
        #cmakedefine LOST
          # cmakedefine01 OFF
        #cmakedefine01 ON
        @yaml-cpp_DIR@ @TEXT@@TEXT@ one@example.org
        """,
    )
    values = {"ON": "yes", "OFF": "Off", "LOST": "x-NOTFOUND", "TEXT": "a b", "yaml-cpp_DIR": "/"}
    fields = ", ".join(f'"{name}" = "{value}"' for name, value in values.items())
    project.recipe(f'configure t {{ input = "t.in", values = {{ {fields} }} }}')
    project.run("build", "t")
    project.write("s.cmake", "configure_file(t.in theirs)")
    settings = [f"-D{name}={value}" for name, value in values.items()]
    project.launch(tool("cmake"), *settings, "-P", "s.cmake")
    assert (project.build / "gen/t/t").read_text() == (project.root / "theirs").read_text()


def test_the_settings_of_one_source_reach_no_other(project):
    project.recipe("""
        executable app {
          sources = ["main.c", "other.c"]
          defines = ["BOTH"]
          source "other.c" { defines += ["OWN"], language = "cxx", cxx_std = 20 }
        }
    """)
    project.write("main.c", "#if !BOTH || OWN || __cplusplus\n#error\n#endif\n" + MAIN)
    project.write("other.c", "#if !BOTH || !OWN || __cplusplus != 202002\n#error\n#endif\n")
    project.run("build")
    assert project.output_of("app") == ""


def test_launchers_apply_at_every_scope(project):
    log = project.root / "log"
    script(
        project,
        "log.sh",
        "tag=$1; shift; for word; do\n"
        '[ "$last" = -o ] && echo "$tag ${word##*/}"; last=$word; '
        f"done >> {log}\n"
        'exec "$@"',
    )
    project.recipe("""
        let log = path("log.sh")
        device cuda { compiler_launcher = [log, "device"], linker_launcher = [log, "device"] }
        profile logged { compiler_launcher = [log, "profile"] }
        executable plain { sources = ["plain.c"] }
        executable profiled { sources = ["profiled.c"], profile = logged }
        executable gpu { sources = ["gpu.cu"], uses = [cuda] }
        executable own {
          sources = ["own.c", "special.c", "module.f90"]
          compiler_launcher = [log, "target"]
          linker_launcher = [log, "link"]
          source "special.c" { compiler_launcher = [log, "source"] }
        }
        defaults target { compiler_launcher = [log, "defaults"] }
        executable later { sources = ["later.c"] }
    """)
    for name in ["plain.c", "profiled.c", "gpu.cu", "own.c", "later.c"]:
        project.write(name, MAIN)
    project.write("special.c", "int special;\n")
    project.write("module.f90", "module m\nend\n")
    project.run("build")
    assert sorted(line.partition(".")[0] for line in log.read_text().splitlines()) == [
        "defaults later",
        "device gpu",
        "device gpu",
        "link own",
        "profile profiled",
        "source special",
        "target module",
        "target own",
    ]


def test_a_generated_file_in_a_depfile_is_followed_within_one_build(project):
    project.recipe("""
        program cp
        program sh
        command first { run = [cp, path("word.txt"), "first.txt"], outputs = ["first.txt"] }
        command second {
          run = [sh, "-c", "cat ../first/first.txt; echo x: ../first/first.txt second.txt > x.d"]
          outputs = ["second.txt"]
          depfile = "x.d"
          capture = true
        }
    """)
    project.write("word.txt", "one")
    project.run("build", "first")
    project.run("build", "second")
    project.write("word.txt", "two")
    project.run("build", "second")
    assert (project.build / "gen/second/second.txt").read_text() == "two"


@pytest.mark.parametrize("uses", ["uses = [dep, own]", "uses = [own], public { uses = [dep] }"])
def test_a_targets_generated_header_comes_before_one_of_what_it_uses(project, uses):
    project.write("dep/config.h", "#error the wrong one\n")
    project.write("config.h.in", "#define N 0\n")
    project.write("m.c", '#include "config.h"\nint main(void) { return N; }\n')
    project.recipe(f"""
        configure own {{ input = "config.h.in" }}
        library dep {{ public {{ includes = ["dep"] }} }}
        executable app {{ sources = ["m.c"], {uses} }}
    """)
    project.run("build")
    assert project.output_of("app") == ""


def test_a_file_that_a_configured_header_names_is_an_input_of_the_tests(project):
    project.write("where.h.in", '#define TOOL "@TOOL@"\n')
    project.write("tool.c", "int main(void) { return 0; }\n")
    project.write(
        "l.c", '#include <stdlib.h>\n#include "where.h"\nint l() { return !!system(TOOL); }'
    )
    project.write("m.c", "int l(void);\nint main(void) { return l(); }\n")
    project.recipe("""
        executable tool { sources = ["tool.c"] }
        configure where { input = "where.h.in", values = { TOOL = tool } }
        library l { sources = ["l.c"], uses = [where] }
        executable app { sources = ["m.c"], uses = [l], test app }
    """)
    project.run("test")
    project.write("tool.c", "int main(void) { return 1; }\n")
    assert "1 failed" in project.run("test", "--changed", status=1).stdout


def test_a_generated_source_and_one_of_the_project_never_share_an_object(project):
    project.write("g.c.in", "int g(void) { return 1; }\n")
    project.write("_build/gen/g/g.c", "int g(void);\nint main(void) { return g() - 1; }\n")
    project.recipe("""
        configure g { input = "g.c.in" }
        executable app { sources = ["_build/gen/g/g.c", g] }
    """)
    project.run("build")
    assert project.output_of("app") == ""
