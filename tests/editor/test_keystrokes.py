"""The editor reads damaged text, and what it keeps between keystrokes is never stale."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.editor.file.recovery import parse_tolerantly
from recipe_build.editor.file.store import Store
from recipe_build.editor.project.analysis import Analysis, Entry
from recipe_build.editor.project.projects import Projects
from recipe_build.syntax.parser import parse
from support import REPOSITORY

TEXT = (REPOSITORY / "recipes/halo/build.recipe").read_text()
PIECES = [*"{}[]()\"'#=,.\n +x", "'''", "else {}", " if ", "let a = ", "test t", "é", ""]
EDITS = st.lists(
    st.tuples(st.integers(0, len(TEXT)), st.integers(0, 6), st.sampled_from(PIECES)),
    min_size=1,
    max_size=2,
)


def edited(edits):
    text = TEXT
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    return Source("/x", text)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except RecipeError as error:
        return error.diagnostics


@settings(max_examples=100)
@given(EDITS)
def test_recovery_starts_with_the_parsers_own_error(edits):
    source = edited(edits)
    parsed, strict = parse_tolerantly(source), outcome(parse, source)
    assert parsed.errors[:1] == (strict if isinstance(strict, list) else [])


def described(analysis):
    targets = analysis.project.targets.values()
    return (
        list(map(str, analysis.diagnostics)),
        [(t.name, str(t.origin.span), t.compile.cxx_std, [*map(str, t.sources)]) for t in targets],
    )


@pytest.mark.parametrize(
    "edit",
    [
        ("shared.recipe", "let std = 15"),
        ("shared.recipe", 'let std = 17\nlibrary "l"'),
        ("a/one.c", ""),
        ("a/build.recipe", "library m"),
    ],
)
def test_a_change_on_the_disk_is_noticed(project, edit):
    root = str(project.recipe('include("shared.recipe")\nlet _x = 1\ninclude("a")\ninclude("b")'))
    project.write("shared.recipe", "let std = 17")
    project.write("a/build.recipe", 'library l { cxx_std = std, sources = glob("*.c") }')
    project.write("b/build.recipe", "library k { uses = [l] }")
    projects = Projects()
    before = described(projects.analysis_of(root))
    project.write(*edit)
    projects.distrust()
    assert (
        described(projects.analysis_of(root)) == described(Analysis(Entry(root), Store())) != before
    )
