import io
import os
import pty
import re
import shlex
import subprocess
import sys
import time

import pytest

from recipe_build.report.terminal.progress import progress
from support import tool

# Finishes one test, and holds another until its input gives a line or ends.
PROGRAM = """
import sys
from recipe_build.state.manifest import Test
from recipe_build.report.terminal.progress import progress
from recipe_build.report.terminal.summary import print_summary
from recipe_build.run.results import Result, Run

results = [Result(Test("[red]a"), "failed", "exit code 1"), Result(Test("slow[/]"), "passed")]
with progress(2, sys.stdout) as observer:
    for result in results:
        observer.started(result.test)
    observer.finished(results[0])
    sys.stdin.readline()
    observer.finished(results[1])
print_summary(Run("demo", results, 1.2, 0), sys.stdout)
sys.exit(3 if "rich.live" in sys.modules else 0)
"""
COMMAND = [sys.executable, "-c", PROGRAM]


def lines_for(results, verbose=False):
    stream = io.StringIO()
    with progress(len(results), stream, verbose) as observer:
        for result in results:
            observer.finished(result)
    return stream.getvalue().splitlines()


def test_a_pipe_gets_one_plain_line_for_each_test_that_ran(sample):
    results = [
        sample.result("gpu", "skipped", reason="needs a GPU"),
        sample.result("a", seconds=0.123, output="hello\n"),
        sample.result("b", "failed", reason="exit\ncode 1", failed_ranks=[0, 1, 2, 3, 4, 7]),
    ]
    assert lines_for(results) == [
        "[2/3] passed  a (0.12 s)",
        "[3/3] failed  b (0.00 s) ranks 0-4, 7: exit code 1",
    ]
    assert lines_for(results, verbose=True)[:3] == [
        "[1/3] skipped gpu needs a GPU",
        "[2/3] passed  a (0.12 s)",
        "  │ hello",
    ]


def test_verbose_prints_the_whole_log(sample):
    result = sample.result(output="".join(f"line {n}\n" for n in range(30_000)))
    assert lines_for([result], verbose=True)[1:] == [f"  │ line {n}" for n in range(30_000)]


def test_a_pipe_needs_no_live_display_and_gets_no_colour(sample):
    done = subprocess.run(COMMAND, input=b"", capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"\x1b" not in done.stdout


def test_a_closed_pipe_does_not_stop_the_run(sample):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(COMMAND, input=b"", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_it_is_refused(sample, no_color):
    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    with subprocess.Popen(COMMAND, stdin=subprocess.DEVNULL, stdout=theirs, env=env):
        os.close(theirs)
        output = b""
        while b" in 1.2 s" not in output:
            output += os.read(ours, 4096)
    os.close(ours)
    assert bool(re.search(rb"\x1b\[[\d;]*m", output)) == (not no_color)


def test_a_terminal_shows_what_runs_and_keeps_only_the_results(sample):
    def tmux(*arguments):
        command = [tool("tmux"), "-u", "-f", os.devnull, "-S", "tmux", *arguments]
        return subprocess.check_output(command, text=True)

    def screen_with(text):
        deadline = time.monotonic() + 120
        while text not in (screen := tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)
        return screen.strip().split("\n")

    tmux("new-session", "-d", "-x80", "-y24", shlex.join(COMMAND) + "; read line")
    try:
        during = screen_with("running slow[/]")
        tmux("send-keys", "Enter")
        after = screen_with("1 passed, 1 failed in 1.2 s")
    finally:
        tmux("kill-server")
    assert during[0] == "[1/2] failed  [red]a (0.00 s) exit code 1"
    assert " 1/2  0 passed, 1 failed" in during[1]
    assert "[2/2] passed  slow[/] (0.00 s)" in after
    assert not any("running" in line for line in after)
