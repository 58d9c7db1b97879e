"""Inputs that a compiler's own depfile leaves out: other passes, the assembler, and `inputs`."""

import pytest

from support import MAIN

STACK = '.section .note.GNU-stack,"",@progbits\n'
PASSES = """
    #if __CUDA_ARCH__ == 800 || defined(__gfx906__)
    #include "older.h"
    #elif __CUDA_ARCH__ == 860 || defined(__gfx90a__)
    #include "newer gpu.h"
    #else
    #include "host.h"
    #endif
"""


def compiles(project):
    lines = project.run("build").stdout.splitlines()
    return sorted(line.rpartition("/")[2] for line in lines if "] compile " in line)


@pytest.mark.parametrize(
    ("source", "settings", "env"),
    [
        ("k.cu", "uses = [cuda]", {}),
        ("k.hip", "uses = [hip]", {}),
        ("k.hip", 'uses = [hip], separable = true, compiler_launcher = ["ccache"]', {}),
        (
            "k.cpp",
            'flags = ["-xhip", "--offload-arch=gfx906,gfx90a", "-nogpulib", "-nogpuinc"]',
            {"CXX": "clang++-15"},  # That of Debian's hipcc.
        ),
    ],
    ids=["nvcc", "hipcc", "hipcc-behind-ccache", "clang"],
)
def test_a_header_of_any_one_pass_compiles_again(project, source, settings, env):
    project.env = env
    project.recipe(f"""
        device cuda {{ arch = ["sm_80", "sm_86"] }}
        device hip {{ arch = ["gfx906", "gfx90a"], backend = "amd" }}
        library k {{ sources = ["{source}"], {settings} }}
    """)
    project.write(source, PASSES)
    headers = [project.write(name, "") for name in ("older.h", "newer gpu.h", "host.h")]
    assert compiles(project) == [source]
    assert compiles(project) == []
    recorded = project.launch("ninja", "-C", "build", "-t", "deps")
    assert all(f"../{header.name}\n" in recorded for header in headers)
    headers[0].write_text("#error it was read\n")
    assert "it was read" in project.run("build", status=1).stdout


@pytest.mark.parametrize(
    "env",
    [
        {"CC": "gcc"},
        {"CC": "clang"},
        {"CC": "ccache gcc", "CFLAGS": "-flto -Werror", "LDFLAGS": "-Wa,-I../data"},
    ],
    ids=["gcc", "clang", "own-ccache-and-lto"],
)
def test_what_the_assembler_reads_is_tracked(project, env):
    project.env = env
    project.recipe("""
        executable app {
          sources = ["main.c", "plain.s", "macro.S", "inline.c"]
          includes = ["data"]
          defines = ["FILE_NAME=\\"c d.bin\\""]
        }
    """)
    project.write("plain.s", f'.data\n.globl a\na: .INCLUDE "outer.inc"\n{STACK}')
    project.write("data/outer.inc", '.incbin "a.bin"\n')
    macro = '.macro embed name\n.incbin "\\name\\().bin"\n.endm'
    project.write("macro.S", f"{macro}\n.data\n.globl b\nb: embed b\n{STACK}")
    project.write("embed.h", r'#define EMBED(f) __asm__(".data\n.globl c\nc: .incbin \"" f "\"")')
    project.write("inline.c", '#include "embed.h"\nEMBED(FILE_NAME);\n')
    project.write(
        "main.c",
        '#include <stdio.h>\nextern char a, b, c;\nint main(void) { printf("%c%c%c", a, b, c); }',
    )
    readers = {"a.bin": "plain.s", "b.bin": "macro.S", "c d.bin": "inline.c"}
    for name in readers:
        project.write(f"data/{name}", "1")
    project.run("build")
    assert project.output_of("app") == "111"
    assert compiles(project) == []
    for name, reader in readers.items():
        project.write(f"data/{name}", "2")
        assert compiles(project) == [reader]
    assert project.output_of("app") == "222"


