from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from recipe_build.report.common_factors import in_common
from recipe_build.report.grid_choice import Layout


def grids(summary):
    """What stands between the failures and the closing lines."""
    sections = summary.strip("\n").split("\n\n")[:-1]
    return "\n\n".join(s for s in sections if not s.startswith("FAILED") and not s[0].isdigit())


def test_ranks_stand_inside_the_cells_of_send_and_recv(sample):
    summary = sample.summary(sample.halo(lambda send, recv, ranks: (recv, ranks) == ("cuda", "4")))
    assert summary.endswith(
        """
send × recv × ranks  48 tests
 recv   cpu     cuda    hip     ocl
ranks   1 2 4   1 2 4   1 2 4   1 2 4
send
cpu     ✓ ✓ ✓   ✓ ✓ ✗   ○ ○ ○   ✓ ✓ ✓
cuda    ✓ ✓ ✓   ✓ ✓ ✗   ○ ○ ○   ✓ ✓ ✓
hip     ○ ○ ○   ○ ○ ○   ○ ○ ○   ○ ○ ○
ocl     ✓ ✓ ✓   ✓ ✓ ✗   ○ ○ ○   ✓ ✓ ✓

✗ failed   ✓ passed   ○ skipped

all 3 failures have recv=cuda and ranks=4
24 passed, 3 failed, 21 skipped in 1.2 s
"""
    )


def test_each_family_has_a_grid_without_the_axes_that_others_determine(sample):
    tables = grids(sample.summary(sample.collectives())).split("\n\n")
    titles = [table.split("\n")[0] for table in tables]
    assert titles == ["algo × op × map  26 tests", "op × algo  6 tests", "source  5 tests"]


def test_axes_that_a_filter_fixed_move_to_the_caption(sample):
    ring = [result for result in sample.collectives() if "allreduce_ring" in result.test.name]
    assert sample.summary(ring) == (
        "\nalgo × map  4 tests, op=allreduce, source=functional/allreduce_test.cpp\n"
        "     map   2:1  2:2\n"
        "algo\n"
        "ring       ✓    ✓\n"
        "ring_rma   ✓    ✓\n"
        "\n1 other test  ✓\n"
        "\n5 passed, 0 failed in 1.2 s\n"
    )


def test_tests_without_axes_have_no_grid(sample):
    assert sample.summary([sample.result("a"), sample.result("b")]) == (
        "\n2 passed, 0 failed in 1.2 s\n"
    )


