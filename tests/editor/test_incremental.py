"""Work that is kept between keystrokes gives the answers of a fresh start."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.editor.file.recovery import parse_tolerantly
from recipe_build.editor.file.reparse import reparse
from recipe_build.editor.file.store import Store
from recipe_build.editor.project import reuse
from recipe_build.editor.project.analysis import Analysis, Entry
from recipe_build.editor.project.expansion import expansion
from recipe_build.editor.project.projects import Projects
from recipe_build.language.declarations import Declaration
from recipe_build.lint.checks import references
from recipe_build.model.values import text_of
from recipe_build.syntax.parser import parse
from support import REPOSITORY

TEXT = (REPOSITORY / "recipes/halo/build.recipe").read_text()
TREE = parse(Source("/x", TEXT))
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


@settings(max_examples=200)
@given(EDITS)
def test_reparsing_equals_parsing(edits):
    source = edited(edits)
    assert outcome(reparse, source, TREE) == outcome(parse, source)


@settings(max_examples=100)
@given(EDITS)
def test_recovery_starts_with_the_parsers_own_error(edits):
    source = edited(edits)
    parsed, strict = parse_tolerantly(source, TREE), outcome(parse, source)
    assert parsed.errors[:1] == (strict if isinstance(strict, list) else [])
    assert parsed == parse_tolerantly(source)


ROOT = [
    'let std = 17\ndefaults target { flags = ["-g"] }',
    "let std = 15",
    'let std = 17\nlibrary a\ndefaults test { labels = ["x"] }',
    "let std = 20\n\npackage p { required = false }\nif p.found { library b }",
    'let std = 17\ndefaults target { flags = ["-O1"], uses = ["b"] }\nlet b = 1',
]
CORE = ["library core", 'library core { uses = ["b"] }', "package core", "library core {"]
FOLDERS = {
    "a": [
        "library a { cxx_std = std, uses = [core] }",
        'library a { flags = ["-O2"] }',
        'for s in glob("*.c") { executable "{s.stem}" { test "{self.name}" } }\nlibrary a',
        "library b",
    ],
    "b": [
        "library b { uses = [a] }",
        'library b { uses = ["one", core] }',
        'library b\nfor n in [1, 2] { test "t{n}" { run = ["one"], args = [std] } }',
        "library b { uses = [",
    ],
}
FOLDERS["a/c"] = [
    "library c { uses = [core] }",
    "library c",
    'test c { run = ["one"] }',
    "library a",
]
INCLUDES = [
    'include("a")\ninclude("b")\nlet _x = 1\ninclude("d")',
    'include("a")\nlet _x = 1\ninclude("b")\ninclude("d")',
    'include("a/c")\ninclude("a")\ninclude("b")',
    'include("b")\ninclude("b")\ninclude("nowhere")',
    'for _n in [1] { include("d") }\ninclude("a")',
]
FOLDERS["d"] = ['include("../a/c")', 'defaults target { uses = [core] }\ninclude("../a/c")', ""]
FIRST = {"head": CORE, "root": ROOT, "includes": INCLUDES}
CHANGES = st.one_of(
    st.tuples(st.just("file"), st.sampled_from(["one.c", "two.c"])),
    st.tuples(st.just("trial"), st.sampled_from([*FOLDERS, "."])),
    st.tuples(st.just("again"), st.none()),
    *(st.tuples(st.just(k), st.sampled_from(texts)) for k, texts in (FIRST | FOLDERS).items()),
)


def described(analysis):
    declared = [d for named in analysis.project.declared.values() for d in named.values()]
    strays = [r for d in declared for _, r in references(d) if type(r) is Declaration]
    return (
        list(map(str, analysis.diagnostics)),
        [(d.kind, d.name, str(d.span), text_of(d.attributes), str(d.context())) for d in declared],
        [each.name for each in strays if each not in declared],
        [len(expansion(analysis, n)) for f in analysis.files.values() for n in f.block.statements],
        [*analysis.files, analysis.folder_of, *analysis.inclusions.values(), *analysis.globals],
    )


@settings(max_examples=50)
@given(st.lists(st.tuples(CHANGES, st.booleans()), min_size=4, max_size=14))
def test_reuse_is_never_stale(changes):
    with tempfile.TemporaryDirectory() as root:
        state = {place: texts[0] for place, texts in (FIRST | FOLDERS).items()}
        projects, first = Projects(), f"{root}/build.recipe"

        def put(place, on_disk):
            path, text = Path(root, place, "build.recipe"), state[place]
            if place in FIRST:
                path, text = Path(first), "\n".join(["project p", *map(state.get, FIRST)])
            if on_disk:
                path.parent.mkdir(exist_ok=True)
                path.write_text(text)
            projects.set_text(str(path), None if on_disk else text)

        for place in ["root", *FOLDERS]:
            put(place, on_disk=True)
        for (place, text), on_disk in [(("again", None), False), *changes]:
            if place == "file":
                file = Path(root) / "a" / text
                file.unlink() if file.exists() else file.touch()
                projects.distrust()
            elif place == "trial":
                path = str(Path(root, text, "build.recipe"))
                projects.try_texts(
                    projects.analysis_of(first), {path: "\n" + Path(path).read_text()}
                )
            elif place == "again":
                projects.set_text(f"{root}/other.recipe", "")
            else:
                state[place] = text
                put(place, on_disk)
            fresh = Analysis(Entry(first), Store(projects.unsaved))
            assert described(projects.analysis_of(first)) == described(fresh)


def test_a_keystroke_runs_only_its_folder_and_the_includes_beside_it(project, monkeypatch):
    includes = "".join(f'include("d{n}")\n' for n in range(100))
    root = project.recipe(f"package mpi\nlibrary core\n{includes}")
    for n in range(100):
        edited = str(project.write(f"d{n}/build.recipe", f"library l{n} {{ uses = [mpi, core] }}"))
    projects = Projects()
    projects.analysis_of(str(root))
    calls = {"_run_apart": [], "replay": []}
    for name, paths in calls.items():

        def spy(folder, frame, paths=paths, method=getattr(reuse.Folder, name)):  # noqa: B008
            paths.append(folder.file.path)
            return method(folder, frame)

        monkeypatch.setattr(reuse.Folder, name, spy)
    projects.set_text(edited, "library l99 { uses = [l0] }")
    targets = projects.analysis_of(edited).project.targets
    assert (calls["_run_apart"], len(calls["replay"])) == ([edited], 4)
    assert targets["l0"].attributes["uses"][1] is targets["core"]
    projects.set_text(edited.replace("d99", "d1"), "library l1")
    targets = projects.analysis_of(edited).project.targets
    assert targets["l0"].attributes["uses"][1] is targets["core"]


@pytest.mark.parametrize(
    "edit",
    [
        ("shared.recipe", "let std = 15"),
        ("shared.recipe", 'let std = 17\nlibrary "l"'),
        ("shared.recipe", "let std = 17\ndefaults target { flags = [] }\nlibrary l"),
        ("a/one.c", ""),
        ("a/build.recipe", "library m"),
    ],
)
def test_a_row_of_includes_notices_each_change_around_it(project, edit):
    root = str(project.recipe('include("shared.recipe")\nlet _x = 1\ninclude("a")\ninclude("b")'))
    project.write("shared.recipe", "let std = 17")
    project.write("a/build.recipe", 'library l { cxx_std = std, sources = glob("*.c") }')
    project.write("b/build.recipe", "library k { uses = [l] }")
    projects = Projects()
    projects.analysis_of(root)
    project.write(*edit)
    projects.distrust()
    assert described(projects.analysis_of(root)) == described(Analysis(Entry(root), Store()))
