"""`agree`: cells that must give the same numbers, with no stored reference."""

import json
import shlex

import pytest
from run.harness import shell, statuses

from recipe_build.run.choosing.partners import partners
from recipe_build.state import manifest

MATRIX = """
for size in ["s", "l"], n in [1, 2, 3] {
  test "t_{size}_{n}" {
    args = ['echo time $$; echo noise $$ >&2; . "$0"', path("{size}{n}.sh")]
    agree = ["n"]
    ignore_lines = '^time'
    tolerance = 1e-3
  }
}
"""


@pytest.fixture
def matrix(scripted):
    project = scripted(MATRIX)
    for n in (1, 2, 3):
        project.write(f"s{n}.sh", f"echo norm 1.000{n}")
        project.write(f"l{n}.sh", f"echo norm 500.{n}")
    return project


def listed(project, *flags):
    return project.run("test", "--list", *flags).stdout.split()


def test_a_cell_that_differs_fails_and_is_rerun_with_the_first(matrix):
    results = matrix.results()
    assert {(r["status"], r["compared"]) for r in results.values()} == {("passed", True)}
    for size in "sl":
        matrix.write(f"{size}3.sh", "echo norm 2.0")
    done = matrix.run("test", "--json", status=1)
    assert "all 2 failures have n=3" in done.stderr
    failed = json.loads(done.stdout)["tests"][2]
    assert failed["reason"] == (
        "output differs from t_s_1's output:2: expected `norm 1.0001`, got `norm 2.0`; "
        "1.0001 and 2.0 differ by 1 (relative 0.5)"
    )
    again = matrix.results(*shlex.split(failed["rerun"])[2:], status=1)
    assert statuses(again) == {"t_s_1": "passed", "t_s_3": "failed"}
    # Alone, it passes, but that neither clears its failure nor satisfies the strict flags.
    alone = matrix.run("test", "--filter", "s_3", "--json")
    assert json.loads(alone.stdout)["tests"][0]["compared"] is False
    assert "1 passed alone: not compared" in alone.stderr
    assert listed(matrix, "--failed") == ["t_s_1", "t_s_3", "t_l_1", "t_l_3"]
    assert matrix.results("--filter", "s_3", "--no-skips", status=1)["t_s_3"]["status"] == "failed"
    matrix.write("alone.json", alone.stdout)
    report = matrix.run("report", "--require-all", "alone.json", "--junit", "j.xml", status=1)
    assert "--require-all: 1 test compared nowhere" in report.stdout
    assert 'type="compared_nowhere"' in (matrix.root / "j.xml").read_text()


def test_changed_runs_all_that_have_not_met_the_first_as_it_is(matrix):
    matrix.run("test", "--where", "n=1")
    matrix.run("test", "--where", "n=2,3")
    assert len(listed(matrix, "--changed")) == 6
    matrix.run("test", "--changed")
    assert listed(matrix, "--changed") == []
    matrix.write("s3.sh", "echo norm 1.0")
    matrix.write("l1.sh", "echo norm 500")
    assert listed(matrix, "--changed") == ["t_s_1", "t_s_3", "t_l_1", "t_l_2", "t_l_3"]


def test_parts_of_a_selection_keep_partners(matrix):
    assert listed(matrix, "--affected-by", "s3.sh") == ["t_s_1", "t_s_3"]
    assert listed(matrix, "--affected-by", "l1.sh") == ["t_l_1", "t_l_2"]
    shards = [listed(matrix, "--shard", f"{n}/3") for n in (1, 2, 3)]
    assert sorted(shards) == [[], ["t_l_1", "t_l_2", "t_l_3"], ["t_s_1", "t_s_2", "t_s_3"]]


def test_pairwise_leaves_no_cell_alone(suite):
    cells = [(a, b, c) for a in "01" for b in "01" for c in "01"]
    suite.declare(
        *(
            shell(
                a + b + c, "echo 1", axes={"a": a, "b": b, "c": c}, agree=["c"], agree_group=a + b
            )
            for a, b, c in cells
        )
    )
    assert [result["compared"] for result in suite.results("--pairwise").values()] == [True] * 8


