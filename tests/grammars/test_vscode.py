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
            file, line = match[pattern["file"]], match[pattern["line"]]
            severity = matcher.get("severity") or match[pattern["severity"]]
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


def test_the_place_of_a_failure_is_matched(project):
    project.recipe('executable a { sources = ["my src/a.c"], test t }')
    path = project.write("my src/a.c", "int main(void) {\n  return *(volatile int *)8;\n}\n")
    output = project.run("test", "--profile", "debug", status=1).stdout
    assert problems(project, output) == {("recipe-test", path, 2, "error")}
    output = project.run("test", "-C", project.root, status=1, cwd="/usr").stdout
    assert problems(project, output) == {("recipe-test-absolute", path, 2, "error")}


# Loads the extension with a stand-in for the editor, which picks the last of what it is offered.
DEBUG_LENS = """
const commands = {};
const ignore = new Proxy(function () {}, { get: () => ignore, apply: () => ignore });
const vscode = {
  TaskGroup: {}, TaskScope: {}, Uri: ignore, Task: class { constructor(...a) { this.run = a[4]; } },
  ProcessExecution: class { constructor(...words) { this.words = words; } },
  commands: { registerCommand: (name, action) => (commands[name] = action) },
  window: { showQuickPick: async (items) => items.at(-1), showErrorMessage() {} },
  tasks: { registerTaskProvider() {}, executeTask: (t) => console.log("%j", t.run.words) },
  workspace: {
    getConfiguration: () => new Map([["buildFolder", "out"]]),
    getWorkspaceFolder() {}, onDidGrantWorkspaceTrust() {}, onDidChangeConfiguration() {},
  },
};
const Module = require("module"), load = Module._load;
const standIns = { vscode, "vscode-languageclient/node": { LanguageClient: class {} } };
Module._load = (name, ...rest) => standIns[name] ?? load(name, ...rest);
require("./extension.js").activate({ subscriptions: [] });
commands["recipe.debugTest"]({ cwd: "/p", arguments: ["debug"], tests: ["a", "-b c"] });
"""


def test_the_debug_lens_starts_a_task_for_the_chosen_test():
    output = subprocess.check_output([tool("node"), "-e", DEBUG_LENS], cwd=EXTENSION)
    assert json.loads(output) == ["recipe", ["debug", "-B", "out", "--", "-b c"], {"cwd": "/p"}]


def test_nvccs_form_is_matched(project):
    output = (
        '../a.cu(3): error: identifier "x" is undefined\n'
        '/opt/a.cuh(7): warning #177-D: variable "y" was declared but never referenced\n'
    )
    assert problems(project, output) == {
        ("recipe-nvcc", project.root / "a.cu", 3, "error"),
        ("recipe-nvcc-absolute", Path("/opt/a.cuh"), 7, "warning"),
    }
