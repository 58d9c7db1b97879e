"""Where presets come from, and what is refused."""

import pytest


def test_presets_lists_those_of_the_recipe_and_of_the_site(project):
    project.recipe("""
        option procs { type = "proc_map", default = "2" }
        for n in [1, 2] {
          preset "p{n}" { profile = debug, options = { procs = proc_map("{n} 4:2") } }
        }
        preset "a/../b c" { env = { A = "1", B = none } }
        print("{len(presets)} {presets[0]}")
    """)
    site = project.write(
        "site.toml",
        """
        [presets.cluster]
        options = { procs = 8, ccache = false }
        [presets.p1]
        profile = "asan"
        """,
    )
    project.env["RECIPE_SITE"] = str(site)
    listed = {each["name"]: each for each in project.json("presets")["presets"]}
    assert list(listed) == ["p1", "p2", "a/../b c", "cluster"]
    assert (listed["p1"]["profile"], listed["p1"]["options"]) == ("debug", {"procs": "1:1 4:2"})
    assert listed["cluster"]["options"] == {"procs": "8", "ccache": "false"}
    assert listed["cluster"]["axes"] == {"preset": "cluster"}
    assert not project.build.exists()
    assert project.run("generate", "--preset", "a/../b c").stdout == "3 p1\n"
    [folder] = (project.build / "presets").iterdir()
    assert str(folder) == listed["a/../b c"]["build_dir"]


def test_a_recipe_may_use_the_name_presets_itself(project):
    project.recipe('option presets { default = "own" }\npreset p\nprint(presets)')
    assert project.run("generate").stdout == "own\n"


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("option x { default = true }\nif x { preset p }", [], "3:4: error: a preset can't depend"),
        ("preset p { profile = profile }", [], "a preset can't depend on"),
        ('preset "p{compiler.c.id}"', [], "a preset can't depend on"),
        ("preset all", [], "a preset can't be called `all`"),
        ('preset p { profile = "dbug" }', [], "unknown profile `dbug`"),
        ("preset p { options = { widht = 1 } }\noption width", [], "did you mean `width`?"),
        ("preset p", ["--preset", "q"], "no preset matches `q`"),
        ("preset p", ["--across", "x"], "--across takes NAME=VALUE,VALUE"),
        ("preset p", ["--across", "preset=1"], "has an axis of that name already"),
        (
            'program sh\nfor n in [1] { preset "p{n}", test "t{n}" { run = [sh] } }',
            [],
            "both have an axis `n`",
        ),
        ("preset p", [f"--across=a{n}=1,2" for n in range(30)], "too many presets"),
    ],
)
def test_mistakes_are_refused(project, text, flags, message):
    project.recipe(text)
    assert message in project.run("test", "--preset", "all", *flags, status=2).stderr
