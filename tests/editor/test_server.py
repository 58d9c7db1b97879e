"""Diagnostics, encodings and hostile projects, over the protocol."""

import os
import random
import sys

import pytest
from editor.client import Client, Refused

from recipe_build.language.expressions.functions import FUNCTIONS
from support import REPOSITORY

RECIPE = [sys.executable, "-m", "recipe_build"]
EVERY_ENCODING = pytest.mark.parametrize("client", ["utf-8", "utf-16", "utf-32"], indirect=True)
WHOLE = {"start": {"line": 0, "character": 0}, "end": {"line": 9999, "character": 0}}


def messages(diagnostics):
    return [found["message"].split("\n")[0] for found in diagnostics]


@EVERY_ENCODING
def test_places_after_text_that_is_not_ascii(client, project):
    path = project.root / "é $ #1" / "build.recipe"
    text = (
        "project p # \u2028 \f 🚀\r\nlet größe = 1\r\n"
        'executable "🚀é" { defines = ["名={größe}"], sorces = [] }\r\n'
    )
    [found] = client.show(path, text)
    assert client.covered(text, found["range"]) == "sorces"
    [action] = client.ask("codeAction", path, range=found["range"], context={"diagnostics": []})
    assert "sources = []" in client.edited(text, action["edit"]["changes"][path.as_uri()])
    edits = client.ask("rename", path, "{grö|ße}", newName="n")["changes"][path.as_uri()]
    assert client.edited(text, edits) == text.replace("größe", "n")


def test_unsaved_text_counts_across_files_until_it_is_closed(client, project):
    root = project.recipe('include("names.recipe")\ninclude("sub")')
    names = project.write("names.recipe", "let std = 17")
    sub = project.write("sub/build.recipe", "library a { cxx_std = std }")
    assert client.show(sub) == []
    assert messages(client.show(names, "let stb = 17")) == ["the name `stb` is never used"]
    assert messages(client.diagnostics[sub.as_uri()]) == ["unknown name `std`"]
    client.close(names)
    assert client.show(root) == client.diagnostics[sub.as_uri()] == []
    assert client.diagnostics[names.as_uri()] == []


def test_changes_on_disk_are_seen(client, project):
    root = project.recipe('include("sub")')
    sub = project.write("sub/build.recipe", 'for s in glob("*.c") { executable "{s.stem}" }')
    client.show(sub)
    project.write("sub/new.c", "")
    assert "new" in client.ask("hover", sub, 'executable "|')["contents"]["value"]
    root.write_text('project p\nlibrary new\ninclude("sub")')
    assert messages(client.show(sub)) == ["two targets are named `new`"]


def test_remembered_options_count(client, project):
    root = project.recipe('option on { default = false }\nif on { warning("it is on") }')
    assert client.show(root) == []
    project.run("generate", "-D", "on=true")
    assert messages(client.show(root)) == ["it is on"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("other.recipe", "project p\nlibrary a { uses = [b] }", ["unknown name `b`"]),
        ("helpers.recipe", "template t() { uses = [from_includer] }", []),
        ("helpers.recipe", "library a { procs = 1 }", ["a library has no attribute `procs`"]),
        ("in_a_block.recipe", 'flags += ["-g"]', []),
        ("build.recipe", "library a", ["the first declaration must be `project`"]),
        ("build.recipe", "\ufeffproject p", []),
    ],
)
def test_lone_files(client, project, name, text, expected):
    assert messages(client.show(project.root / name, text)) == expected


def test_text_with_no_file(client):
    assert messages(client.show("untitled:Untitled-1", "project p\nlibary a")) == [
        "unknown kind `libary`"
    ]


HOSTILE = {
    'print(read("pipe"))': "not a file",
    'include("pipe")': "not a file",
    'print(read("/dev/zero"))': "not a file",
    f'print(matches("{"a" * 60}!", "(a+)+$"))': "too many seconds",
    "for a in range(1000000), b in range(1000000) {}": "too many evaluation steps",
    "print(" + "[" * 3000 + "]" * 3000 + ")": "nested too deeply",
    "if true {} " + "else if true {} " * 10_001: "chain is too long",
    'include("build.recipe")': "include each other",
    'print("\0")': "binary",
    'print("\ud800") @': "expected",
    "{" * 3000: "never closed",
}


