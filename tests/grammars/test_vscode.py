"""The VS Code extension: its package, and its problem matchers on real output."""

import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from recipe_build import __version__
from support import REPOSITORY, tool

EXTENSION = REPOSITORY / "grammars/vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())


def test_it_builds_to_a_vsix_that_holds_all_it_refers_to(tmp_path):
    copy = tmp_path / "vscode"
    shutil.copytree(EXTENSION, copy, ignore=shutil.ignore_patterns("node_modules", "build"))
    (copy / "node_modules").symlink_to(EXTENSION / "node_modules")
    subprocess.run([tool("npm"), "run", "package"], cwd=copy, check=True)
    with zipfile.ZipFile(copy / "recipe.vsix") as package:
        names = package.namelist()
        code = package.read(f"extension/{MANIFEST['main']}").decode()
    [language], [grammar] = (MANIFEST["contributes"][key] for key in ("languages", "grammars"))
    for path in (language["configuration"], grammar["path"]):
        assert f"extension/{path.removeprefix('./')}" in names
    assert not any("node_modules" in name for name in names)
    assert "textDocument/didOpen" in code, "the language client is bundled"
    assert MANIFEST["version"] == __version__


def problems(project, output):
    """What the matchers find: the matcher, the file as VS Code resolves it, line and severity."""
    found = set()
    for matcher in MANIFEST["contributes"]["problemMatchers"]:
        pattern, location = matcher["pattern"], matcher["fileLocation"]
        folder = "" if location == "absolute" else location[1]
        folder = folder.replace("${workspaceFolder}", str(project.root))
        folder = folder.replace("${config:recipe.buildFolder}", "build")
        for match in re.finditer(pattern["regexp"], output, re.MULTILINE):
            file, line, severity = (match[pattern[key]] for key in ("file", "line", "severity"))
            path = Path(f"{folder}/{file}").resolve()
            found.add((matcher["name"], path, int(line), severity))
    return found


def test_a_mistake_in_a_recipe_is_matched(project):
    path = project.recipe("library a { sorces = [] }")
    output = project.run("build", status=2).stderr
    assert problems(project, output) == {("recipe", path, 2, "error")}
    output = project.run("build", "-C", project.root, status=2, cwd="/usr").stderr
    assert problems(project, output) == {("recipe-absolute", path, 2, "error")}


def test_a_compilers_errors_and_warnings_are_matched(project):
    project.recipe('library a { sources = ["my src/a.c"] }')
    path = project.write("my src/a.c", "#warning mind\nint x = missing;\n")
    done = project.run("build", status=1)
    assert problems(project, done.stdout + done.stderr) == {
        ("recipe-compiler", path, 1, "warning"),
        ("recipe-compiler", path, 2, "error"),
    }


def test_nvccs_form_is_matched(project):
    output = (
        '../a.cu(3): error: identifier "x" is undefined\n'
        '/opt/a.cuh(7): warning #177-D: variable "y" was declared but never referenced\n'
    )
    assert problems(project, output) == {
        ("recipe-nvcc", project.root / "a.cu", 3, "error"),
        ("recipe-nvcc-absolute", Path("/opt/a.cuh"), 7, "warning"),
    }
