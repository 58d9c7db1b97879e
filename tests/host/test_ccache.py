"""With ccache, each object equals what the compiler alone gives."""

import os
import shutil
import time

import pytest

from support import tool


@pytest.fixture
def cached(project, tmp_path):
    project.env = {"CCACHE_DIR": str(tmp_path / "ccache"), "XDG_CACHE_HOME": str(tmp_path)}
    return project


def from_nothing(project, *arguments):
    """The objects of a fresh build folder, always at the same path."""
    shutil.rmtree(project.build, ignore_errors=True)
    project.run("build", *arguments)
    objects = {path.name: path.read_bytes() for path in project.build.glob("obj/**/*.o")}
    assert objects
    return objects


def hits(project):
    said = project.launch(
        "env", f"CCACHE_DIR={project.env['CCACHE_DIR']}", "ccache", "--print-stats"
    )
    counts = dict(line.split() for line in said.splitlines())
    return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])


def settle():
    time.sleep(1.05 - time.time() % 1)  # ccache keeps nothing whose headers are from this second.


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_what_ccache_overlooks_is_compiled_again(cached, compiler):
    cached.env |= {"CC": compiler, "CCACHE_BASEDIR": "/", "CCACHE_NODIRECT": "1"}
    before = {
        "far $#/hidden.h": "#define N 0",
        "hidden.c": '#include "hidden.h"\nint hidden = N;',
        "asked.c": "#if __has_include(<new.h>)\nint asked;\n#endif\nint other;",
        "spaced.c": "int spaced(int n) { return n + 1; }",
        "data.s": ".byte 1",
        "assembled.c": f'__asm__(".include \\"{cached.root}/data.s\\"");',
        "same.c": '#include "same.h"\nconst char* same = __FILE__;',
        "far $#/same.h": "",
        "near/keep": "",
    }
    after = {
        "near/hidden.h": "#define N 1",
        "near/new.h": "",
        "spaced.c": "int   spaced(int n) { /* columns */ return n + 1; }",
        "data.s": ".byte 2",
    }
    cached.recipe("library l { sources = glob(\"*.c\"), includes = ['near', 'far $#'] }")
    for name, text in before.items():
        cached.write(name, text + "\n")
    settle()
    old = from_nothing(cached, "--profile", "debug")
    for name, text in after.items():
        cached.write(name, text + "\n")
    new = from_nothing(cached, "--profile", "debug")
    assert hits(cached) == 1
    assert new == from_nothing(cached, "--profile", "debug", "-D", "ccache=off")
    assert [name for name in new if new[name] == old[name]] == ["same.c.o"]


def test_the_value_of_a_prefix_map_counts(cached):
    cached.write("m.c", "int m;")
    cached.recipe('library l { sources = ["m.c"] }')
    for name in ("first", "second"):
        cached.env["CFLAGS"] = f"-g -fdebug-prefix-map=..=/{name}"
        assert name.encode() in from_nothing(cached)["m.c.o"]


@pytest.mark.parametrize("how", ["link", "variable", "launcher"])
def test_a_ccache_of_the_users_own_sees_a_hiding_header_too(cached, how):
    (cached.root / "gcc").symlink_to(tool("ccache"))
    cached.env["CC"] = {"link": f"{cached.root}/gcc", "variable": "ccache gcc"}.get(how, "gcc")
    launcher = 'compiler_launcher = ["ccache"]' if how == "launcher" else ""
    cached.recipe(f'executable m {{ sources = ["m.c"], includes = ["a", "b"], {launcher} }}')
    cached.write("m.c", '#include "c.h"\nint main(void) { __builtin_puts(N); }\n')
    cached.write("a/keep", "")
    cached.write("b/c.h", '#define N "b"\n')
    settle()
    from_nothing(cached)
    from_nothing(cached)
    assert hits(cached) == 1
    cached.write("a/c.h", '#define N "a"\n')
    from_nothing(cached)
    assert cached.output_of("m") == "a\n"


def test_a_source_saved_during_its_compile_spoils_no_later_build(cached):
    text = 'int main(void) { __builtin_puts("%s"); }\n'
    cached.recipe('executable m { sources = ["m.c"] }')
    source = cached.write("m.c", text % "old")
    # ccache runs this after it has hashed the source, and before the compiler reads it.
    save = f"case $* in *' -c '*) sed -i s/old/new/ '{source}'; esac"
    saver = cached.write("save", f'#!/bin/sh\n{save}\nexec "$@"\n')
    saver.chmod(0o755)
    cached.run("build", env={"CCACHE_PREFIX": str(saver)})
    assert source.read_text() == text % "new"
    cached.write("m.c", text % "old")
    from_nothing(cached)
    assert cached.output_of("m") == "old\n"


def test_ccache_is_left_out_where_it_cannot_see_every_input(cached):
    flags = {
        "plain": '"-Wall", "-fno-math-errno", "-mtune=generic", "-isystem", "/opt", "-DA=b.c"',
        "native": '"-march=native"',
        "listed": '"-fsanitize-ignorelist=ignored"',
        "profiled": '"-fprofile-use"',
        "specs": '"-specs=/opt/my.specs"',
        "assembler": '"-Wa,-I/opt"',
    }
    cached.write("m.c", "")
    cached.recipe(
        "\n".join(f'library {n} {{ sources = ["m.c"], flags = [{f}] }}' for n, f in flags.items())
    )

    def with_ccache():
        cached.run("generate")
        commands = cached.launch("ninja", "-C", "build", "-t", "commands").splitlines()
        assert len([line for line in commands if " -c " in line]) == len(flags)
        return [line for line in commands if tool("ccache") in line]

    assert ["-DA=b.c" in line for line in with_ccache()] == [True]
    wrapper = cached.write("cc", '#!/bin/sh\nexec gcc -g "$@"\n')
    wrapper.chmod(0o755)
    cached.env["CC"] = os.fspath(wrapper)
    assert with_ccache() == []
