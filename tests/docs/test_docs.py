"""The manual says what the product does."""

import re
import runpy
import shlex

import pytest

from recipe_build.state.choices import VARIABLES
from support import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
RECIPES = [
    pytest.param(text, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, text in enumerate(re.findall(r"(?ms)^```recipe\n(.*?)^```", page.read_text()))
]


@pytest.mark.parametrize("text", RECIPES)
def test_recipe_is_valid(project, text):
    declares_project = re.search(r"(?m)^project ", text)
    project.write("build.recipe", text if declares_project else f"project demo\n{text}")
    project.run("check")


def test_reference_pages_are_current():
    pages = runpy.run_path(REPOSITORY / "scripts/update_docs.py")["pages"]()
    assert pages.keys() >= {"reference.md", "commands.md"}
    for name, text in pages.items():
        assert (DOCS / name).read_text() == text, "run scripts/update_docs.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_modules_that_a_page_names_exist(page):
    named = re.findall(r"(?<![\w/.{}$])\w+/[\w/]+\.py\b", page.read_text())
    roots = (REPOSITORY, REPOSITORY / "src/recipe_build")
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_remembered_variables_are_listed():
    assert VARIABLES - set(re.findall(r"\w+", (DOCS / "building.md").read_text())) == set()


def test_the_tutorial_works_as_written(project):
    blocks = r"(?ms)(?:^`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```"
    commands = []
    for file, language, text in re.findall(blocks, (DOCS / "tutorial.md").read_text()):
        if language != "console":
            project.write(file, text)
            continue
        for step in text.split("$ recipe ")[1:]:
            command, *expected = step.splitlines()
            output = project.run(*shlex.split(command)).stdout
            assert [line for line in expected if line not in output] == []
            commands.append(command)
    assert len(commands) == (DOCS / "tutorial.md").read_text().count("$ recipe ") > 0
    source = project.root / "sum.c"
    source.write_text(source.read_text().replace("step < size", "step < 2"))
    results = project.results(status=1)
    assert [name for name, test in results.items() if test["status"] != "passed"] == ["ring_3_2"]