def test_every_outcome_has_its_own_mark_in_ascii(sample):
    statuses = ["passed", "failed", "timeout", "skipped", "flaky", "not_run"]
    results = sample.matrix(lambda n: statuses[int(n)], n=range(6))
    results.append(sample.result("6", "not_run", {"n": "6"}, unbuilt=True))
    results.append(sample.result("7", "failed", {"n": "7"}, test={"allow_failure": True}))
    summary = sample.summary(results, encoding="ascii")
    assert "n   0  1  2  3  4  5  6  7\n    +  X  T  -  ~  ?  B  !\n" in summary
    assert summary.endswith(
        "1 passed, 2 failed, 1 flaky, 1 allowed to fail, 1 skipped, 1 not built, 1 not run"
        " in 1.2 s\n"
    )


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_a_huge_matrix_stays_short_and_shows_where_it_fails(sample, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    results = sample.matrix(
        lambda module, **rest: "failed" if module == "77" else "passed",
        module=range(100),
        send="abcd",
        recv="abcd",
        ranks=[1, 2, 4],
        type=["i8", "i32", "f32", "f64"],
    )
    summary = sample.summary(results)
    lines = grids(summary).split("\nmodule", 1)[1].split("\n")
    assert len(lines) <= 27
    assert max(map(cell_len, lines)) <= columns
    assert [line.split()[0] for line in lines if "✗" in line] == ["77", "✗"]
    assert "all 192 failures have module=77\n" in summary
    assert summary.count("\n") < 200


def test_presets_end_in_one_grid_that_a_missing_one_does_not_spoil(sample):
    def results(compiler, mpi):
        if compiler == "intel":
            return "no icx"
        status = "failed" if (compiler, mpi) == ("clang", "mpich") else "passed"
        return [sample.result("unit"), *sample.matrix(lambda ranks: status, ranks=[2, 4])]

    ran = sample.across(results, compiler=["gcc", "clang", "intel"], mpi=["mpich", "openmpi"])
    assert sample.summary(ran).endswith(
        """
compiler × mpi × ranks  14 tests
            ranks   2  4  (none)
compiler  mpi
gcc       mpich     ✓  ✓  ✓
          openmpi   ✓  ✓  ✓
clang     mpich     ✗  ✗  ✓
          openmpi   ✓  ✓  ✓
intel     mpich     ○  ○  ○
          openmpi   ○  ○  ○

✗ failed   ✓ passed   ○ skipped

every failure has compiler=clang and mpi=mpich
10 passed, 2 failed, 2 skipped in 1.2 s
"""
    )


def test_presets_with_unlike_axes_are_shown_by_name(sample):
    def results(cc=None, preset=None):
        status = {"status": "not_run", "unbuilt": True} if cc == "clang" else {}
        return [sample.result("a", **status), sample.result("b", **status)]

    ran = sample.across(results, cc=["gcc", "clang"]) + sample.across(results, preset=["cluster"])
    summary = sample.summary(ran)
    assert "   test   a  b\npreset\ngcc       ✓  ✓\nclang     B  B\ncluster   ✓  ✓\n" in summary
    assert "every test that was not built has cc=clang\n" in summary


def test_tests_without_axes_run_down_when_their_names_do_not_fit_across(sample):
    def results(build):
        statuses = ["failed" if (build, n) == ("b", 77) else "passed" for n in range(100)]
        return [sample.result(f"case_{n}", status) for n, status in enumerate(statuses)]

    summary = sample.summary(sample.across(results, build="ab"))
    assert "\ncase_77   ✓  ✗\n80 more rows   ✓160\n" in summary


def test_a_chosen_grid_is_whole_and_wraps_at_the_terminals_edge(sample):
    results = sample.matrix(
        lambda a, b, c: "failed" if (a, b, c) == ("29", "49", "y") else "passed",
        a=range(30),
        b=reversed(range(50)),
        c="xy",
    )
    lines = grids(sample.summary(results, grid=Layout(("a",), ("b",)))).split("\n")
    assert lines[0] == "a × b  3,000 tests  (each cell over c)"
    assert max(map(cell_len, lines)) <= 80
    headings = [word for line in lines if line.startswith(" b") for word in line.split()[1:]]
    assert headings == list(map(str, range(50)))
    assert "".join(lines[:-1]).count("✓") == 2999
    assert lines[-3].startswith("29") and lines[-3].endswith("✓✗")


VALUES = st.lists(st.text("a日 \x1b\n", max_size=40), min_size=1, max_size=5, unique=True)


@given(st.lists(VALUES, min_size=1, max_size=3), st.integers(40, 120))
def test_any_matrix_fits_the_terminal(sample, monkeypatch, values, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    summary = sample.summary(sample.matrix(**{f"axis{n}": v for n, v in enumerate(values)}))
    assert max(map(cell_len, summary.split("\n"))) <= columns
    assert "\x1b" not in summary


@pytest.mark.parametrize(
    ("fails", "expected"),
    [
        (lambda s, r, n: n == "2", "all 9 failures have ranks=2"),
        (lambda s, r, n: n != "1", "all 18 failures have ranks=2 or 4"),
        (lambda s, r, n: "ocl" in (s, r), "all 15 failures have send=ocl or recv=ocl"),
        (
            lambda s, r, n: "ocl" in (s, r) and n == "4",
            "all 5 failures have (send=ocl or recv=ocl) and ranks=4",
        ),
        (lambda s, r, n: (r, n) == ("cuda", "4") and s != "cpu", "None"),
        (lambda s, r, n: (s, r, n) in [("cpu", "ocl", "1"), ("cuda", "cpu", "2")], "None"),
        (lambda s, r, n: (s, r, n) == ("cpu", "cpu", "1"), "None"),
        (lambda s, r, n: True, "None"),
    ],
)
def test_what_failures_share_is_named_only_when_no_pass_shares_it(sample, fails, expected):
    assert str(in_common(sample.halo(fails))) == expected


def test_the_shorter_of_two_equal_explanations_is_given(sample):
    results = sample.collectives(lambda name: name.startswith("allreduce_ring_2"))
    assert in_common(results) is None  # allreduce_ring, of another family, passes.
    results = sample.collectives(lambda name: "allreduce_ring" in name and "rma" not in name)
    assert str(in_common(results)) == "all 3 failures have op=allreduce and algo=ring"


def test_passes_that_lack_an_axis_do_not_incriminate_it(sample):
    failures = sample.matrix(lambda **axes: "failed", map=["2:1"], algo=["ring", "tree"])
    assert in_common([*failures, sample.result("unit")]) is None


@pytest.mark.parametrize("skips", [0, 3])
def test_an_explanation_always_separates_failures_from_passes(sample, skips):
    """Few random outcomes have an explanation, so all outcomes are tried."""

    def cells(status):
        return sample.matrix(lambda **axes: status, a="xy", b="xy", c="123")

    skipped = cells("skipped")[:skips]
    outcomes = product(*list(zip(cells("passed"), cells("failed"), strict=True))[skips:])
    explained = [(ran, common) for ran in outcomes if (common := in_common([*skipped, *ran]))]
    assert len(explained) > 10
    for ran, common in explained:
        for result in ran:
            meets = all(condition.holds(result.test.axes) for condition in common.conditions)
            assert meets == result.failed
