"""Completion, hover and signatures, mostly in text that doesn't parse yet."""

import pytest

HEAD = """project p
package mpi
device cuda
option level { default = 2, help = "How far" }
let sizes = { small = { n = 1 }, large = { n = 9 } }
# Runs on [several] ranks.
template spread(name, ranks = 2) { test "{name}" { run = ["app"], procs = ranks } }
executable app { test first }
"""


@pytest.fixture
def ask(client, edit, project):
    project.write("src/main.c", "")
    project.write("more.recipe", "")
    project.write("notes.txt", "")

    def at_cursor(feature, text):
        text = HEAD + text
        path = edit(text.replace("|", ""))
        return client.ask(feature, path, position=client.position(text, text.index("|")))

    return at_cursor


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("exe|", "executable spread include for", "sources public level"),
        ("library a {\n  |", "sources linkage public test spread", "procs option"),
        ('library a {\n  sources = ["a.c"\n}\nexecutable b { test t { |', "procs", "sources"),
        ("defaults test { if true { time| } }", "timeout", "sources"),
        ("test t { |", "metric agree keep_lines", "regex"),
        ("test t { metric m { better = |", "higher lower", "regex"),
        ("defaults |", "target test job", "mpi"),
        ("library a { uses = [|", "mpi cuda app glob devices", "spread sources"),
        ("library a { linkage = | }", "shared", "sources"),
        ('library a { linkage = "|" }', "shared static", "mpi"),
        ('library a { uses = ["|', "app", "mpi"),
        ('test t { after = ["f|"] }', "first", "app"),
        ("if mpi.| {}", "found version", "enabled"),
        ("if false { print(cuda.|) }", "enabled arch", "found"),
        ("print(compiler.cxx.|", "id version path", "cxx"),
        ("print(sizes.small.|)", "n", "small"),
        ("print([d.| for d in devices])", "enabled", "found"),
        ('for m in proc_map("2:1") {\n  test "t_{m.|', "ranks ppn nodes", "stem"),
        ('for s in glob("none/*") { executable "{s.|}" }', "stem", "ranks"),
        ('for n in [1] { test "t_{|}" }', "n level upper", "procs"),
        ("for a in [1], b in |", "a sizes", "b2"),
        ("if true { let inner = 1 }\nprint(|)\nlet later = 1", "level", "inner later"),
        ('spread("a", |)', "ranks", "procs"),
        ('library a { sources = ["|"] }', "src notes.txt", "mpi"),
        ('library a { sources = ["src/m|', "main.c", "src"),
        ('include("|")', "more.recipe src", "notes.txt"),
    ],
)
def test_completion(ask, text, present, absent):
    labels = {item["label"].removesuffix(" =") for item in ask("completion", text)["items"]}
    assert set(present.split()) <= labels
    assert not set(absent.split()) & labels


def test_completion_replaces_what_is_typed(ask, client):
    text = 'library a { sources = ["src/ma|"] }'
    [item] = ask("completion", text)["items"]
    done = client.edited(HEAD + text.replace("|", ""), [item["textEdit"]])
    assert done.endswith('["src/main.c"] }')
    assert ask("completion", "# exe|") is None


MATRIX = 'for a in ["x", "y"], n in [1, 2] { executable "{a}_{n}" { test "{self.name}" } }'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("libr|ary a {", "A library, built into"),
        ("test t { time|out = }", "Seconds until it is stopped\n\nDefault: 600"),
        ('print(gl|ob("*"', "glob(pattern, …)"),
        ("if mpi.fo|und {", "Whether it was found"),
        ("print(dev|ices)", "All devices declared so far"),
        ("print(le|vel)", "How far\n\n```recipe\nint: 2"),
        ("print(si|zes)", "let sizes = { small = { n = 1 }, large = { n = 9 } }"),
        ('spr|ead("s")', "template spread(name, ranks = 2)\n```\n\nRuns on \\[several\\] ranks."),
        ('for n in [1, 2] { print("{|n}") }', "1\n2"),
        (
            MATRIX.replace('"{a}_', '"{a}|_') + "\nlet broken = [",
            "**4 executables, 4 tests**\n\n```text\nx_1  a=x, n=1\nx_2  a=x, n=2\ny_1  a=y, n=1\n",
        ),
    ],
)
def test_hover(ask, text, expected):
    assert expected in ask("hover", text)["contents"]["value"]


@pytest.mark.parametrize(
    ("text", "label", "active"),
    [
        ('spread("a,b", |', "spread(name, ranks = 2)", 1),
        ("spread(ranks = [1, |", "spread(name, ranks = 2)", 1),
        ('print("{replace(upper(level), 1, |', "replace(text, old, new)", 2),
        ('print(glob("a", |))', "glob(pattern, …)", 0),
    ],
)
def test_signature_help(ask, text, label, active):
    found = ask("signatureHelp", text)
    assert (found["signatures"][0]["label"], found["activeParameter"]) == (label, active)
