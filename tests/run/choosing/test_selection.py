"""Which tests the flags select."""

import itertools
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from run.harness import shell, statuses

from recipe_build.run.choosing import subsets
from recipe_build.run.choosing.selection import Criteria, NoMatch, exact_pattern, select
from recipe_build.run.executing import folders
from recipe_build.state import manifest


def matrix(**axes):
    cells = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return [manifest.Test("_".join(cell.values()), axes=cell) for cell in cells]


TESTS = [
    *matrix(op=["allreduce", "bcast"], algo=["ring", "direct"], ranks=["2", "4"]),
    manifest.Test("soak", labels=["slow"], by_default=False),
    manifest.Test("commas", axes={"list": "a,b"}, labels=["quick"]),
]


@pytest.mark.parametrize(
    ("criteria", "names"),
    [
        (Criteria(["allreduce_ring", "^soak"]), "allreduce_ring_2 allreduce_ring_4 soak"),
        (Criteria(excludes=["ring", "_4"]), "allreduce_direct_2 bcast_direct_2 commas"),
        (Criteria(["bcast"], where=[("ranks", "4"), ("algo", "ring")]), "bcast_ring_4"),
        (Criteria(["t_ring"], where=[("ranks", "2,4")]), "bcast_ring_2 bcast_ring_4"),
        (Criteria(where=[("list", "a,b")]), "commas"),
        (Criteria(labels=["slow", "quick"]), "soak commas"),
    ],
)
def test_criteria(criteria, names):
    assert [test.name for test in select(TESTS, criteria)] == names.split()


@pytest.mark.parametrize(
    ("criteria", "text"),
    [
        (Criteria(["allreduce_rign"]), "the nearest names are allreduce_ring_2, allreduce_ring_4"),
        (Criteria(where=[("rank", "2")]), "did you mean `ranks`? The axes are op, algo, ranks"),
        (Criteria(where=[("algo", "direct,rign")]), "did you mean `ring`?"),
        (Criteria(labels=["slwo"]), "did you mean `slow`?"),
        (Criteria(["soak"], labels=["quick"]), "no test meets all of the conditions"),
        (Criteria(excludes=["."]), "--exclude leaves none of the 9 tests selected"),
    ],
)
def test_a_miss_is_explained(criteria, text):
    with pytest.raises(NoMatch, match=re.escape(text)):
        select(TESTS, criteria)


def test_exit_statuses_of_bad_selections(suite):
    suite.declare(shell("allreduce_ring", "true"))
    miss = suite.run("test", "--filter", "allreduce_rign", status=4)
    assert (miss.stdout, "are allreduce_ring" in miss.stderr) == ("", True)
    assert suite.json("test", "--list", "--label", "x", status=4)["tests"] == []
    for flags in (["--filter", "*x"], ["--where", "x"], ["--shard", "3/2"], ["--wrap", "'x"]):
        assert flags[0] in suite.run("test", *flags, status=2).stderr


def test_a_listing_builds_nothing_and_imports_little(project):
    project.write("main.c", "this does not compile")
    project.recipe('executable app { sources = ["main.c"] test one test two }')
    project.run("generate")
    command = [sys.executable, "-X", "importtime", *project.command("test", "--list")[1:]]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    assert done.stdout == "one\ntwo\n"
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded.isdisjoint(["rich", "subprocess", "attrs", "lark", "networkx", "psutil"])


@given(st.lists(st.text(min_size=1), unique=True, max_size=5), st.text("aA./", max_size=300))
def test_any_name_gets_its_own_safe_file_and_its_own_filter(names, odd):
    names = list({*names, odd, odd.swapcase(), "..", "x" * 400, "x" * 401})
    files = [folders.file_name(name) for name in names]
    assert len({file.lower() for file in files}) == len(names)
    assert all(re.fullmatch(r"[\w@][\w.+@-]{0,100}", file, re.ASCII) for file in files)
    assert all(re.search(exact_pattern(name), name) for name in names)


@pytest.mark.parametrize("count", [1, 3, 50])
def test_shards_are_disjoint_and_keep_chains_whole(count):
    tests = [
        manifest.Test(f"t{n}", after=[f"t{n - 7}"] * (n % 3 == 0 and n > 7)) for n in range(30)
    ]
    parts = [subsets.shard(tests, index + 1, count) for index in range(count)]
    assert sorted(test.name for part in parts for test in part) == sorted(t.name for t in tests)
    assert max(map(len, parts)) - min(map(len, parts)) <= 2
    for index, part in enumerate(parts):
        assert {name for test in part for name in test.after} <= {test.name for test in part}
        assert subsets.shard(tests[::-1], index + 1, count) == part[::-1]


@pytest.mark.parametrize(("sizes", "most"), [((4, 4, 3), 17), ((3,) * 4, 10), ((2,) * 8, 9)])
def test_pairwise_has_every_pair_in_few_tests(sizes, most):
    def pairs(tests):
        return {pair for test in tests for pair in itertools.combinations(test.axes.items(), 2)}

    tests = matrix(**{f"a{n}": list(map(str, range(size))) for n, size in enumerate(sizes)})
    *chosen, last = subsets.pairwise([*tests, manifest.Test("no axes")])
    assert pairs(chosen) == pairs(tests)
    assert (len(chosen) <= most, last.name) == (True, "no axes")


def test_failed_takes_up_failures_until_they_pass(suite):
    suite.declare(
        shell("setup", "true"),
        shell("good", "true"),
        shell("bad", 'test -e "$SUITE/fixed"', after=["setup"]),
    )
    assert "earlier run" in suite.run("test", "--failed", status=4).stderr
    suite.run("test", status=1)
    suite.write("fixed", "")
    assert statuses(suite.results("--failed")) == {"setup": "passed", "bad": "passed"}
    assert "nothing to run" in suite.run("test", "--failed").stdout


def test_changed_follows_content_arguments_and_environment(suite):
    data, library = suite.write("data/a", "1"), suite.write("lib.so", "1")

    def declare(value):
        suite.declare(
            shell("data", "true", data={"d": str(data.parent)}),
            shell("library", "true", inputs=[str(library)]),
            shell("env", "true", env={"A": value}),
            shell("args", f"true {value}"),
            shell("same", "true"),
        )

    declare("1")
    assert len(suite.results("--changed")) == 5
    library.write_text("1")
    assert suite.results("--changed") == {}
    data.write_text("2")
    library.write_text("2")
    declare("2")
    assert suite.listed("--changed") == ["data", "library", "env", "args"]
    (suite.build / ".recipe/test-history.json").write_text('{"version": 1, "tests": {"a": [')
    assert len(suite.results("--changed")) == 5


def test_shards_run_at_once_and_share_one_history(suite):
    meet = 'touch "$SUITE/{}"; until [ -e "$SUITE/{}" ]; do sleep 0.05; done; false'
    suite.declare(shell("a", meet.format("a", "b")), shell("b", meet.format("b", "a")))
    runners = [suite.start("--shard", f"{index}/2", "--timeout", 100) for index in (1, 2)]
    assert ["exit code 1" in runner.communicate()[0] for runner in runners] == [True, True]
    assert suite.listed("--failed") == ["a", "b"]
