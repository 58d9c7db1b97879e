"""Order, retries, folders, clean-up and building, for tests without MPI."""

import shlex
import shutil
import sys

from run.harness import log_of, shell, statuses, wait_until

from recipe_build.run.diagnosing.frames import Frame, describe
from recipe_build.run.judging.verdict import Verdict
from recipe_build.run.launching.local import LocalLauncher
from recipe_build.run.runner import run_tests
from recipe_build.run.settings import Settings
from recipe_build.state import manifest
from support import MAIN, tool


def test_tests_after_a_failure_or_a_skip_do_not_run(suite):
    suite.declare(
        shell("reads", "test -e ../writes/file", after=["writes"]),
        shell("writes", "sleep 0.1; touch file", by_default=False),
        shell("bad", "false", allow_failure=True),
        shell("child", "true", after=["bad"]),
        shell("grandchild", "true", after=["child", "writes"]),
        shell("off", "true", disabled="cuda is off"),
        shell("needs-off", "true", after=["off"]),
    )
    results = suite.results("-j4", status=1)
    assert {name: (r["status"], r["reason"]) for name, r in results.items()} == {
        "reads": ("passed", None),
        "writes": ("passed", None),
        "bad": ("failed", "exit code 1"),
        "child": ("not_run", "comes after bad, which failed"),
        "grandchild": ("not_run", "comes after child, which was not run"),
        "off": ("skipped", "cuda is off"),
        "needs-off": ("skipped", "comes after off, which was skipped"),
    }


def test_retries_repeats_and_fail_fast(suite):
    second_time = 'test ! -e stale && touch stale && ! mkdir "$SUITE/tried" || { echo no; false; }'
    suite.declare(shell("flaky", second_time, retries=2), shell("bad", "false"), shell("z", "true"))
    results = suite.results("--exclude", "bad")
    assert (results["flaky"]["status"], results["flaky"]["attempts"]) == ("flaky", 2)
    assert (suite.build / "testing/logs/flaky.log").read_text() == "no\n"
    assert suite.results("--filter", "bad", "--retries", 2, status=1)["bad"]["attempts"] == 3
    repeats = suite.json("test", "--filter", "z", "--repeat", 3)["tests"]
    assert len({result["log"] for result in repeats}) == 3
    suite.declare(shell("first", "false"), shell("second", "true"))
    stopped = suite.results("-j1", "--fail-fast", "--repeat", 2, status=1)
    assert statuses(stopped) == {"first": "failed", "second": "not_run"}


def test_each_test_has_a_fresh_folder_with_copies_of_its_data(suite):
    source = suite.write("inputs/deep/mesh", "original")
    data = {"in": str(suite.root / "inputs"), "sub/renamed": str(source)}
    script = "test ! -e mark && touch mark && cat sub/renamed && echo changed > in/deep/mesh"
    names = ["a", "A", "../../x", "a/b:c", "é" * 300]
    suite.declare(
        *(shell(name, script, data=data) for name in names),
        shell("escape", "true", data={"../../out": str(source)}),
        shell("elsewhere", "test -e deep/mesh", cwd=str(suite.root / "inputs")),
    )
    for _ in range(2):
        results = suite.results(status=1)
        assert [name for name in results if results[name]["status"] != "passed"] == ["escape"]
    assert log_of(results["a/b:c"]) == source.read_text() == "original"
    assert "leads out of the working folder" in results["escape"]["reason"]
    assert {path.name for path in (suite.build / "testing").iterdir()} == {"logs", "work", "ranks"}


def test_no_process_temporary_file_or_shared_memory_is_left(suite, tmp_path):
    segment = f"/dev/shm/recipe-test-{suite.temporary.name}"
    suite.declare(
        shell("daemon", 'setsid sleep 1000 & sleep 1000 & touch "$TMPDIR/junk"'),
        shell(
            "stubborn",
            f"trap '' TERM; exec 3>{segment}; echo partial; setsid sleep 1000 & sleep 1000",
            timeout=1,
        ),
    )
    results = suite.results(status=1)
    assert statuses(results) == {"daemon": "passed", "stubborn": "timeout"}
    assert log_of(results["stubborn"]).startswith("partial\n")
    assert suite.leftovers() == []
    assert not (tmp_path / segment).exists()


