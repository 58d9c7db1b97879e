"""Finding families in names, and folding them into loops that mean the same."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipe_build.adopt.families import matrices
from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.writing import document, folding
from recipe_build.adopt.quoting import quoted


def written(drafts):
    recipe = RecipeDraft("/src", "/build", "/src")
    recipe.targets = {draft.name: draft for draft in drafts}
    result = document.write(recipe, Draft("project", "demo"), [])
    assert not result.mistakes
    return result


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
    assert head in result.text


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
        meaning = document._meaning
        patch.setattr(document, "_meaning", lambda text: texts.append(text) or meaning(text))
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


def test_a_repeated_list_gets_a_name():
    flags = ['"-Wall"', '"-Wextra"', '"-Wshadow"', '"-Wconversion"', '"-Wcast-qual"']
    odd = [
        executable(n, flags=flags, defines=[f'"{d}"']) for n, d in zip("abc", "XYZ", strict=True)
    ]
    for draft in odd:
        draft.folder = draft.name
    text = written(odd).text
    assert text.count("-Wall") == 1
    assert text.count("flags = warnings") == 3
