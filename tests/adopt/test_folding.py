"""Finding families in names, and folding them into loops that mean the same."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipe_build.adopt.axes import infer_axes
from recipe_build.adopt.families import matrices
from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.writing import document, folding
from recipe_build.adopt.quoting import quoted


def written(drafts):
    recipe = RecipeDraft("/src", "/build", "/src")
    recipe.targets = {draft.name: draft for draft in drafts if draft.kind != "test"}
    recipe.tests = [draft for draft in drafts if draft.kind == "test"]
    result = document.write(recipe, "/src", Draft("project", "demo"), {}, lambda _: False)
    assert not result.mistakes
    return result


def text_of(drafts):
    """From after the project's line, and with single spaces."""
    return " ".join(written(drafts).texts[""].partition("project demo")[2].split())


def launched(name, ranks, *words):
    return Draft("test", name, {"run": ['"app"', *map(quoted, words)], "procs": str(ranks)})


def executable(name, **settings):
    return Draft("executable", name, {"sources": ['"main.c"'], **settings})


def test_separate_matrices_are_told_apart_from_each_other_and_from_strays():
    halos = [f"{a}2{b}_{n}" for a in ("cpu", "cuda") for b in ("cpu", "cuda") for n in (1, 2)]
    sums = [f"sum.{a}.{t}" for a in ("ring", "two_trees") for t in ("float", "long_double")]
    found = {tuple(f.texts): list(f.cells) for f in matrices([*halos, "smoke_1", *sums, "x"])}
    assert found == {("", "2", "_", ""): halos, ("sum.", ".", ""): sums}


@pytest.mark.parametrize(
    ("keep", "head"),
    [
        (lambda a, b: a != b, "if n != n2 {"),
        (lambda a, b: (a, b) != (1, 4), "if n != 1 or n2 != 4 {"),
    ],
)
def test_missing_cells_become_a_filter(keep, head):
    cells = [cell for cell in itertools.product([1, 2, 3, 4], repeat=2) if keep(*cell)]
    result = written([executable(f"t_{a}_{b}") for a, b in cells])
    assert head in result.texts[""]


def test_a_loop_that_means_something_else_is_not_kept(monkeypatch):
    drafts = [executable(f"{a}_{n}") for a in "abc" for n in (1, 2, 3) if (a, n) != ("b", 3)]
    assert written(drafts).loops == 1
    head = folding.loop_head
    monkeypatch.setattr(folding, "loop_head", lambda *given: head(*given).partition(" if ")[0])
    assert written(drafts).loops == 0


@pytest.mark.slow
@settings(max_examples=40)
@given(st.data())
def test_every_fold_passes_the_check_at_once(data):
    """The check is a safety net, and must not be hiding faults."""
    words = st.lists(st.sampled_from(["a", "ab", "x_y", "Up"]), min_size=2, unique=True)
    cells = itertools.product(data.draw(words), data.draw(words), [1, 2])
    quirks = st.sampled_from([[]] * 6 + [['"-O1"'], ['"-g"', '"-O1"']])
    drafts = []
    for a, b, n in cells:
        if data.draw(st.integers(0, 9)) or not drafts:
            flags = [quoted(f"-f{b}"), *data.draw(quirks)]
            draft = executable(f"{a}-{b}{n}", defines=[quoted(f"{a.upper()}={n}")], flags=flags)
            draft.blocks = [Draft("test", f"{draft.name}_{r}", {"procs": str(r)}) for r in (1, 2)]
            drafts.append(draft)
    texts = []
    with pytest.MonkeyPatch.context() as patch:
        meaning = document.meaning
        patch.setattr(document, "meaning", lambda *given: texts.append(given) or meaning(*given))
        written(drafts)
    assert len(texts) == 2, texts[1]


def test_values_of_several_words_and_a_triangle_of_numbers():
    maps = [(ranks, ppn) for ranks in (1, 2, 4) for ppn in (1, 2, 4) if ppn <= ranks]
    cells = itertools.product(
        ["sum", "reduce_scatter"], ["f32", "int"], ["ring", "two_trees"], maps
    )
    (family,) = matrices(f"{op}_{kind}_{algo}_{n}_{p}" for op, kind, algo, (n, p) in cells)
    assert family.cells["reduce_scatter_int_two_trees_1_1"] == (
        *("reduce_scatter", "int", "two_trees", "1", "1"),
    )


