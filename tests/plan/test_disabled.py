"""What can't be built stays listed, with the reason."""

import pytest

from support import MAIN


@pytest.fixture
def matrix(project):
    project.write("main.c", MAIN)
    project.recipe("""
        device cpu
        device openmp
        package absent { required = false }
        package needed_by_the_disabled_alone
        library base { public { uses = [openmp] } }
        executable plain { sources = ["main.c"], uses = [cpu], test plain }
        executable threaded { sources = ["main.c"], uses = [base], test threaded }
        executable optional { sources = ["gone.c"], uses = [needed_by_the_disabled_alone, absent] }
        executable unported { sources = ["main.c"], skip = "not ported yet", test unported }
    """)
    return project


def test_build_gives_one_line_for_each_cause_every_time(matrix):
    for _ in range(2):
        lines = matrix.run("build", "-D", "openmp=off").stdout.splitlines()
        assert lines[0] == "2 targets disabled (base, threaded): device openmp: it is switched off"
        assert lines[1].startswith("1 target disabled (optional): package absent: ")
        assert lines[2] == "1 target disabled (unported): not ported yet"
    assert [path.name for path in (matrix.build / "bin").iterdir()] == ["plain"]


def test_their_tests_are_skipped_with_the_reason(matrix):
    results = matrix.results("-D", "openmp=off")
    assert {name: (t["status"], t["reason"]) for name, t in results.items()} == {
        "plain": ("passed", None),
        "threaded": ("skipped", "device openmp: it is switched off"),
        "unported": ("skipped", "not ported yet"),
    }


def test_asking_for_one_by_name_is_an_error(matrix):
    done = matrix.run("build", "unported", status=2)
    assert done.stderr == "error: `unported` is disabled: not ported yet\n"


def test_a_switch_that_is_on_makes_a_miss_an_error_and_is_not_remembered(matrix):
    done = matrix.run("generate", "-D", "absent=on", status=2)
    assert done.stderr.startswith("build.recipe:4:9: error: package `absent` is on, but ")
    matrix.run("generate")


def test_targets_lists_them(matrix):
    targets = {target["name"]: target for target in matrix.json("targets")["targets"]}
    assert targets["plain"]["files"] == [str(matrix.build / "bin/plain")]
    assert (targets["unported"]["enabled"], targets["unported"]["reason"]) == (
        False,
        "not ported yet",
    )
    assert "disabled: not ported yet" in matrix.run("targets").stdout


def test_a_device_reads_its_own_back_end(project):
    project.recipe('device hip { print("{self.backend}") }\ndevice cpu { print("{self.backend}") }')
    assert project.run("generate", env={"HIP_PLATFORM": "amd"}).stdout.split() == ["amd", "none"]
