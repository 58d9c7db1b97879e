"""Shell completion: what is offered, and what a Tab does in the real shells."""

import json
import os
import pty
import re
import select
import shlex
import subprocess
import sys

import pytest

from recipe_build.cli.completion.choices import Paths, complete
from recipe_build.cli.main import COMMANDS, command_parser
from support import tool

RECIPE = """
    option precision { default = "single", choices = ["single", "double"], help = "Float: size" }
    option tuning { default = false }
    option inputs { type = "path" }
    profile fast
    device cuda
    package hdf5 { required = false }
    program maker { required = false, names = ["./leaves_a_trace"], hints = ["."], version = "1" }
    library core
    library "odd $(name) it's"
    if tuning { library tuner }
    for send in ["cpu", "cuda"] {
      executable "halo_{send}" {
        sources = ["main.c"]
        for map in proc_map("2:1 4:2") {
          test "c++_{send}_{map.ranks}" { procs = map, labels = ["quick"] }
        }
      }
    }
    if maker.found { library made }
    job "cuda:11" { script = ["true"] }
"""


@pytest.fixture
def demo(project, monkeypatch):
    project.recipe(RECIPE)
    project.write("main.c", "")
    project.write("some folder/file.txt", "")
    project.write("leaves_a_trace", f"#!/bin/sh\ntouch {project.root}/trace\n").chmod(0o755)
    monkeypatch.chdir(project.root)
    return project


def offered(line):
    *before, word = line.split(" ")
    choices = complete(before, word)
    return choices if isinstance(choices, Paths) else list(choices)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("t", ["test", "targets"]),
        ("help gen", ["generate"]),
        ("nonsense ", []),
        ("build h", ["halo_cpu", "halo_cuda"]),
        ("build -j 2 core ha", ["halo_cpu", "halo_cuda"]),
        ("build -j ", []),
        ("build tu", []),
        ("build -Dtuning=on tu", ["tuner"]),
        ("build -D tu", ["tuning="]),
        ("build -D tuning=", ["tuning=true", "tuning=false"]),
        ("build -Dcuda=o", ["-Dcuda=on", "-Dcuda=off"]),
        ("build -D precision=", ["precision=single", "precision=double"]),
        ("build -D inputs=", Paths.FILES),
        ("build -D hdf5=/o", Paths.FILES),
        ("build -U p", ["precision"]),
        ("build --profile=f", ["--profile=fast"]),
        ("build -B ", Paths.FOLDERS),
        ("test --filter c", [rf"c\+\+_{send}_{n}" for send in ("cpu", "cuda") for n in (2, 4)]),
        ("test --where s", ["send="]),
        ("test --grid map,s", ["map,send"]),
        ("test --where map=", ["map=2:1", "map=4:2"]),
        ("test --where send=cpu,", ["send=cpu,cuda"]),
        ("test --label ", ["quick"]),
        ("test --affected-by a b ", Paths.FILES),
        ("explain c++_cpu", ["c++_cpu_2", "c++_cpu_4"]),
        ("ci git", ["gitlab", "github"]),
        ("ci run ", ["cuda:11"]),
        ("fmt ", Paths.FILES),
        ("completion ", ["bash", "zsh", "fish"]),
        ("completion bash --", ["--help"]),
    ],
)
def test_what_is_offered(demo, line, expected):
    assert offered(line) == expected


