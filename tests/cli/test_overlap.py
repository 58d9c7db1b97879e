"""Tests start while the build goes on. Each step here waits for a file, and never for a time."""

import json
import os
import pty
import signal
import subprocess
import time

import psutil
import pytest

from support import mpi_environment

# Compiles and tests run `hook compile-NAME` and `hook test-NAME`, which run a script of that name.
HOOK = """
#!/bin/sh
cd "$(dirname "$0")"
await() {
  until grep -qx -- "$1" events; do [ $((n += 1)) -lt 1200 ] || exit 9; sleep 0.05; done
}
echo "+$1" >>events
[ ! -e "$1" ] || . "./$1"
echo "-$1" >>events
"""
LAUNCHER = """
#!/bin/sh
for last; do :; done
"$@" && "$(dirname "$0")/hook" "compile-$(basename "$last" .c)"
"""


class Scene:
    def __init__(self, project):
        self.project = project
        self.hooks = project.root.parent / "hooks"
        self.hooks.mkdir()
        (self.hooks / "events").touch()
        for name, text in {"hook": HOOK, "launch": LAUNCHER}.items():
            (self.hooks / name).write_text(text.lstrip())
            (self.hooks / name).chmod(0o755)

    def declare(self, more="", **tests):
        """A program for each name, with a test that has these attributes."""
        lines = [f'defaults target {{ compiler_launcher = ["{self.hooks}/launch"] }}', more]
        for name, attributes in tests.items():
            self.source(name)
            test = f"test t{name} {{ {attributes} }}"
            lines.append(f'executable {name} {{ sources = ["{name}.c"], {test} }}')
        self.project.recipe("\n".join(lines))

    def source(self, name, status=0):
        call = f'system("{self.hooks}/hook test-{name}")'
        text = f"#include <stdlib.h>\nint main(void) {{ return {call} ? 9 : {status}; }}\n"
        return self.project.write(f"{name}.c", text)

    def on(self, event, script):
        (self.hooks / event).write_text(script + "\n")

    def events(self):
        """Since the last call."""
        found = (self.hooks / "events").read_text().split()
        (self.hooks / "events").write_text("")
        return found

    def started(self):
        return [event[1:] for event in self.events() if event[0] == "+"]

    def statuses(self, *arguments, **keywords):
        results = self.project.results(*arguments, **keywords)
        return {name: result["status"] for name, result in results.items()}

    def wait_for(self, event):
        deadline = time.monotonic() + 120
        while event not in (self.hooks / "events").read_text().split():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def scene(project):
    return Scene(project)


def most_at_once(events):
    running = most = 0
    for event in events:
        running += 1 if event[0] == "+" else -1
        most = max(most, running)
    return most


@pytest.mark.parametrize("ninja", [{}, {"NINJA": "/usr/bin/ninja"}], ids=["bundled", "debian"])
def test_a_test_runs_while_another_program_compiles(scene, ninja):
    scene.declare(slow="", quick="", later='after = ["tquick"]')
    scene.on("compile-slow", "await -test-later")
    assert set(scene.statuses("-j2", env=ninja).values()) == {"passed"}
    events = scene.events()
    assert events.index("-test-quick") < events.index("+test-later") < events.index("-compile-slow")
    assert most_at_once(events) == 2
    assert "no work to do" in scene.project.run("build").stdout


def test_compiles_and_tests_share_the_cores_and_wide_tests_run_alone(scene):
    scene.declare(a="exclusive = true", b="threads = 2", c="", d="", e="")
    for name in "abcde":
        scene.on(f"compile-{name}", "sleep 0.1")
        scene.on(f"test-{name}", "sleep 0.1")
        scene.source(name, status=1)
    scene.project.run("test", "-j2", status=1)
    assert most_at_once(scene.events()) == 2
    for name in "abcde":
        scene.source(name, status=1)  # The build gives way to failures, however wide.
    scene.project.run("test", "-j2", status=1)
    events = scene.events()
    assert most_at_once(events) == 2
    for name in "ab":
        start = events.index(f"+test-{name}")
        assert events[start + 1] == f"-test-{name}"
        assert sum(1 if event[0] == "+" else -1 for event in events[:start]) == 0
    assert events.index("+test-a") < events.index("+compile-e")


