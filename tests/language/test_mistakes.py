"""Each file in mistakes/ is a recipe, then `---`, then the exact text of its diagnostics."""

from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "mistakes").glob("*.txt"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_mistake(evaluated, case):
    recipe, expected = case.read_text().split("---\n")
    assert "\n\n".join(map(str, evaluated(recipe).project.log.diagnostics)) + "\n" == expected


def test_a_bad_setting_quotes_itself_and_points_at_the_option(evaluated):
    result = evaluated('option maps { default = proc_map("2") }', maps="2:x")
    assert str(result.project.log.errors[0]) == (
        'build.recipe:2:8: error: -D maps=2:x: "2:x" is not a process map\n'
        '   2 | option maps { default = proc_map("2") }\n'
        "     |        ^^^^\n"
        "  note: `-U maps` forgets a remembered value\n"
        '  help: write RANKS or RANKS:PPN[,PPN], counting from 1, as in "2:1,2 4:2"'
    )


def test_an_error_in_an_included_file_shows_the_way_there(evaluated, project):
    project.write("sub/build.recipe", 'include("../build.recipe")\n')
    assert str(evaluated('include("sub")').project.log.errors[0]) == (
        "sub/build.recipe:1:9: error: these files include each other: "
        "build.recipe -> sub/build.recipe -> build.recipe\n"
        '   1 | include("../build.recipe")\n'
        "     |         ^^^^^^^^^^^^^^^^^\n"
        "  note: included from build.recipe:2:1"
    )


def test_the_first_declaration_is_the_project(project):
    project.write("build.recipe", "library a\nproject p\n")
    assert project.run("generate", status=2).stderr == (
        "build.recipe:1:1: error: the first declaration must be `project`\n"
        "   1 | library a\n"
        "     | ^^^^^^^\n"
        "  help: start with `project NAME`\n"
    )
