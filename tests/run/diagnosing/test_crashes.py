"""The stack of a crash, and sanitizers' reports."""

import shutil
from pathlib import Path

import pytest

from support import mpi_environment

CRASHES = Path(__file__).with_name("crashes.c")


def test_a_crash_shows_the_ranks_stack_and_how_to_debug_it(faults):
    output = faults.run("test", "--filter", "^(crash|abort|fortran_crash)$", status=1).stdout
    crash, caller = (faults.place("faults.c", text) for text in ("the crash", "its caller"))
    assert f"  stack of rank 1:\n    fill  src/{crash}\n    main  src/{caller}\n" in output
    assert f"  at:    src/{crash}: rank 1 crashed\n" in output
    assert "  debug: recipe debug crash --rank 1\n" in output
    assert f"  at:    src/{faults.place('faults.c', 'the abort')}: rank 1 aborted\n" in output
    assert f"  at:    src/{faults.place('lucky.f90', 'the crash')}: rank 1 crashed\n" in output


def crashes(project, *ways):
    shutil.copy(CRASHES, project.root)
    tests = "\n".join(f'test {how} {{ args = ["{how}"] }}' for how in ways)
    project.recipe(f'executable crashes {{\nsources = ["crashes.c"]\n{tests}\n}}')


def test_a_crash_without_mpi_has_a_stack_and_own_handlers_stay(project):
    located = ["plain", "gives_up", "bad_call", "asserts"]
    crashes(project, *located, "recursion", "smashed", "survives", "unaware")
    results = project.results("--profile", "debug", status=1)
    lines = CRASHES.read_text().splitlines()
    for how in located:
        (place,) = results[how]["locations"]
        assert how in lines[place["line"] - 1].partition("/*")[2]
        assert place["file"] == str(project.root / "crashes.c")
    assert "my handler ran" in results["gives_up"]["log_excerpt"]
    assert "times)" in results["recursion"]["stacks"][0]
    assert "SIGABRT" in results["smashed"]["reason"] and "smash" in results["smashed"]["stacks"][0]
    assert results["survives"]["status"] == results["unaware"]["status"] == "passed"
    (stack,) = project.results("--profile", "release", "--filter=plain", status=1)["plain"][
        "stacks"
    ]
    assert "main" in stack and "--profile relwithdebinfo" in stack


@pytest.mark.parametrize(("compiler", "profile"), [("gcc", "tsan"), ("clang", "asan")])
def test_a_sanitizer_still_reports_a_crash_itself(project, compiler, profile):
    crashes(project, "plain", "asserts")
    results = project.results(f"--across=profile={profile}", f"-Dcompiler={compiler}", status=1)
    assert "Sanitizer: SEGV" in results["plain"]["sanitizer_reports"][0]["text"]
    assert results["plain"]["locations"][0]["file"].endswith("crashes.c")
    assert "crashes.c:" in results["asserts"]["stacks"][0]


@pytest.mark.parametrize(
    ("profile", "statement", "title"),
    [
        ("asan", "((volatile char *)malloc(1))[n] = 0;", "ERROR: AddressSanitizer"),
        ("ubsan", "volatile int big = 2147483647; big += n + rank;", "runtime error: signed"),
    ],
)
def test_the_same_report_of_several_ranks_is_shown_once(project, profile, statement, title):
    project.write(
        "a.c",
        f"""
        #include <mpi.h>
        #include <stdlib.h>
        int main(int n, char **words) {{
          int rank;
          MPI_Init(&n, &words), MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Finalize();
          if (rank != 1) {{ {statement} }}
        }}
        """,
    )
    project.recipe(
        'package mpi\nexecutable a { sources = ["a.c"], uses = [mpi], test t { procs = 3 } }'
    )
    env = mpi_environment("mpich") | {"ASAN_OPTIONS": "detect_leaks=0"}
    output = project.run("test", "--profile", profile, status=1, env=env).stdout
    assert output.count(title) == 1
    assert "  report of ranks 0, 2:\n" in output
    assert "  at:    a.c:6: a sanitizer's report on ranks 0, 2\n" in output
    assert (project.build / "testing/logs/t.log").read_text().count(title) == 2
