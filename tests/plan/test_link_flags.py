"""Where `link_flags` stand in a link, and what it watches."""

import subprocess

import pytest

PRINT = '#include <stdio.h>\nint ext(void);\nint main(void) { printf("%d", ext()); return 0; }\n'


def outside_library(project, value, suffix="a"):
    folder = project.write("ext/e.c", f"int ext(void) {{ return {value}; }}").parent
    commands = {"a": "cc -c e.c && ar rcs libe.a e.o", "so": "cc -shared -fPIC e.c -o libe.so"}
    subprocess.run(commands[suffix], shell=True, cwd=folder, check=True)


@pytest.mark.parametrize(
    "flags",
    [
        '"-Wl,-Bstatic", "-le", "-Wl,-Bdynamic"',
        '"-Wl,-Bstatic,-le,-Bdynamic"',
        '"-l", ":libe.a"',
        'path("ext/libe.a")',
        '"-Wl,--whole-archive", "-l:libe.a", "-Wl,--no-whole-archive"',
    ],
)
def test_flags_around_a_library_keep_their_effect(project, flags):
    outside_library(project, 1, "so")
    outside_library(project, 2)
    project.write("m.c", PRINT)
    project.recipe(f"""
        executable app {{ sources = ["m.c"], link_flags = ["-L{{path('ext')}}", {flags}] }}
    """)
    project.run("build")
    assert project.output_of("app") == "2"


def test_a_library_that_is_found_through_a_folder_is_watched(project):
    outside_library(project, 1)
    project.write("m.c", PRINT)
    project.recipe("""
        executable app { sources = ["m.c"], link_flags = ["-L", path("ext")], libs = ["e"] }
    """)
    project.run("build")
    outside_library(project, 2)
    project.run("build")
    assert project.output_of("app") == "2"
