"""`recipe run` and `recipe debug`, with pipes and in a real terminal."""

import os
import shlex
import subprocess

import pytest
from run.harness import wait_until

from support import mpi_environment, tool

PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(int count, char **words) {
      int code = 0;
      char folder[4096];
      printf("%s in %s with %s\\n", words[count - 1], getcwd(folder, 4096), getenv("MINE") ?: "-");
      fflush(stdout);
      if (scanf("%d", &code) == 1 && code < 0) abort();
      return code;
    }
"""


class Terminal:
    """A shell in tmux, whose server is this test's own."""

    def __init__(self, project, socket):
        self._tmux = [tool("tmux"), "-f", os.devnull, "-S", socket]
        self._project = project
        self._ask("new-session", "-d", "-x200", "-y150", "-c", project.root, "/bin/sh")

    def _ask(self, *words):
        return subprocess.check_output([*self._tmux, *words], text=True)

    def start(self, *arguments):
        settings = [f"{name}={value}" for name, value in self._project.env.items()]
        command = shlex.join(["env", *settings, *self._project.command(*arguments)])
        self.type(f"{command}; echo status=$?")

    def type(self, text, key="Enter"):
        self._ask("send-keys", "-l", text, ";", "send-keys", key)

    @property
    def screen(self):
        return self._ask("capture-pane", "-p", "-J")

    def wait_for(self, text, times=1):
        try:
            wait_until(lambda: self.screen.count(text) >= times)
        except AssertionError:
            pytest.fail(f"no `{text}` in:\n{self.screen}")

    def close(self):
        self._ask("kill-server")


@pytest.fixture
def terminal(temporary):
    opened = []
    yield lambda project: opened.append(Terminal(project, f"{temporary}/tmux")) or opened[-1]
    for each in opened:
        each.close()


def test_a_breakpoint_on_one_rank_holds_the_others(faults, terminal):
    session = terminal(faults)
    session.start("debug", "echo", "--rank", "1", "--procs", "3:2", "--", "a b")
    session.wait_for("(gdb)")
    session.type(f"break {faults.place('faults.c', 'the breakpoint')}")
    session.type("run")
    session.wait_for("Breakpoint 1, echo")
    session.type("print rank")
    session.wait_for("$1 = 1")
    session.wait_for("rank 2 of 3 has <a b>")
    assert "is past the barrier" not in session.screen
    session.type('call (int)sleep((int)write(1, "nap" "ping", 7) * 1000)')
    session.wait_for("napping")
    session.type("", "C-c")
    session.wait_for("received signal SIGINT")
    session.type("set confirm off")
    session.type("quit")
    session.wait_for("status=0")
    assert faults.leftovers() == []
    session.type("stty -a | grep -c -e ' icanon' | sed s/^/cooked=/")
    session.wait_for("cooked=1")


def test_the_printed_command_debugs_the_crash(faults):
    command = shlex.split(faults.result("crash")["debug"])[1:]
    done = faults.run(*command, "--debugger", "gdb -nx -batch -ex run -ex bt --args")
    assert faults.place("faults.c", "the crash") in done.stdout and "SIGSEGV" in done.stdout
    assert faults.leftovers() == []


def test_a_job_has_the_input_and_gives_the_status(faults):
    done = faults.run("run", "echo", "--", "-x", "", input="7\n", status=7)
    for line in ["read 7", "rank 1 of 2 has <-x>", "rank 0 of 2 has <>", "rank 1 is past"]:
        assert line in done.stdout
    assert "ninja" not in done.stdout
    done = faults.run("run", "faults", "--procs", "2:1", "--", "crash", status=139)
    assert faults.place("faults.c", "the crash") in done.stderr


@pytest.mark.parametrize("faults", ["openmpi"], indirect=True)
def test_ctrl_c_ends_a_job_that_hangs(faults, terminal):
    session = terminal(faults)
    session.start("run", "halo", "--case", "Corners")
    session.wait_for("FAILED TEST")
    assert "Halo.Edges" not in session.screen
    session.type("", "C-c")
    session.wait_for("status=130")
    assert faults.leftovers() == []


@pytest.fixture
def plain(project):
    project.write("a.c", PROGRAM)
    project.write("three", "3\n")
    project.recipe("""
        executable app { sources = ["a.c"] }
        executable both { sources = ["a.c"] }
        library lib { sources = ["a.c"] }
        test first { run = [path("/bin/sh"), "-c", "echo 5 > made"], scratch = "s" }
        test second { run = [path("/bin/cat"), "made"], scratch = "s", after = ["first"] }
        test both { run = [both, "test"], env = { MINE = "mine" }, timeout = 0.001 }
        test fed { run = [app, "fed"], stdin = "three" }
        test "-odd" { run = [app, "odd"], exit_code = 1 }
        preset special { env = { MINE = "preset" }, profile = debug }
    """)
    return project


def test_run_takes_a_test_first_and_has_no_verdict(plain):
    done = plain.run("run", "app", "--", "x y", input="9", status=9)
    assert done.stdout == f"x y in {plain.root} with -\n"
    assert "SIGABRT" in plain.run("run", "app", input="-1", status=134).stderr
    assert plain.run("run", "both").stdout.endswith("/work/both with mine\n")
    assert plain.run("run", "second").stdout == "5\n"
    assert plain.run("run", "app", "--preset=special").stdout.endswith("with preset\n")
    plain.run("run", "fed", status=3)
    command = plain.results("--preset=special", "--filter=odd", status=1)["-odd"]["debug"]
    assert "odd in" in plain.run("run", *shlex.split(command)[2:]).stdout
    for arguments, message in {
        "run ap": "did you mean `app`",
        "run lib": "is a library",
        "run app x": "go after `--`",
        "run app --procs 2": "needs MPI",
        "run app --procs 0": "not a process map",
        "debug app --rank 1": "there is no rank 1",
        "debug app --debugger nothing": "`nothing`, which was not found",
    }.items():
        assert message in plain.run(*arguments.split(), status=2).stderr
    plain.write("a.c", "broken")
    assert plain.run("run", "app", status=1).stdout == ""


def test_a_program_without_ranks_has_the_terminal_in_gdb(plain, terminal):
    session = terminal(plain)
    session.start("debug", "app", "--", "waiting")
    session.wait_for("(gdb)")
    assert "app has no debug information" in session.screen
    session.type("run")
    session.wait_for("waiting in")
    session.type("", "C-c")
    session.wait_for("received signal SIGINT")
    session.type("set confirm off")
    session.type("quit 6")
    session.wait_for("status=6")
    assert "exited with code 03" in plain.run("debug", "fed", input="run\n").stdout


def test_an_mpi_executable_needs_no_test_to_have_ranks(project):
    project.write("a.c", "#include <mpi.h>\nint main() { int n; MPI_Init(0, 0); "
                  "MPI_Comm_size(MPI_COMM_WORLD, &n); MPI_Finalize(); return n; }")  # fmt: skip
    project.recipe('package mpi\nexecutable a { sources = ["a.c"], uses = [mpi] }')
    project.run("run", "a", "--procs=3", status=3, env=mpi_environment("mpich"))
