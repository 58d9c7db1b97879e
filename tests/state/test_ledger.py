"""A build follows what its inputs are, whatever their dates."""

import json
import os
import shutil
import subprocess

import pytest
from robustness.commands import IDLE, Background, ninja, until

from support import Project, tool

LONG_AGO = (1e9, 1e9)
SHOW = 'int printf(const char *, ...);\nint main(void) { printf("%d", N); return 0; }\n'
CALL = "int foo(void);\n#define N foo()\n" + SHOW
# Runs a command. If the file `hold` is there, it then waits until that is gone.
SLOW = """\
#!/bin/sh
here=$(dirname "$0")
"$@" || exit
if [ -e "$here/hold" ]; then : > "$here/held"; while [ -e "$here/hold" ]; do sleep .02; done; fi
"""
both_ninjas = pytest.mark.parametrize(
    "program", ["/usr/bin/ninja", tool("ninja")], ids=["old", "new"]
)


@pytest.fixture(autouse=True)
def no_ccache(project):
    project.env["CCACHE_DISABLE"] = "1"


def put(project, name, text):
    """Write a file that looks old, as a package manager or `cp -p` does."""
    path = project.write(name, text)
    os.utime(path, LONG_AGO)
    return path


def shown(project):
    """What `app` prints after one build, which must leave nothing to do."""
    project.run("build")
    printed = project.output_of("app")
    assert IDLE in project.run("build").stdout
    return printed


def app(project, settings="", include='"n.h"'):
    put(project, "main.c", f"#include {include}\n{SHOW}")
    project.recipe(f'executable app {{ sources = ["main.c"]\n{settings} }}')


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def archive(project, name, value, flags="qcs"):
    path = project.root / name
    source = put(project, f"{name}.c", f"int foo(void) {{ return {value}; }}\n")
    subprocess.run(["cc", "-c", source, "-o", f"{path}.o"], check=True)
    path.unlink(missing_ok=True)
    subprocess.run(["ar", flags, path, f"{path}.o"], check=True)
    os.utime(path, LONG_AGO)


@both_ninjas
def test_a_source_and_a_header_that_keep_their_date_and_size(project, program):
    project.env["NINJA"] = program
    app(project)
    put(project, "n.h", "#define N 1\n")
    assert shown(project) == "1"
    put(project, "n.h", "#define N 2\n")
    assert "../n.h has changed" in project.run("explain", "app").stdout
    assert shown(project) == "2"
    put(project, "main.c", f"#define N 3\n{SHOW}")
    assert shown(project) == "3"


def test_a_copy_with_the_same_content_rebuilds_nothing(project, tmp_path):
    app(project)
    put(project, "n.h", "#define N 1\n")
    project.run("build")
    subprocess.run(["cp", "-a", project.root, tmp_path / "copy"], check=True)
    assert IDLE in Project(tmp_path / "copy").run("build", env=project.env).stdout


def test_a_change_waits_for_the_targets_that_were_not_asked_for_or_failed(project):
    app(project, '}\nexecutable other { sources = ["main.c"], defines = ["OTHER"]')
    put(project, "n.h", "#define N 1\n")
    project.run("build")
    put(project, "n.h", "#define N 2\n#ifndef OTHER\n#error no\n#endif\n")
    project.run("build", "other")
    for _ in range(2):
        project.run("build", status=1)
    put(project, "n.h", "#define N 3\n")
    assert (shown(project), project.output_of("other")) == ("3", "3")


@pytest.mark.parametrize("flag", ["-I", "-isystem"])
def test_a_package_behind_a_link_or_in_a_renamed_folder(project, tmp_path, flag):
    for version in "123":
        put(project, f"../v{version}/include/pkg/n.h", f"#define N {version}\n")
    point(tmp_path / "default", "v1")
    point(tmp_path / "current", "default")
    app(project, f'flags = ["{flag}", "{tmp_path}/current/include"]', "<pkg/n.h>")
    assert shown(project) == "1"
    point(tmp_path / "default", "v2")
    assert shown(project) == "2"
    shutil.rmtree(tmp_path / "v2")
    (tmp_path / "v3").rename(tmp_path / "v2")
    assert shown(project) == "3"


