"""`-- ARG…` and `--case`, and all of these flags on a CTest suite."""

import fnmatch
import itertools
import shlex
from pathlib import Path

import pytest
from run.harness import log_of, shell, statuses

from recipe_build.run.choosing import cases
from recipe_build.state import manifest
from support import mpi_program, tool

ONE_MPI = pytest.mark.parametrize("faults", ["mpich"], indirect=True)


def test_arguments_reach_the_selected_tests_and_their_pass_clears_nothing(suite):
    script = 'echo "got <$0>"; [ "$0" = "--fine x" ]'
    suite.declare(shell("setup", 'echo "got <$0>"'), shell("main", script, after=["setup"]))
    suite.run("test", status=1)
    results = suite.results("--filter", "main", "--", "--fine", status=1)
    assert shlex.split(results["main"]["rerun"])[-2:] == ["--", "--fine"]
    assert results["main"]["debug"] == "recipe debug main -- --fine"
    assert "--fine" not in log_of(results["setup"])
    assert "2 passed" in suite.run("test", "--filter", "main", "--", "--fine x").stdout
    assert "main" in suite.listed("--failed") and "main" in suite.listed("--changed")
    assert "doesn't go with" in suite.run("test", "--update", "--", "x", status=2).stderr
    assert "`framework`" in suite.run("test", "--case", "*", status=4).stderr


@ONE_MPI
def test_case_narrows_a_tests_own_filter(faults):
    faults.result("halo", "--case", "Halo.Edges", status=0)
    results = faults.results("--case", "Edg*")
    assert statuses(results) == {"halo": "passed", "polls": "skipped", "slow": "skipped"}
    assert [case["name"] for case in results["halo"]["cases"]] == ["Edges"]
    assert faults.run("test", "--list", "--case=Halo.*").stdout == "halo\n"
    assert "halo" in faults.run("test", "--list", "--changed").stdout
    faults.run("test", "--case=Halo.Nothing", status=4)


def test_two_filters_leave_just_the_names_that_match_both():
    def texts(letters, most):
        return [
            "".join(t) for n in range(1, most + 1) for t in itertools.product(letters, repeat=n)
        ]

    names = [f"s.{text}" for text in texts("ab", 4)]
    for own, mine in itertools.product(texts("ab*?", 3), texts("ab*", 3)):
        test = manifest.Test("t", ["t"], env={"GTEST_FILTER": f"s.{own}"})
        narrowed = cases.narrowed(test, "gtest", f"s.{mine}", {})
        patterns = narrowed.env["GTEST_FILTER"].split(":") if narrowed else []
        expected = fnmatch.filter(fnmatch.filter(names, f"s.{own}"), f"s.{mine}")
        assert {name for p in patterns for name in fnmatch.filter(names, p)} == set(expected)


@ONE_MPI
def test_a_ctest_suite_has_the_same_flags(faults, project):
    launch = f'"{tool(mpi_program("mpiexec", "mpich"))}" -n 2'
    project.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(demo NONE)
        enable_testing()
        add_test(NAME halo COMMAND {launch} "{faults.build}/bin/cases" --gtest_filter=Halo.*)
        add_test(NAME faults COMMAND {launch} "{faults.build}/bin/faults")
        """,
    )
    project.launch(tool("cmake"), "-B", "build", "-G", "Ninja")

    def run(name, *arguments, status=1):
        return project.results("--ctest=build", f"--filter={name}", *arguments, status=status)[name]

    assert "Corners" not in log_of(run("halo", "--case=Edges", status=0))
    assert run("halo", "--case=Nothing", status=4)["status"] == "skipped"
    assert run("halo")["reason"].startswith("Halo.Corners failed on rank 1")
    assert "waits for rank 1" in run("faults", "--mpi-strict", "--", "lucky_sends")["waits"][0]
    crash = run("faults", "--", "crash")
    assert crash["debug"] == "recipe debug faults --rank 1 --ctest build -- crash"
    assert Path(crash["locations"][0]["file"]) == faults.root / "src/faults.c"
    done = project.run("run", "faults", "--ctest=build", "--", "echo", input="4", status=4)
    assert "read 4" in done.stdout