def test_failures_are_built_and_run_first_and_unchanged_tests_last(scene):
    scene.declare(a="", b="", c="")
    scene.source("c", status=1)
    scene.project.run("test", "-j1", status=1)
    scene.events()
    scene.source("a")
    scene.source("b", status=2)
    scene.source("c")
    assert scene.statuses("-j1", status=1) == {"ta": "passed", "tb": "failed", "tc": "passed"}
    order = scene.started()
    assert order[:2] == ["compile-c", "test-c"]
    assert order.index("compile-b") < order.index("test-b")
    scene.project.run("test", "-j1", status=1)  # With nothing to build.
    assert scene.started()[0] == "test-b"


def test_a_source_saved_after_its_compile_is_never_tested_as_it_was(scene):
    scene.declare(a="", b="")
    source = scene.source("a")
    scene.on("compile-a", f"rm compile-a; sed -i 's/: 0/: 3/' '{source}'")
    scene.on("compile-b", "sleep 0.5")
    results = scene.project.results("-j2", status=1)
    assert results["ta"]["exit_code"] == 3
    started = scene.started()
    assert (started.count("compile-a"), started.count("test-a")) == (2, 1)


def test_a_save_after_a_pass_starts_the_tests_over(scene):
    scene.declare(a="", b="")
    source = scene.source("a")
    scene.on("compile-b", f"await -test-a; sed -i 's/: 0/: 3/' '{source}'")
    done = scene.project.run("test", "-j2", "--json", status=1)
    assert "the tests will start over" in done.stderr
    assert [test["exit_code"] for test in json.loads(done.stdout)["tests"]] == [3, 0]


def test_a_failed_build_gives_the_verdicts_of_a_build_that_comes_first(scene):
    scene.declare(
        skips="", broken='after = ["tskips"]', next='after = ["tbroken"]', fails="", last=""
    )
    scene.source("skips", status=77)
    scene.source("fails", status=1)
    scene.project.write("broken.c", "#error on purpose\n")
    done = scene.project.run("test", "-j1", "--json", status=1)
    assert "#error on purpose" in done.stderr
    assert "\x1e" not in done.stderr and "RECIPE_TURN" not in done.stderr

    def verdicts(tests):
        return {test["name"]: (test["status"], test["reason"], test["unbuilt"]) for test in tests}

    during = verdicts(json.loads(done.stdout)["tests"])
    assert during == verdicts(scene.project.results("--no-build", status=1).values())
    assert during["tbroken"] == ("not_run", "not built", True)
    assert during["tlast"][0] == "passed"


def test_changed_runs_only_what_came_out_differently(scene):
    scene.declare(setup="", a='after = ["tsetup"]', b="", c="")
    scene.project.run("test")
    for name in "bc":
        scene.source(name)
    assert "nothing to run" in scene.project.run("test", "--changed").stdout
    scene.source("a", status=1)
    scene.source("b", status=1)
    scene.source("c")
    scene.on("compile-c", "await -test-b")
    scene.events()
    expected = {"tsetup": "passed", "ta": "failed", "tb": "failed"}
    assert scene.statuses("--changed", "-j3", status=1) == expected
    assert scene.project.run("test", "--failed", "--list").stdout.split() == [*expected]