@pytest.mark.parametrize(("text", "message"), HOSTILE.items(), ids=range(len(HOSTILE)))
def test_hostile_projects_get_an_error(client, project, text, message):
    os.mkfifo(project.root / "pipe")
    (project.build / ".recipe").mkdir(parents=True)
    os.mkfifo(project.build / ".recipe" / "choices.json")
    path = project.root / "build.recipe"
    assert message in messages(client.show(path, f"project p\n{text}\n"))[0]
    assert client.ask("semanticTokens/full", path) is not None


def test_every_feature_answers_in_mangled_text(client, project):
    chance = random.Random(1)
    path = project.root / "build.recipe"
    examples = sorted(REPOSITORY.glob("recipes/*/build.recipe"))
    assert examples
    for example in examples * 3:
        text = example.read_text()
        cut = chance.randrange(len(text))
        rest = text[cut + chance.choice([0, 3, 40, len(text)]) :]
        text = text[:cut] + chance.choice("\"'{}[(.,=é ") + rest
        client.show(path, text)
        for feature in ("documentSymbol", "semanticTokens/full", "codeLens"):
            assert client.ask(feature, path) is not None
        client.ask("inlayHint", path, range=WHOLE)
        client.ask("codeAction", path, range=WHOLE, context={"diagnostics": []})
        for offset in (cut, cut + 1, *chance.choices(range(len(text)), k=2)):
            position = client.position(text, offset)
            for feature in ("completion", "hover", "definition", "signatureHelp", "prepareRename"):
                client.ask(feature, path, position=position)


def test_the_life_of_a_server(project, capfd):
    workspace = {
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "inlayHint": {"refreshSupport": True},
    }
    client = Client(RECIPE, capabilities={"workspace": workspace})
    root = project.recipe('include("a.recipe")')
    assert "cannot read" in messages(client.show(root))[0]
    included = project.write("a.recipe", "")
    client.notify(
        "workspace/didChangeWatchedFiles", changes=[{"uri": included.as_uri(), "type": 1}]
    )
    while len(client.asked) < 2:
        client.receive()
    assert client.asked == ["client/registerCapability", "workspace/inlayHint/refresh"]
    assert client.diagnostics[root.as_uri()] == []
    with pytest.raises(Refused):
        client.request("no/such/method", x=1)
    assert client.stop() == 0
    assert "Traceback" not in capfd.readouterr().err


def test_a_request_out_of_order_or_out_of_shape_is_refused():
    def refusal(client, **params):
        with pytest.raises(Refused) as refused:
            client.request("workspace/symbol", **params)
        codes.append(refused.value.args[1])

    codes = []
    client = Client(RECIPE, before=lambda client: refusal(client, query=""))
    refusal(client, wrong=1)
    assert client.request("workspace/symbol", query="") == []
    client.request("shutdown")
    refusal(client, query="")
    client.send(method="exit")
    client.process.communicate()
    assert (codes, client.process.returncode) == ([-32002, -32602, -32600], 0)


def test_answers_take_the_forms_that_the_client_asks_for(project):
    offsets = {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}}
    wishes = {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": False},
        "hover": {"contentFormat": ["plaintext"]},
        "signatureHelp": offsets,
    }
    client = Client(RECIPE, capabilities={"textDocument": wishes})
    root = project.recipe("# Of *stars*.\nexecutable app { test t }")
    client.show(root)
    symbols = client.ask("documentSymbol", root)
    assert [(each["name"], each.get("containerName")) for each in symbols][1:] == [
        ("app", None),
        ("t", "app"),
    ]
    assert client.ask("hover", root, "a|pp")["contents"] == {
        "kind": "plaintext",
        "value": "executable app\n\nOf *stars*.\n\n1 executable, 1 test\n\napp",
    }
    for name, function in FUNCTIONS.items():
        client.show(root, f"project p\nlet a = {name}(")
        [signature] = client.ask("signatureHelp", root, f"= {name}(|")["signatures"]
        marked = [signature["label"][slice(*each["label"])] for each in signature["parameters"]]
        assert [text.split()[0] for text in marked] == [p.name for p in function.parameters]
    assert client.stop() == 0