def test_a_header_that_hides_another(project):
    app(project, 'includes = ["first", "second", "third"]', '"sub/n.h"')
    put(project, "third/sub/n.h", "#define N 1\n")
    put(project, "second/sub/other.h", "")
    assert shown(project) == "1"
    put(project, "second/other/n.h", "#error not its name\n")
    put(project, "elsewhere/sub/n.h", "#error not searched\n")
    assert IDLE in project.run("build").stdout
    # In a folder that is there, in one that isn't, and beside the source.
    for value, folder in enumerate(["second", "first", "."], 2):
        put(project, f"{folder}/sub/n.h", f"#define N {value}\n")
        assert shown(project) == str(value)
    put(project, "third/sub/n.h", "#error hidden\n")
    assert IDLE in project.run("build").stdout
    (project.root / "sub/n.h").unlink()
    assert shown(project) == "3"


def test_a_header_that_hides_the_systems_or_is_only_asked_about(project):
    app(project, 'includes = ["include"]')
    put(
        project,
        "include/n.h",
        "#include <limits.h>\n#if __has_include(<a/b.h>)\n#define N 0\n"
        "#else\n#define N CHAR_BIT\n#endif\n",
    )
    assert shown(project) == "8"
    put(project, "include/limits.h", "#define CHAR_BIT 9\n")
    assert shown(project) == "9"
    asked = put(project, "include/a/b.h", "")
    assert shown(project) == "0"
    asked.unlink()
    assert shown(project) == "9"


@both_ninjas
@pytest.mark.parametrize("ending", ["finishes", "is killed"])
def test_a_header_that_is_saved_during_its_first_compile(project, tmp_path, program, ending):
    project.env["NINJA"] = program
    put(project, "tools/slow", SLOW).chmod(0o755)
    app(project, 'linker_launcher = [path("tools/slow")]')
    put(project, "n.h", "#define N 1\n")
    hold = project.write("tools/hold", "")
    build = Background(project, project.command("build"), tmp_path / "log")
    until(hold.with_name("held").exists)
    put(project, "n.h", "#define N 2\n")
    if ending == "is killed":
        build.kill()
    hold.unlink()
    if ending == "finishes":
        build.ends()
        assert project.output_of("app") == "2"
    assert shown(project) == "2"


def test_an_edit_that_is_undone_after_the_compiler_has_read_it(project, tmp_path):
    put(project, "tools/slow", SLOW).chmod(0o755)
    app(project, 'compiler_launcher = [path("tools/slow")]')
    put(project, "n.h", "#define N 1\n")
    project.run("build")
    project.write("n.h", "#define N 2\n")
    ninja(project.build)
    put(project, "n.h", "#define N 1\n")
    assert shown(project) == "1"

    put(project, "n.h", "#define N 3\n")
    hold = project.write("tools/hold", "")
    build = Background(project, project.command("build"), tmp_path / "log")
    until(hold.with_name("held").exists)
    put(project, "n.h", "#define N 1\n")
    hold.unlink()
    build.ends()
    assert shown(project) == "1"


def test_a_command_that_writes_its_own_input_is_named(project):
    project.write("log", "")
    project.recipe("""
        program sh
        command c { run = [sh, "-c", 'echo x >> "$0"; : > out', path("log")], outputs = ["out"] }
    """)
    assert "log keeps changing during the build" in project.run("build", "c").stderr


def test_a_library_that_is_linked_by_name(project):
    put(project, "main.c", CALL)
    project.recipe('executable app { sources = ["main.c"], libs = ["foo"] }')
    project.env["LIBRARY_PATH"] = f"{project.root}/first:{project.root}/second"
    archive(project, "second/libfoo.a", 1)
    assert shown(project) == "1"
    archive(project, "second/libfoo.a", 2)
    assert shown(project) == "2"
    archive(project, "first/libfoo.a", 3)
    assert shown(project) == "3"
    put(project, "first/libfoo.so", "/* A script. */\nINPUT ( -lreal )\n")
    for value in (4, 5):
        archive(project, "second/libreal.a", value, "qcsT")  # Thin, so its own bytes stay the same.
        assert shown(project) == str(value)