def test_fail_fast_stops_the_build_and_still_cleans_up(scene):
    scene.declare(a='cleanup = ["ttidy"]', b="", tidy="", huge="gpus = 99")
    scene.on("compile-huge", "await never")
    scene.source("a", status=1)
    scene.on("compile-b", "await never")
    statuses = scene.statuses("-j4", "--fail-fast", status=1)
    assert statuses == {"ta": "failed", "tb": "not_run", "ttidy": "passed", "thuge": "skipped"}
    scene.on("compile-b", "")
    assert scene.statuses("--filter", "tb") == {"tb": "passed"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_build_and_the_tests(scene, number):
    scene.declare(a="", b="", c="")
    scene.on("test-a", "await never")
    scene.on("compile-b", "await go")
    command = scene.project.command("test", "-j2", "--json")
    with subprocess.Popen(
        command, cwd=scene.project.root, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        scene.wait_for("+test-a")
        scene.wait_for("+compile-b")
        descendants = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        if number == signal.SIGKILL:
            (scene.hooks / "events").write_text("go\n")
        else:
            assert {t["status"] for t in json.load(process.stdout)["tests"]} == {"not_run"}
            assert process.wait() == 130
    alive = psutil.wait_procs(descendants, timeout=50)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    scene.on("test-a", "")
    scene.on("compile-b", "")
    assert set(scene.statuses("--failed").values()) == {"passed"}


def test_one_presets_tests_run_while_another_builds(scene):
    scene.declare('for n in ["one", "two"] { preset "{n}" {} }', a="")
    scene.on("compile-a", "if mkdir first 2>/dev/null; then await -test-a; fi")
    done = scene.project.run("test", "--preset", "all", "-j2")
    assert "link bin/a [two]" in done.stdout
    assert "2 passed" in done.stdout
    assert most_at_once(scene.events()) == 2


def test_a_package_is_built_first_on_all_cores(scene):
    scene.project.write("dep/dep.c", "int dep;")
    scene.project.write("dep/build.recipe", 'project dep\nlibrary dep { sources = ["dep.c"] }')
    scene.declare('package dep { folder = "dep" }\ndefaults target { uses = [dep] }', a="", b="")
    scene.on("compile-b", "await -test-a")
    assert scene.statuses("-j2") == {"ta": "passed", "tb": "passed"}


@pytest.mark.parametrize("flags", [[], ["--preset", "p"]], ids=["plain", "preset"])
def test_a_test_waits_for_programs_that_it_names_loosely_or_not_at_all(scene, flags):
    more = """
    executable starter { sources = ["starter.c"] }
    test bare { run = [path("/bin/sh"), "-c", 'cd "$BUILD/bin" && ./sl?w'] }
    test beside { run = [path("/bin/sh"), "-c", '"${0%/*}"/sl?w', starter] }
    test by_text { run = [starter, '"$BUILD"/bin/slow'] }
    """
    build = scene.project.build / ("presets/p" if flags else "")
    scene.project.write(
        "starter.c", "#include <stdlib.h>\nint main(int c, char **v) { return !!system(v[1]); }"
    )
    scene.declare(f"preset p {{}}\n{more}", slow="")
    scene.on("compile-slow", "await -compile-starter; sleep 1")
    assert [*scene.statuses("-j2", *flags, env={"BUILD": str(build)}).values()] == ["passed"] * 4


def test_a_test_waits_for_a_program_that_only_its_code_names(scene):
    scene.declare(caller="", callee="", witness="")
    call = f'system("{scene.project.build}/bin/callee")'
    scene.project.write("caller.c", f"#include <stdlib.h>\nint main() {{ return !!{call}; }}\n")
    scene.project.run("test")
    scene.events()
    scene.source("callee", status=1)
    scene.source("witness", status=1)
    scene.on("compile-callee", "await -test-witness")
    verdicts = scene.statuses("-j3", status=1)
    assert verdicts == {"tcaller": "failed", "tcallee": "failed", "twitness": "failed"}


def test_a_server_that_the_build_starts_outlives_the_run(scene):
    scene.declare(a="")
    scene.on("compile-a", "setsid sleep 100 >/dev/null 2>&1 & echo $! >server")
    scene.project.run("test")
    server = psutil.Process(int((scene.hooks / "server").read_text()))
    assert server.status() != psutil.STATUS_ZOMBIE
    server.kill()


def test_mpi_tests_start_during_the_build_once_their_launcher_is_checked(scene):
    scene.project.env = mpi_environment("mpich")
    ranks = 'executable m { sources = ["m.c"], uses = [mpi], test tm { procs = 2 } }'
    scene.declare(f"package mpi\n{ranks}", slow="")
    scene.project.write(
        "m.c",
        f"""
        #include <mpi.h>
        #include <stdlib.h>
        int main(void) {{ MPI_Init(0, 0); MPI_Finalize(); return system("{scene.hooks}/hook m"); }}
        """,
    )
    scene.on("compile-slow", "await -m")
    assert scene.statuses("-j4") == {"tm": "passed", "tslow": "passed"}
    assert any((scene.project.build / "testing/logs").glob("*mpi-check*"))


def test_a_terminal_gets_coloured_warnings_and_commands_their_usual_variables(scene):
    scene.declare(a="")
    scene.project.write("a.c", "#warning mind this\nint main(void) {}\n")
    scene.on("compile-a", "env >variables")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    command, shown = scene.project.command("test"), b""
    with subprocess.Popen(command, cwd=scene.project.root, stdout=theirs, env=environment):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                shown += terminal.read(4096)
    assert b"compile ../a.c" in shown
    assert b"35mwarning: " in shown
    variables = (scene.hooks / "variables").read_text()
    assert not any(f"\n{name}=" in variables for name in ("CLICOLOR_FORCE", "RECIPE_TURN"))
