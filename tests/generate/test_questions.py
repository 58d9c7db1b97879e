"""What a recipe learns by running programs, and from the fields of what it found."""

import pytest

from support import MAIN


def test_output_is_asked_again_by_each_command_but_never_by_check(project):
    project.write("sub/ask", "#!/bin/sh\necho >> calls\ncat value\n").chmod(0o755)
    project.write("sub/build.recipe", "print(\"got {output('./ask')}\")")
    project.recipe("""
        program absent { required = false }
        program echo
        include("sub")
        print("{output(absent)} {output('no-such-program')} {output(echo, ['a', 'b c'], 1)}")
        job unit { script = ["recipe test"] }
    """)
    for command in (["check"], ["fmt"], ["ci", "gitlab"]):
        project.run(*command)
    assert not (project.root / "sub/calls").exists()
    assert "got none\nnone none a b c 1\n" in project.run("build").stdout
    for value in ("one", "two"):
        project.write("sub/value", f"{value}\n\n")
        assert f"got {value}\nnone" in project.run("build").stdout
    written = (project.build / "build.ninja").stat().st_mtime_ns
    project.run("build")
    assert (project.build / "build.ninja").stat().st_mtime_ns == written


def test_a_probe_runs(project):
    project.recipe("""
        probe seven {
          language = "c"
          code = '''
            #include <stdio.h>
            int main(void) { printf("%d\\n", N); return N != 7; }
          '''
          attempts = [["-DN=6"], ["-DN=7"]]
          execute = true
        }
        probe fails { language = "c", code = 'int main(void) { return 3; }', execute = true }
        probe broken { language = "c", code = "?", execute = true }
        print("{int(seven.output) + 1} {seven.flags} {fails.ok} {broken.output}")
    """)
    assert '8 ["-DN=7"] false none' in project.run("build").stdout


def test_fields_of_packages_and_programs(project):
    project.write("tool", "#!/bin/sh\necho tool 1.2\n").chmod(0o755)
    project.write("main.c", "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0); }")
    project.recipe("""
        package mpi
        program tool { hints = ["."] }
        print("version {tool.version}")
        executable app { sources = ["main.c"], includes = mpi.includes, libs = mpi.libs }
    """)
    assert "version 1.2" in project.run("build").stdout
    project.write("tool", "#!/bin/sh\necho tool 1.3\n")
    assert "version 1.3" in project.run("build").stdout


def test_the_folder_of_a_built_file(project):
    project.write("config.h.in", "#define CODE 0\n")
    project.write("main.c", '#include "config.h"\n' + MAIN)
    project.recipe("""
        program is { names = ["test"] }
        configure config { input = "config.h.in" }
        executable app { sources = ["main.c"], includes = [path(config).dir] }
        test spliced { run = [is, "-x", "{path(app).dir.dir}/bin/app"] }
        test dot { run = [is, "-f", "{path(config, '.')}/config.h"] }
        test inside { run = [is, "-f", "config.h"], cwd = path(config).dir }
    """)
    assert {test["status"] for test in project.results().values()} == {"passed"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print(read(app))", "`app` is built only after the recipe is read"),
        ("print(output(app))", "`app` is built only after the recipe is read"),
        ('install x { files = [path(app).dir], to = "x" }', "can't take the folder"),
        ("test t { run = [path(app).dir] }", "this is not a program"),
    ],
)
def test_a_built_file_is_not_misread(project, text, message):
    project.write("app", "unrelated")
    project.recipe(f'executable app {{ sources = ["main.c"] }}\n{text}')
    assert message in project.run("generate", status=2).stderr
