"""Definition, references, rename, symbols, colours and formatting."""

import pytest
from editor.client import Refused

FILES = {
    "build.recipe": """project p
package mpi
let std = 17
include("helpers.recipe")
library core { sources = ["core.c"], uses = [mpi], cxx_std = std }
for op in ["sum"] {
  executable "{op}_test" { uses = ["core"], defines = ["STD={std}"] }
  check(op, ranks = std)
}
test last { run = ["sum_test"], after = ["sum"] }
include("sub")
if false { print([std for std in [std]]) }
""",
    "helpers.recipe": """template check(name, ranks = 1) {
  test "{name}" { run = ["{name}_test"], procs = ranks, env = { std = std } }
}
""",
    "sub/build.recipe": """let before = std
let std = 20
library sub { uses = [core], cxx_std = std, c_std = before }
""",
    "core.c": "",
}


@pytest.fixture
def files(project, client):
    paths = {name: project.write(name, text) for name, text in FILES.items()}
    assert [client.show(paths[name]) for name in list(FILES)[:3]] == [[], [], []]
    return paths


def places(locations, files):
    names = {path.as_uri(): name for name, path in files.items()}
    return [f"{names[each['uri']]}:{each['range']['start']['line'] + 1}" for each in locations]


@pytest.mark.parametrize(
    ("file", "at", "expected"),
    [
        ("build.recipe", "{st|d}", "build.recipe:3"),
        ("build.recipe", "ch|eck(op", "helpers.recipe:1"),
        ("build.recipe", "ra|nks", "helpers.recipe:1"),
        ("build.recipe", '["co|re"]', "build.recipe:5"),
        ("build.recipe", '"sum|_test"', "build.recipe:7"),
        ("build.recipe", 'after = ["s|um"]', "helpers.recipe:2"),
        ("build.recipe", '"co|re.c"', "core.c:1"),
        ("build.recipe", '"s|ub"', "sub/build.recipe:1"),
        ("build.recipe", '"hel|pers', "helpers.recipe:1"),
        ("helpers.recipe", "}_te|st", "build.recipe:7"),
        ("helpers.recipe", "= s|td }", "build.recipe:3"),
        ("sub/build.recipe", "before = s|td", "build.recipe:3"),
        ("sub/build.recipe", "cxx_std = s|td", "sub/build.recipe:2"),
    ],
)
def test_definition(client, files, file, at, expected):
    assert places(client.ask("definition", files[file], at), files) == [expected]


def test_references(client, files):
    context = {"includeDeclaration": False}
    found = client.ask("references", files["build.recipe"], "library c|ore", context=context)
    assert places(found, files) == ["build.recipe:7", "sub/build.recipe:3"]


def renamed(client, files, at, name):
    """The lines that change."""
    changes = client.ask("rename", files["build.recipe"], at, newName=name)["changes"]
    return [
        line.strip()
        for file, text in FILES.items()
        for line in client.edited(text, changes.get(files[file].as_uri(), [])).splitlines()
        if line not in text.splitlines()
    ]


def test_rename_keeps_to_scopes(client, files):
    assert renamed(client, files, "let s|td", "N") == [
        "let N = 17",
        'library core { sources = ["core.c"], uses = [mpi], cxx_std = N }',
        'executable "{op}_test" { uses = ["core"], defines = ["STD={N}"] }',
        "check(op, ranks = N)",
        "if false { print([std for std in [N]]) }",
        'test "{name}" { run = ["{name}_test"], procs = ranks, env = { std = N } }',
        "let before = N",
    ]


def test_rename_follows_named_arguments_and_strings_that_name_targets(client, files):
    assert renamed(client, files, "ra|nks", "N") == [
        "check(op, N = std)",
        "template check(name, N = 1) {",
        'test "{name}" { run = ["{name}_test"], procs = N, env = { std = std } }',
    ]
    assert renamed(client, files, '"co|re"', "N") == [
        'library N { sources = ["core.c"], uses = [mpi], cxx_std = std }',
        'executable "{op}_test" { uses = ["N"], defines = ["STD={std}"] }',
        "library sub { uses = [N], cxx_std = std, c_std = before }",
    ]


@pytest.mark.parametrize(
    ("at", "name", "reason"),
    [
        ("let s|td", "core", "already bound"),
        ("let s|td", "check", "already bound"),
        ("let s|td", "op", "cause an error|already means"),
        ("let s|td", "for", "reserved"),
        ("let s|td", "a-b", "not a name"),
        ("library c|ore", "sum_test", "two targets"),
        ("package m|pi", "other", "package_name"),
        ("sour|ces", "files", "only names"),
    ],
)
def test_rename_refuses(client, files, at, name, reason):
    with pytest.raises(Refused, match=reason):
        client.ask("rename", files["build.recipe"], at, newName=name)


def test_rename_refuses_a_silent_capture_and_a_damaged_project(client, edit):
    path = edit("project p\nlet a = 1\nif false { let b = 2, print(a + b) }\nprint(debug)\n")
    for name in ("b", "debug"):
        with pytest.raises(Refused, match="already means"):
            client.ask("rename", path, "let |a", newName=name)
    edit("project p\nlet a = 1\nprint(a +)\n")
    with pytest.raises(Refused, match="syntax error"):
        client.ask("rename", path, "let |a", newName="b")


def test_symbols_survive_a_syntax_error(client, edit):
    path = edit(
        'project p\nlet x = [\nfor n in [1] {\n  executable "e{n}" {\n    flags = ("\n'
        "    test t\n  }\n}\ntemplate last() {"
    )
    found = client.ask("documentSymbol", path)
    assert [(s["detail"], s["name"], [c["name"] for c in s["children"]]) for s in found] == [
        ("project", "p", []),
        ("executable", "e{n}", ["t"]),
        ("template", "last", []),
    ]
    assert [s["name"] for s in client.request("workspace/symbol", query="LAS")] == ["last"]


@pytest.mark.parametrize("client", ["utf-8", "utf-16"], indirect=True)
def test_semantic_tokens(client, edit):
    text = "template t(é) { test \"🚀{upper(é)}\" { timeout = 5, skip = '''a\nb''' } } # ü"
    data = client.ask("semanticTokens/full", edit(text, "lone.recipe"))["data"]
    legend = client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    line, column, found = 0, 0, []
    for down, right, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right if down else column + right
        start, end = ({"line": line, "character": c} for c in (column, column + length))
        found.append(f"{legend[kind]} {client.covered(text, {'start': start, 'end': end})}")
    assert found == [
        *("keyword template", "macro t", "parameter é", "type test", 'string "🚀{'),
        *("function upper", "parameter é", 'string }"', "property timeout", "number 5"),
        *("property skip", "string '''a", "string b'''", "comment # ü"),
    ]


def test_formatting(client, edit):
    options = {"tabSize": 8, "insertSpaces": False}
    text = 'project p\nlibrary  a{sources=["é.c"]}\n'
    edits = client.ask("formatting", edit(text), options=options)
    assert client.edited(text, edits) == 'project p\nlibrary a { sources = ["é.c"] }\n'
    assert client.ask("formatting", edit("project  p {"), options=options) is None


def test_the_fix_for_a_discarded_default(client, project):
    path = project.root / "build.recipe"
    text = 'project p\ndefaults target { flags = ["-g"] }\nlibrary a { flags = ["-O1"] }'
    [found] = client.show(path, text)
    [action] = client.ask("codeAction", path, range=found["range"], context={"diagnostics": []})
    assert client.show(path, client.edited(text, action["edit"]["changes"][path.as_uri()])) == []