def test_affected_by_follows_the_assembler_before_any_build(project):
    sources = {
        "label.s": 'a: .incbin "a.bin"',
        "inline.c": r'__asm__("b: .include \"../b.inc\"");',
        "computed.c": r'__asm__(".incbin \"" NAME "\"");',
    }
    project.recipe(
        "\n".join(
            f'executable {name[:-2]} {{ sources = ["{name}"], includes = ["."], test {name[0]} }}'
            for name in sources
        )
    )
    for name, text in (sources | {"a.bin": "", "b.inc": ""}).items():
        project.write(name, text)
    for name, tests in {"a.bin": ["l", "c"], "b.inc": ["i", "c"]}.items():
        assert project.run("test", "--list", "--affected-by", name).stdout.split() == tests


def test_without_gnu_s_assembler_the_text_tells(project):
    project.write("no-as/as", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.env = {"CC": f"clang -B{project.root}/no-as"}
    project.recipe('library blob { sources = ["inline.c"], includes = ["."] }')
    project.write("inline.c", '#define NAME "outer.inc"\n' r'__asm__(".include \"" NAME "\"");')
    project.write("outer.inc", '.incbin "a.bin"\n')
    project.write("a.bin", "1")
    project.run("build")
    project.write("a.bin", "2")
    assert compiles(project) == ["inline.c"]


def test_inputs_count_from_every_block(project):
    project.recipe("""
        program cat
        device cpu { inputs = ["device.txt"] }
        profile release { inputs = ["profile.txt"] }
        command made { run = [cat, path("made.in")], outputs = ["made.txt"], capture = true }
        library base { public { inputs = ["public.txt"] } }
        library tool { sources = ["tool.c"] }
        executable app {
          sources = ["main.c", "other.f90"]
          uses = [base, cpu]
          inputs = ["own.txt", path(made, "made.txt"), tool]
          source "main.c" { inputs = ["source.txt"] }
          test runs
        }
        executable twin { sources = ["main.c"], test unrelated }
    """)
    project.write("main.c", MAIN)
    project.write("other.f90", "module other\nend module\n")
    both = ["main.c", "other.f90"]
    effects = {
        "source.txt": ["main.c"],
        "own.txt": both,
        "public.txt": both,
        "device.txt": both,
        "made.in": both,
        "tool.c": [*both, "tool.c"],
        "profile.txt": ["main.c", *both, "tool.c"],
    }
    for name in effects:
        project.write(name, "int old;\n")
    assert project.run("test", "--list", "--affected-by", "made.in").stdout.split() == ["runs"]
    rows = [line.split(maxsplit=1) for line in project.run("explain", "app").stdout.splitlines()]
    assert ["public.txt", "build.recipe:6, through app -> base"] in rows
    project.run("build")
    for name, sources in effects.items():
        project.write(name, "int new;\n")
        assert compiles(project) == sources, name


@pytest.mark.parametrize("compiler", ["gcc", "ccache gcc"])
def test_ccache_hides_no_change_to_an_input(project, compiler):
    project.env = {"CC": compiler}
    project.recipe("""
        executable app { sources = ["main.c"], includes = ["."], inputs = ["a.bin"] }
    """)
    # Split so that no search of the text finds the directive.
    embed = r'__asm__(".data\na: .inc" "bin \"a.bin\"\n.byte 0\n.text");'
    main = "int main(void) { fputs(a, stdout); }"
    project.write("main.c", f"#include <stdio.h>\n{embed}\nextern char a[];\n{main}\n")
    for text in ("old", "new"):
        project.write("a.bin", text)
        project.run("build")
        assert project.output_of("app") == text


@pytest.mark.parametrize(
    ("name", "message"), [("tabel.bin", "tabel.bin doesn't exist"), ("data", 'glob("data/**")')]
)
def test_an_input_must_be_a_file(project, name, message):
    project.recipe(f'executable app {{ sources = ["main.c"], inputs = ["{name}"] }}')
    project.write("main.c", MAIN)
    project.write("data/table.bin", "")
    error = project.run("build", status=2).stderr
    assert message in error
    assert "build.recipe:2:" in error