def test_what_only_some_share_becomes_a_template():
    flags = ['"-Wall"', '"-Wextra"', '"-Wshadow"', '"-Wconversion"', '"-Wcast-qual"']
    strict = [Draft("executable", n, {"sources": [f'"{n}{n}.c"'], "flags": flags}) for n in "abcd"]
    strict[0].settings["flags"] = [*flags, '"-O1"']
    text = text_of([*strict, executable("lax")])
    assert text.count("-Wall") == 1
    assert text.count("warnings()") == 5
    assert 'executable a { warnings() sources = ["aa.c"] flags += ["-O1"] }' in text


def test_members_that_each_differ_make_no_ladder():
    tests = [
        launched(f"{algo}_{ranks}", ranks, f"--level={level}")
        for level, algo in enumerate(["ring", "tree", "star", "mesh"], 10)
        for ranks in (1, 2, 4)
    ]
    text = text_of([executable("app"), *tests])
    assert " if " not in text
    assert text.count("for ranks in [1, 2, 4] {") == 1
    assert 'test "tree_{ranks}" { run = ["app", "--level=11"], procs = ranks }' in text


def test_a_value_is_found_inside_a_word_of_capitals():
    cells = itertools.product(["Left", "Right"], ["Add", "Cut", "Net_a"])
    text = text_of([executable(f"{a}_{b}", defines=[f'"Check{b}On{a}"']) for a, b in cells])
    assert text.count("defines") == 1


def test_a_target_that_is_named_inside_a_string_follows_the_loop():
    names = ["add", "cut", "dot"]
    run = {n: ['"sh"', f"\"--in={{path(target('x_{n}'))}}\""] for n in names}
    tests = [Draft("test", f"run_{n}", {"run": run[n]}) for n in names]
    text = text_of([executable("sh"), *(executable(f"x_{n}") for n in names), *tests])
    assert """run = ["sh", "--in={path(target('x_' + x))}"]""" in text


def test_the_letter_of_a_precision_is_an_axis():
    drivers = [executable(f"x{p}lu", sources=[f'"p{p}ludriver.f"', '"tools.f"']) for p in "sdcz"]
    assert text_of(drivers) == (
        'for precision in ["s", "d", "c", "z"] { '
        'executable "x{precision}lu" { sources = ["p{precision}ludriver.f", "tools.f"] } }'
    )


def test_a_list_of_all_a_loops_targets_names_its_values_once():
    parts = ["add", "cut", "dot", "fit", "gap", "hop"]
    made = [Draft("configure", f"{p}_c", {"input": f'"{p}.c.in"'}) for p in parts]
    text = text_of([*made, executable("app", sources=[f'target("{p}_c")' for p in parts])])
    assert text.count('"cut"') == 1
    assert 'sources = [target("{part}_c") for part in app_parts]' in text


RANKED = {
    f"{start}-p{ranks}{middle}-k{tiles}": ranks
    for start, middle in [("blend", ""), ("blend", "-w1"), ("blend", "-z2"), ("long-haul", "")]
    for ranks in (1, 2, 3)
    for tiles in (2, 4)
}
GRID = {f"grid_{rows}x{columns}": rows * columns for rows in (1, 2) for columns in (1, 2, 3)}


def test_the_ranks_are_an_axis_wherever_they_stand_in_a_name():
    ranks = RANKED | GRID
    axes = infer_axes({name: [f"ranks={count}"] for name, count in ranks.items()})
    assert {name: int(axes[name]["ranks"]) for name in ranks} == ranks
    assert len({tuple(each.items()) for each in axes.values()}) == len(ranks)
    text = text_of([executable("app"), *itertools.starmap(launched, ranks.items())])
    assert text.count("procs =") == text.count("procs = ranks") <= 3
    assert "ranks in [n * x]" in text
