"""Any name, path, define, flag, variable or argument arrives byte for byte, or is refused."""

import os
import string

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from support import MAIN, MPIS, Project, mpi_environment, tool

NINJAS = {"debian": lambda: "/usr/bin/ninja", "bundled": lambda: tool("ninja")}
PIECES = [
    *string.punctuation,
    *(" ", "  ", "a", "é", "e\u0301", "字", "😀", "$in", "${out}", "$$", "$(true)", "\\n", "%s"),
]
# Some Ninja can't read these in a compiler's depfile. They build, but each time.
UNTRACKED = ";|*<>`^'\"&?\\"
RECORDER = """\
#!/bin/sh
# Appends $WORD and its arguments to a file, and then runs a compiler if it is given one.
log=$1; shift
printf '%s\\0' "$WORD" "$@" >> "$log"
case $1 in /*cc) exec "$@" ;; esac
"""


def texts(*more, without=""):
    pieces = [piece for piece in [*PIECES, *more] if not set(piece) & set(without)]
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=8).map("".join)


def quoted(text):
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "{": "{{", "}": "}}"}
    return '"' + "".join(escapes.get(c, c) for c in text) + '"'


def listed(items):
    return f"[{', '.join(map(quoted, items))}]"


def recorded(path):
    return path.read_bytes().decode().split("\0")[:-1]


def save(project, text):
    (project.root / "build.recipe").write_bytes(f"project demo\n{text}".encode())


@pytest.fixture(params=NINJAS, scope="module")
def fresh(request, tmp_path_factory):
    def make(name="project"):
        project = Project(tmp_path_factory.mktemp("text") / name)
        project.env = {"NINJA": NINJAS[request.param](), "CC": "gcc", "CCACHE_DISABLE": "1"}
        project.write("record", RECORDER).chmod(0o755)
        return project

    return make


# Each example is a real build, so each holds many texts, and none is shrunk.
few_builds = settings(max_examples=3, phases=[Phase.explicit, Phase.generate])


@few_builds
@given(st.lists(texts("\n", "\r", "\t", "\x1b", "\u2028"), min_size=30, max_size=30), texts("\n"))
@example(["", "-n", "\n", "a\n", "$LF", "'\"$$LF\"'", "#", "~", "*", *PIECES], "\n'\"$x\\ ")
def test_arguments_arrive_unchanged(fresh, words, value):
    project = fresh("a=b $c")
    project.write("main.c", MAIN)
    defines = [f"D{n}=1{word}1" for n, word in enumerate(words) if not set(word) & set("\n\r#")]
    flags = [f"-Ix{word}" for word in words]
    env = f"env = {{ WORD = {quoted(value)} }}"
    save(
        project,
        f"""
        let record = path("record")
        executable app {{
          sources = ["main.c"], defines = {listed(defines)}, flags = {listed(flags)}
          compiler_launcher = [record, "../../compiled"]
        }}
        command ran {{ run = [record, "ran"] + {listed(words)}, outputs = ["ran"], {env} }}
        test tested {{ run = [record, path("../tested")], args = {listed(words)}, {env} }}
        """,
    )
    project.run("build", "app", "ran")
    assert "no work to do" in project.run("build", "app", "ran").stdout
    project.run("test")
    compiled = recorded(project.root.parent / "compiled")
    assert {*flags, *(f"-D{define}" for define in defines)} <= set(compiled)
    assert recorded(project.build / "gen/ran/ran") == [value, *words]
    assert recorded(project.root.parent / "tested") == [value, *words]


@pytest.mark.parametrize("mpi", MPIS)
def test_arguments_pass_the_launcher_unchanged(project, mpi):
    project.env = mpi_environment(mpi)
    project.write("record", RECORDER).chmod(0o755)
    words, value = ["", "-n", "\n", "\r", "%r", *PIECES], "\n".join(PIECES)
    settings = f"procs = 1, args = {listed(words)}, env = {{ WORD = {quoted(value)} }}"
    save(project, f'package mpi test t {{ run = [path("record"), path("../log")], {settings} }}')
    project.run("test")
    assert recorded(project.root.parent / "log") == [value, *words]


@few_builds
@given(
    st.lists(texts(without="/"), min_size=4, max_size=4, unique=True),
    st.lists(texts(without=f"/{UNTRACKED}"), min_size=4, max_size=4, unique=True),
)
@example(["-a b:|", "@$x'\"", "#;&,\\", "*?(é)"], ["-a b", "@$x:", "#%=~", "[é](,)"])
def test_names_and_paths_arrive_unchanged(fresh, names, folders):
    project = fresh()
    names = [f"{name}{n}" for n, name in enumerate(names)]
    text = ""
    for n, (name, folder) in enumerate(zip(names, folders, strict=True)):
        folder = f"{folder}{n}"
        project.write(f"{folder}/value.h", f"#define VALUE {n}\n")
        project.write(f"{folder}/{folder}.c", "#include <value.h>\nint f(void) { return VALUE; }")
        project.write("main.c", "int f(void);\nint main(void) { return f(); }\n")
        text += f"""
            library {quoted("l" + name)} {{
              sources = [{quoted(f"{folder}/{folder}.c")}], includes = [{quoted(folder)}]
              linkage = "{"shared" if n % 2 else "static"}"
            }}
            command {quoted("c" + name)} {{
              run = [path("/bin/echo"), "{n}x"], outputs = [{quoted(name)}], capture = true
              by_default = true
            }}
            executable {quoted(name)} {{
              sources = ["main.c"], uses = [{quoted("l" + name)}]
              test {quoted(name)} {{ exit_code = {n} }}
            }}"""
    save(project, text)
    project.run("build")
    assert "no work to do" in project.run("build").stdout
    assert {n: test["status"] for n, test in project.results().items()} == dict.fromkeys(
        names, "passed"
    )
    assert sorted(os.listdir(project.build / "bin")) == sorted(names)
    for n, name in enumerate(names):
        assert (project.build / "gen" / f"c{name}" / name).read_text() == f"{n}x\n"


def test_what_ninja_cannot_take_is_named(project):
    project.write("a;b.c", MAIN)
    project.recipe(r"""
        executable a { sources = ["a\tb.c"] }
        executable b { sources = ["a;b.c"], output_name = "a\nb" }
    """)
    said = project.run("generate", status=2).stderr
    assert "can't take a path with a line break or a tab" in said
    assert "U+000A" in said
    project.recipe('executable b { sources = ["a;b.c"] }')
    assert "can't track a path with `;`" in project.run("generate").stderr


@pytest.mark.parametrize("ninja", NINJAS)
def test_a_path_is_tracked_or_warned_of(project, ninja):
    project.env = {"NINJA": NINJAS[ninja]()}
    project.write('it\'s "R&D?".c', MAIN)
    project.recipe('executable app { sources = glob("*.c") }')
    warned = "can't track a path with `'`" in project.run("build").stderr
    assert warned == (ninja == "debian")
    assert warned != ("no work to do" in project.run("build").stdout)


def test_python_says_nothing_of_a_users_regex(project):
    project.recipe('test t { run = [path("/bin/echo"), "["], pass_regex = "[[]" }')
    assert "Warning" not in project.run("test").stderr