def test_other_tests_go_on_while_a_long_log_is_written(suite):
    log, size = "../../logs/loud.log", 200 << 20
    expected = str(suite.write("expected", ""))
    suite.declare(
        shell("loud", f"head -c {size} /dev/zero >&2", expected_output=expected),
        shell("waits", f"until [ -s {log} ]; do :; done"),
    )
    lines = suite.run("test", "-j2").stdout.splitlines()
    assert [line.split()[2] for line in lines[:2]] == ["waits", "loud"]
    assert (suite.build / "testing/logs/loud.log").stat().st_size == size + 1
    (suite.build / "testing/logs/loud.log").unlink()


def test_gdb_finds_a_hang_where_there_is_no_eu_stack(suite):
    (suite.temporary / "gdb").symlink_to(tool("gdb"))
    suite.env["PATH"] = str(suite.temporary)
    suite.declare({"name": "hang", "command": [shutil.which("sleep"), "1000"], "timeout": 1})
    (place,) = suite.results(status=1)["hang"]["stacks"]
    assert "nanosleep" in place


def test_a_hang_without_debug_information_names_the_caller():
    frames = [("poll", "", "/lib/libc.so.6"), ("PMPI_Wait", "", "/lib/libmpi.so.40")]
    frames += [("PMPI_Recv", "", "/lib/libmpi.so.40"), ("halo::exchange", "", "/b/bin/app")]
    place = describe([Frame(*frame) for frame in frames])
    assert place == "in MPI_Recv, called from halo::exchange"


def test_a_second_run_waits_for_the_first(suite):
    hold = 'mkdir "$SUITE/busy"; until [ -e "$SUITE/go" ]; do sleep 0.05; done; rmdir "$SUITE/busy"'
    suite.declare(shell("slow", hold))
    first = suite.start()
    wait_until((suite.root / "busy").exists)
    second = suite.start()
    assert "waiting for another recipe command" in second.stderr.readline()
    suite.write("go", "")
    assert ["1 passed" in runner.communicate()[0] for runner in (first, second)] == [True, True]


def test_a_manifest_in_memory_with_other_rules(tmp_path):
    tests = [
        manifest.Test(f"t{n}", [sys.executable, "-Sc", f"raise SystemExit({n})"]) for n in (0, 1)
    ]
    suite = manifest.Manifest("demo", str(tmp_path), str(tmp_path), "release", tests)

    def reversed_rule(_, outcome):
        return Verdict("passed" if outcome.exit_code else "failed")

    launcher = LocalLauncher(suite, str(tmp_path), 2)
    run = run_tests(suite, tests, launcher, Settings(str(tmp_path), judge=reversed_rule))
    assert [result.status for result in run.results] == ["failed", "passed"]


def test_only_what_is_selected_is_built_and_one_failed_build_stops_no_other(project):
    project.write("good.c", MAIN)
    project.write("broken.c", "int main(")
    project.write("fails.c", "int main(void) { return 3; }")
    project.recipe("""
        for name in ["good", "broken", "fails"] {
          executable "{name}" { sources = ["{name}.c"] test "{name} (1)" }
        }
    """)
    assert project.results("--no-build", status=1)["good (1)"]["reason"] == "not built"
    project.run("test", "--filter", "good")
    assert [path.name for path in (project.build / "bin").iterdir()] == ["good"]
    results = project.results(status=1)
    assert list(statuses(results).values()) == ["passed", "not_run", "failed"]
    assert results["broken (1)"]["reason"] == "not built"
    rerun = shlex.split(results["fails (1)"]["rerun"])
    assert list(project.results(*rerun[2:], status=1)) == ["fails (1)"]
    project.write("good.c", "int main(void) { return 0; }\nint more = 1;\n")
    assert "good (1)" in project.run("test", "--changed", "--list").stdout


def test_a_program_in_data_still_finds_its_shared_library(project):
    project.write("lib.c", "int answer(void) { return 0; }")
    project.write("main.c", "int answer(void);\nint main(void) { return answer(); }")
    project.recipe("""
        program sh
        library answers { sources = ["lib.c"], linkage = "shared" }
        executable app { sources = ["main.c"], uses = [answers] }
        test script { run = [sh, "-c", "./app"], data = [app] }
    """)
    assert statuses(project.results()) == {"script": "passed"}


def test_a_call_with_no_name_is_known_by_its_library():
    stack = [Frame("??", "", "/lib/libgomp.so.1"), Frame("step", "/src/heat.c:7", "/b/bin/app")]
    assert describe(stack) == "in libgomp.so.1 at heat.c:7"