def test_presets_and_their_axes_are_offered(demo):
    demo.recipe('option fast { default = false }\nfor cc in ["a", "b"] { preset "with-{cc}" }')
    assert offered("test --preset ") == ["with-a", "with-b", "all"]
    assert offered("test --preset all --where cc=") == ["cc=a", "cc=b"]
    assert {"profile=", "fast=", "compiler=", "mpi="} <= set(offered("build --across "))
    assert offered("test --across compiler=cray,c") == ["compiler=cray,clang"]
    assert offered("test --across profile=release,a") == ["profile=release,asan"]
    assert offered("test --across mpi=mpich,openmpi --where mpi=o") == ["mpi=openmpi"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_documented_flag_is_offered(command):
    flags = offered(f"{command} -")
    assert "--help" in flags
    usage = command_parser(command).format_help()
    assert all(flag in usage for flag in flags)
    assert set(re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", usage)) <= set(flags)


def test_no_program_is_run_and_nothing_is_written(demo):
    before = sorted(demo.root.rglob("*"))
    assert "core" in offered("build ")
    assert sorted(demo.root.rglob("*")) == before


def test_an_up_to_date_build_folder_gives_names_that_depend_on_look_ups(demo):
    loop = 'for name in sh.found ? ["sh"] : [] { library "on_{name}" test "t" { run = [sh] } }'
    demo.recipe(f"program sh\n{loop}")
    assert offered("build ") == []
    demo.run("generate")
    assert (offered("build "), offered("test --where name=")) == (["on_sh"], ["name=sh"])
    demo.recipe("library newer")
    assert offered("build ") == ["newer"]


def test_a_test_has_the_axes_of_the_target_that_it_runs(demo):
    demo.recipe(RECIPE.replace('test "c++', '# test "') + 'test t { run = ["halo_cpu"] }')
    assert offered("test --where send=") == ["send=cpu"]


def test_another_project_a_broken_one_and_none(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert offered("build ") == []
    assert "debug" in offered("build --profile ")
    assert offered("build -C project co") == ["core"]
    demo.recipe("library early\nlet x = nonsense\nlibrary late")
    assert offered("build -C project ") == ["early", "late"]
    demo.recipe("library {{{")
    assert offered("build -C project ") == []


SHELLS = {
    "bash": (["--norc", "--noprofile"], 'eval "$(recipe completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -uD; eval "$(recipe completion zsh)"'),
    "zsh from fpath": (
        ["-f"],
        "recipe completion zsh > ~/_recipe; fpath+=~; autoload compinit; compinit -uD",
    ),
    "fish": (["--no-config"], "set fish_autosuggestion_enabled 0; recipe completion fish | source"),
}
# What is typed, and the words that the command then gets.
TYPED = {
    "bui\tcor\t": ["build", "core"],
    "build od\t": ["build", "odd $(name) it's"],
    "build 'odd \t": ["build", "odd $(name) it's"],
    "test --whe\tma\t4\t": ["test", "--where", "map=4:2"],
    "test --where=map=2:\t": ["test", "--where=map=2:1"],
    "build -Dprec\td\t": ["build", "-Dprecision=double"],
    "test --junit=mai\t": ["test", "--junit=main.c"],
    "build -B some\tx": ["build", "-B", "some folder/x"],
}
# Completion goes to the real program; any other command only shows its words.
WRAPPER = """#!/bin/sh
[ "$1" = completion ] && exec {python} -m recipe_build "$@"
exec {python} -c 'import json, sys; print("\\nGOT" + json.dumps(sys.argv[1:]) + "END")' "$@"
"""


def read_until(terminal, marker):
    seen = b""
    while marker not in seen:
        assert select.select([terminal], [], [], 120)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode()


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_in_a_real_shell(shell, demo, tmp_path):
    wrapper = demo.write("../bin/recipe", WRAPPER.format(python=shlex.quote(sys.executable)))
    wrapper.chmod(0o755)
    flags, load = SHELLS[shell]
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}
    # With this folder, fish doesn't start reading all manual pages in the background.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", tool(shell.split()[0]), *flags, "-i"],
        **dict.fromkeys(["stdin", "stdout", "stderr"], its_end),
        env=env | {"TERM": "dumb"},
    )
    try:
        os.write(terminal, f"{load}; recipe ready\n".encode())
        read_until(terminal, b"]END")
        for keys, words in TYPED.items():
            os.write(terminal, f"recipe {keys}\n".encode())
            screen = read_until(terminal, b"]END")
            assert json.loads(screen.partition("GOT")[2].partition("END")[0]) == words, screen
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(its_end)


def test_metrics_are_offered_to_show(demo):
    demo.recipe('executable e { test t { metric rate { regex = "(.)" } } }')
    assert offered("test --show ") == ["seconds", "rate"]
