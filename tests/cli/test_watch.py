"""`recipe test --watch`."""

import re
import signal
import subprocess

import pytest

PROGRAM = '#include "%s.h"\nint main(void) { return STATUS; }\n'


class Watcher:
    def __init__(self, project, *arguments):
        self.process = subprocess.Popen(
            project.command("test", "--watch", *arguments),
            cwd=project.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def next_run(self):
        """Its verdicts. `said` has all that it printed."""
        self.said = ""
        while "watching for saves" not in (line := self.process.stdout.readline()):
            assert line, self.said
            self.said += line
        return {name: word for word, name in re.findall(r"(?m)^\[.*?\] (\w+ed) +(\w+)", self.said)}


@pytest.fixture
def watching(project):
    watchers = []

    def start(*arguments):
        watchers.append(Watcher(project, *arguments))
        return watchers[-1]

    yield start
    for watcher in watchers:
        with watcher.process as process:
            process.send_signal(signal.SIGTERM)
            assert process.wait() == 130


def test_each_save_runs_what_it_affects(project, watching):
    outside = project.root.parent / "outside"
    project.write("a.c", PROGRAM % "a")
    project.write("b.c", PROGRAM % "b")
    project.write("deep/er/a.h", "#define STATUS 0\n")
    project.write("../outside/b.h", "#define STATUS 0\n")
    project.write("input.txt", "one")
    recipe = f"""
        executable a {{ sources = ["a.c"], includes = ["deep/er"], test ta }}
        executable b {{ sources = ["b.c"], includes = ["{outside}"] }}
        test tb {{ run = [b, path("input.txt")] }}
    """
    project.recipe(recipe)
    watcher = watching()
    assert watcher.next_run() == {"ta": "passed", "tb": "passed"}
    project.write("deep/er/a.h", "#define STATUS 1\n")
    assert watcher.next_run() == {"ta": "failed"}
    assert "changed: deep/er/a.h" in watcher.said
    project.write("deep/er/.a.h.new", "#define STATUS 0\n").rename(project.root / "deep/er/a.h")
    assert watcher.next_run() == {"ta": "passed"}
    project.write("input.txt", "two")
    assert watcher.next_run() == {"tb": "passed"}
    project.recipe("oops {")
    assert watcher.next_run() == {}
    assert "error" in watcher.said
    project.recipe(recipe + 'test tc { run = [a, "x"] }')
    assert watcher.next_run() == {"tc": "passed"}
    project.write("../outside/b.h", "#define STATUS 1\n")
    assert watcher.next_run() == {"tb": "failed"}


def test_a_save_during_a_run_counts_and_a_tests_own_output_does_not(project, watching):
    project.write("a.c", PROGRAM % "a")
    project.write("a.h", "#define STATUS 0\n")
    project.write("log", "")
    project.write("save", "")
    script = 'echo >>"$1"; cd "${1%/*}"; rm save && echo "#define STATUS 1" >a.h; exit 1'
    project.write("script", script)
    project.recipe("""
        executable a { sources = ["a.c"], test ta }
        test writer { run = [path("/bin/sh"), path("script"), path("log")] }
    """)
    watcher = watching()
    assert watcher.next_run() == {"ta": "passed", "writer": "failed"}
    assert watcher.next_run() == {"ta": "failed", "writer": "failed"}
    with pytest.raises(subprocess.TimeoutExpired):
        watcher.process.wait(1)
    project.write("a.h", "#define STATUS 0\n")
    assert watcher.next_run() == {"ta": "passed", "writer": "failed"}
    assert "changed: a.h\n" in watcher.said


def test_flags_that_make_no_sense_with_it_are_refused(project):
    project.recipe("")
    assert "doesn't go with --list" in project.run("test", "--watch", "--list", status=2).stderr
