"""Presets in `recipe check` and the language server."""

import pytest

HEAD = """project p
option precision { default = "double", choices = ["single", "double"] }
option wide { default = false }
profile fast
let _used = [precision, wide]
"""


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("preset a { options = { precison = 1 } }", "precison", "did you mean `precision`?"),
        ('preset a { options = { precision = "half" } }', '"half"', "not one of single, double"),
        ('for c in ["gcc", "clng"] { preset "{c}" { options = { compiler = c } } }', "c", "clang"),
        ('preset a { options = { mpi = "opnmpi" } }', '"opnmpi"', "did you mean `openmpi`?"),
        ('preset a { profile = "fats" }', '"fats"', "did you mean `fast`?"),
        ("if wide { preset a }", "wide", "a preset can't depend on a look-up, an option"),
        ("preset a { options = { wide = profile == debug } }", "", "a preset can't depend"),
    ],
)
def test_a_mistake_in_a_preset_is_found_without_choosing_it(client, project, text, place, message):
    [found] = client.show(project.root / "build.recipe", HEAD + text)
    assert (found["severity"], message in found["message"]) == (1, True), found
    assert place in ("", client.covered(HEAD + text, found["range"]))


def test_check_takes_an_option_that_only_the_preset_brings_and_sees_its_variables(project):
    project.recipe("""
        option gpu { default = false }
        if gpu {
          option lanes { default = 1 }
          if getenv("TEAM", "") == "x" { error("{lanes} lanes") }
        }
        preset a { options = { gpu = true, lanes = 2, compiler = "gcc-13" }, env = { TEAM = "x" } }
    """)
    project.run("check")
    assert "error: 2 lanes" in project.run("check", "--preset", "a", status=2).stderr


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("preset a { options = { | } }", "precision wide compiler mpi ccache", "glob"),
        ("preset a { options = { wide = true, pre|", "precision", "glob"),
        ("preset a { options = {\n  wide = true\n  |\n} }", "precision", "glob"),
        ('preset a { options = { compiler = "|" } }', "gcc clang", "mpich"),
        ("preset a { options = { precision = | } }", "single double glob", "gcc"),
        ("preset a { profile = | }", "fast asan", "gcc"),
        ('preset a { profile = "|" }', "fast asan", "gcc"),
    ],
)
def test_completion(client, edit, text, present, absent):
    text = HEAD + text
    path = edit(text.replace("|", ""))
    answer = client.ask("completion", path, position=client.position(text, text.index("|")))
    labels = {item["label"] for item in answer["items"]}
    assert set(present.split()) <= labels
    assert absent not in labels


def test_the_recipe_is_shown_as_one_preset_sees_it(client, edit):
    text = f"""{HEAD}
        preset big {{ options = {{ wide = true }}, profile = fast, env = {{ MORE = "4" }} }}
        let extra = getenv("MORE", "") == "4" and profile == fast ? [4] : []
        for n in (wide ? [1, 2, 3] : [1]) + extra {{ test "t{{n}}" {{ run = [path("t"), n] }} }}
    """
    path = edit(text)

    def lens(preset):
        client.notify("workspace/didChangeConfiguration", settings={"recipe": {"preset": preset}})
        return client.ask("codeLens", path)[0]["command"]

    try:
        assert client.request("recipe/presets") == ["big"]
        assert lens("big")["title"] == "Run 4 tests"
        client.show(path, text + "library unfinished {")
        assert lens("big")["arguments"][0]["arguments"][:2] == ["test", "--preset=big"]
        assert lens("bug")["title"] == "Run 1 test"
        assert "did you mean `big`?" in client.show(path, text)[0]["message"]
    finally:
        assert lens("")["title"] == "Run 1 test"