@pytest.mark.parametrize(
    ("chosen", "added"), [("gpu2", "gpu1 cpu1"), ("cpu1", "gpu1 cpu2"), ("cpu2", "gpu1 cpu1")]
)
def test_a_partner_is_one_that_can_run(chosen, added):
    def cell(name, **fields):
        return manifest.Test(name, agree_group="g", **fields)

    tests = [cell("off", disabled="no"), cell("gpu1", gpus=1), cell("gpu2", gpus=1)]
    tests += [cell("cpu1"), cell("cpu2")]
    assert [test.name for test in partners([cell(chosen)], tests)] == added.split()


def test_only_cells_that_passed_otherwise_take_part(suite):
    scripts = {
        "skips": "echo 9; exit 77",
        "crashes": "echo 9; exit 1",
        "nan": "echo nan",
        "silent": "true",
        "filtered": "echo time 1",
        "first": "echo 1",
        "same": "echo 1",
        "longer": "echo 1; echo 2",
    }
    common = {"agree": ["n"], "agree_group": "g", "ignore_lines": ["time"]}
    # The first ends last, so the others must wait for their verdicts.
    order = {"first": {"after": ["same", "longer"]}}
    suite.declare(*(shell(n, text, **common, **order.get(n, {})) for n, text in scripts.items()))
    assert {name: result["reason"] for name, result in suite.results(status=1).items()} == {
        "skips": "exit code 77: 9",
        "crashes": "exit code 1",
        "nan": "output has NaN, which agrees with nothing, in line 1: `nan`",
        "silent": "output is empty, so there is nothing to compare",
        "filtered": "the filters leave nothing of output to compare",
        "first": None,
        "same": None,
        "longer": "output goes on after the end of first's output, with `2`",
    }


def test_cells_are_compared_though_the_first_never_starts(suite):
    common = {"agree": ["n"], "agree_group": "g"}
    suite.declare(
        shell("a", "echo 1", after=["stop"], **common),
        shell("b", "echo 1", **common),
        shell("c", "echo 2", **common),
        shell("other", "exit 1", after=["b", "c"]),
        shell("stop", "true", follows=["other"]),
    )
    found = statuses(suite.results("--fail-fast", status=1))
    assert [found[name] for name in "abc"] == ["not_run", "passed", "failed"]


def test_files_in_a_shared_folder_are_each_cells_own(scripted):
    project = scripted("""
        for n in ["1", "2", "", "1.0"] {
          test "t{n}" {
            args = ['echo $$; [ -z "$0" ] || echo $0 > u', n]
            cwd = "out", agree = ["n"], agree_files = ["u"], tolerance = 0
          }
        }
    """)
    project.write("out/u", "1\n")
    assert {name: result["reason"] for name, result in project.results(status=1).items()} == {
        "t1": None,
        "t2": "u differs from t1's u:1: expected `1`, got `2`; 1 and 2 differ by 1 (relative 0.5)",
        "t": "it did not write u, which was there before it started",
        "t1.0": None,
    }


def test_each_statement_and_each_call_of_a_template_is_a_group(scripted):
    project = scripted("""
        template cell(word, n) { test "{word}{n}" { args = ["echo {word}", n], agree = ["n"] } }
        for n in [1, 2] {
          cell("a", n)
          cell("b", n)
          test "c{n}" { args = ["echo c", n], agree = ["n"] }
        }
    """)
    assert [result["compared"] for result in project.results().values()] == [True] * 6


def test_presets_are_compared_only_along_the_named_axes(scripted):
    project = scripted("""
        option word { default = "x" }
        option other { default = "x" }
        test t { args = ["echo {word} {other == 'q' and word == 'b'}"], agree = ["other"] }
    """)
    across = ["--across", "word=a,b", "--across", "other=p,q"]
    tests = project.json("test", *across, status=1)["tests"]
    assert [test["status"] for test in tests] == ["passed"] * 3 + ["failed"]
    assert "t [word=b+other=p]'s output:1" in tests[3]["reason"]
    assert tests[3]["rerun"] == "recipe test --across word=b --across other=p,q --filter '^t$'"


def test_ranks_are_compared_in_order_without_their_stderr(mpi):
    def cell(name, ranks, script):
        fields = {"command": ["/bin/sh", "-c", script], "agree": ["n"], "agree_group": "g"}
        return mpi.test(name, ranks) | fields

    by_rank = "echo $$ >&2; printf $_RECIPE_RANK"
    mpi.declare(
        cell("one", 1, "echo 0; echo 1"), cell("two", 2, by_rank), cell("three", 3, by_rank)
    )
    expected = {"one": "passed", "two": "passed", "three": "failed"}
    assert statuses(mpi.results(status=1)) == expected