def test_a_library_that_only_a_wrapper_or_a_variable_names(project):
    put(project, "main.c", CALL)
    project.recipe('executable app { sources = ["main.c"] }')
    wrapper = put(project, "cc", f'#!/bin/sh\nexec gcc "$@" -L{project.root}/own -lfoo\n')
    wrapper.chmod(0o755)
    whole = f"-Wl,--whole-archive,{project.root}/own/libfoo.a,--no-whole-archive"
    for variables in ({"CC": str(wrapper)}, {"CC": "gcc", "LDFLAGS": whole}):
        project.env |= variables
        for value in (1, 2):
            archive(project, "own/libfoo.a", value)
            assert shown(project) == str(value)


def test_the_inputs_of_commands_and_templates(project):
    put(project, "main.c", f'#include "sum.h"\n#include "t.h"\n{SHOW}')
    put(project, "t.h.in", "#define T 100\n")
    put(project, "parts/a", "+1")
    put(project, "found", "+10")
    put(
        project,
        "sum.sh",
        """
        here=$(dirname "$0")
        echo "#define N T $(cat "$here"/parts/* "$here/found")" > sum.h
        echo "sum.h: $here/found" > sum.d
    """,
    )
    project.recipe("""
        program sh
        configure t { input = "t.h.in" }
        command sum {
          run = [sh, path("sum.sh")], inputs = glob("parts/*")
          outputs = ["sum.h"], depfile = "sum.d"
        }
        executable app { sources = ["main.c"], uses = [sum, t] }
    """)
    assert shown(project) == "111"
    edits = {"parts/a": ("+2", 112), "found": ("+20", 122), "parts/b": ("+3", 125)}
    for name, (text, total) in (edits | {"t.h.in": ("#define T 200\n", 225)}).items():
        put(project, name, text)
        assert shown(project) == str(total)
    (project.root / "parts/a").unlink()
    assert shown(project) == "223"
    project.write("build/gen/sum/sum.h", "#define N 0\n")
    assert shown(project) == "223"


def test_a_fortran_include_and_a_packages_module(project):
    def package(value):
        put(project, "pkg/m.f90", f"module m\ninteger, parameter :: k = {value}\nend module\n")
        subprocess.run(["gfortran", "-c", "m.f90"], cwd=project.root / "pkg", check=True)
        os.utime(project.root / "pkg/m.mod", LONG_AGO)

    package(10)
    put(project, "n.inc", "integer, parameter :: n = 1\n")
    put(project, "main.f90", "use m\ninclude 'n.inc'\nprint '(i0)', n + k\nend\n")
    project.recipe('executable app { sources = ["main.f90"], includes = ["pkg"] }')
    assert shown(project) == "11\n"
    put(project, "n.inc", "integer, parameter :: n = 2\n")
    assert shown(project) == "12\n"
    package(20)
    assert shown(project) == "22\n"


def test_a_folder_without_a_ledger_keeps_what_is_still_right(project):
    app(project)
    put(project, "n.h", "#define N 1\n")
    project.run("build")
    (project.build / ".recipe/ledger.jsonl").unlink()
    assert IDLE in project.run("build").stdout
    (project.build / ".recipe/ledger.jsonl").unlink()
    put(project, "n.h", "#define N 2\n")
    assert shown(project) == "2"


def test_an_older_ninja_on_the_path_is_passed_over(project):
    project.recipe("")
    project.run("generate", env={"PATH": "/usr/bin:/bin"})
    chosen = json.loads((project.build / ".recipe/choices.json").read_text())["ninja"]
    assert os.path.samefile(chosen, tool("ninja"))
