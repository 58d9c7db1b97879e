"""Other systems, as far as Python on Linux can be made to look like them."""

import sys

import pytest
from editor.client import Client

from recipe_build.cli.main import COMMANDS
from support import MAIN, Project

# Libraries are imported first, or they would look for the other system's own modules.
START = """
import asyncio, os, select, shutil, signal, subprocess, sys, sysconfig, tempfile, uuid
import psutil, pygls.lsp.server
asyncio.new_event_loop().close()
def remove(module, names):
    for name in names.split():
        vars(module).pop(name, None)
remove(os, "pidfd_open sched_getaffinity waitid")
os.process_cpu_count = os.cpu_count
sys.platform = sys.argv.pop(1)
if sys.platform == "darwin":
    sys.modules["ctypes"] = None  # The way to prctl.
    def without_setsid(*arguments, **keywords):
        raise NotImplementedError
    os.posix_spawnp = without_setsid  # As in conda-forge's Python, also on Linux.
else:
    sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
    remove(os, "O_NONBLOCK O_CLOEXEC fchmod fork getuid killpg posix_spawn posix_spawnp uname")
    remove(signal, "SIGHUP SIGKILL SIGPIPE SIGQUIT SIGCHLD SIGXFSZ SIGVTALRM setitimer")
    remove(select, "poll")
from recipe_build.cli.main import console_script
sys.exit(console_script())
"""


class Elsewhere(Project):
    def __init__(self, root, platform):
        super().__init__(root)
        self.platform = platform
        self.write("main.c", MAIN)

    def command(self, *arguments):
        return [sys.executable, "-c", START, self.platform, *map(str, arguments)]


@pytest.fixture
def windows(tmp_path):
    return Elsewhere(tmp_path, "win32")


def test_commands_that_build_nothing_need_no_posix(windows):
    windows.run("init")
    with open(windows.root / "build.recipe", "a") as recipe:
        recipe.write("\njob unit {script=['recipe test']}\n")
    windows.run("fmt")
    assert "job unit { script = " in (windows.root / "build.recipe").read_text()
    assert "0 errors" in windows.run("check").stdout
    assert "unit:" in windows.run("ci", "gitlab").stdout
    client = Client(windows.command())
    with client.process:
        found = client.show(windows.root / "build.recipe", "project demo\nlet a = b\n")
    assert any("`b`" in each["message"] for each in found)


def test_the_other_commands_say_that_they_do_not_run_on_windows(windows, monkeypatch, capsys):
    from recipe_build.cli.main import main

    windows.recipe("job unit { script = ['true'] }")
    assert "doesn't run on Windows" in windows.run("ci", "run", "unit", status=2).stderr
    monkeypatch.setattr(sys, "platform", "win32")
    for name in COMMANDS.keys() - {"check", "fmt", "lsp", "ci", "init"}:
        assert main([name]) == 2
        assert f"`recipe {name}` doesn't run on Windows" in capsys.readouterr().err


def test_tests_run_without_the_calls_of_linux_and_a_shared_library_is_refused(tmp_path):
    mac = Elsewhere(tmp_path, "darwin")
    mac.recipe("""
        executable app { sources = ["main.c"], test passes {} }
        program sleep
        test hangs { run = [sleep, "1000"], timeout = 1 }
    """)
    results = mac.results(status=1)
    assert (results["passes"]["status"], results["hangs"]["status"]) == ("passed", "timeout")
    mac.recipe('library core { sources = ["main.c"], linkage = "shared" }')
    error = mac.run("build", status=2).stderr
    assert "build.recipe:2" in error and "make this one static" in error
