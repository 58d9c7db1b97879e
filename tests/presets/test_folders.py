"""A preset's folder follows its preset, whoever builds in it."""

import shutil

from support import Project

RECIPE = """
    option word {{ default = "plain" }}
    program sh
    preset one {{ options = {{ word = "{0}" }}, env = {{ TEAM = "{1}", GONE = none }} }}
    preset other
    command made {{ run = [sh, "-c", "echo {{word}} $TEAM $GONE > out"], outputs = ["out"] }}
    executable app {{ sources = ["main.c"], inputs = [made] }}
    test team {{ run = [sh, "-c", "echo $TEAM"], pass_regex = "{1}" }}
"""


def test_edits_reach_it_through_recipe_and_ninja_also_once_it_has_moved(project, tmp_path):
    project.write("main.c", "int main(void) { return 0; }\n")
    project.recipe(RECIPE.format("a", "red"))
    project.run("build", "--preset", "one", "-D", "word=once")
    project.recipe(RECIPE.format("a", "green"))
    project.launch("env", "GONE=set", "ninja", "-C", "build/presets/one")
    assert (project.build / "presets/one/gen/made/out").read_text() == "a green\n"

    moved = Project(shutil.move(project.root, tmp_path / "new home"))
    moved.recipe(RECIPE.format("a", "blue"))
    inside = moved.build / "presets/one"
    moved.run("build", cwd=inside)
    assert (inside / "gen/made/out").read_text() == "a blue\n"
    [test] = moved.json("test", cwd=inside)["tests"]
    assert (test["preset"], test["status"]) == ("one", "passed")
    said = moved.run("explain", "team", cwd=inside).stdout
    assert "axes: preset=one" in said and "$ TEAM=blue " in said
    moved.run("generate", "--preset", "other", cwd=inside)
    assert (moved.build / "presets/other").exists()
    moved.recipe("preset other")
    assert "no preset matches `one`" in moved.run("build", cwd=inside, status=2).stderr


def test_an_axis_of_the_same_name_is_refused_by_each_command(project):
    project.recipe("""
        program sh
        for n in [1] { preset "p{n}" }
        for n in [1] { test "t{n}" { run = [sh] } }
    """)
    for command in (["build", "--preset", "p1"], ["options", "--preset", "p1"], ["check"]):
        said = project.run(*command, status=2).stderr
        assert "build.recipe:4:" in said and "both have an axis `n`" in said


def test_ninja_keeps_to_across_and_a_package_follows_the_variables(project):
    project.recipe("""
        option file { type = "path", default = "main.c" }
        preset one { env = { CODE = "0" } }
        package dep { folder = "dep" }
        executable app { sources = [file], uses = [dep], test runs }
    """)
    project.write(
        "dep/build.recipe",
        """
        project dep
        program sh
        command made { run = [sh, "-c", "echo int code = $CODE\\\\; > c.c"], outputs = ["c.c"] }
        library dep { sources = [made] }
        """,
    )
    project.write("sub/other.c", "extern int code;\nint main(void) { return code; }\n")
    flags = ["test", "--preset", "one", "--across", "file=other.c"]
    project.run(*flags, cwd=project.root / "sub")
    recipe = project.root / "build.recipe"
    recipe.write_text(recipe.read_text().replace('"0"', '"3"'))
    project.launch("ninja", "-C", "build/presets/one+file=other.c")
    assert (
        "exit code 3"
        in project.run(*flags, "--no-build", cwd=project.root / "sub", status=1).stdout
    )
