"""Loop counts and the commands of code lenses, also in a real editor."""

import json
import sys
from pathlib import Path
from subprocess import DEVNULL, run

from support import MAIN, tool

WHOLE = {"start": {"line": 0, "character": 0}, "end": {"line": 9999, "character": 0}}


def hints(client, path):
    client.show(path)
    return [hint["label"] for hint in client.ask("inlayHint", path, range=WHOLE)]


def test_each_loop_is_counted(client, project):
    path = project.copy_example("halo").root / "build.recipe"
    assert hints(client, path) == ["16 executables, 48 tests", "48 tests"]


def test_counts_say_when_a_look_up_decides(client, project):
    path = project.recipe(
        """
        package p
        for a in p.features.arch { library "a_{a}" }
        for b in [1, 2] { if p.found { library "b_{b}" } }
        for c in [1, 2] { library "c_{c}" { if p.found { uses = [p] } } }
        """
    )
    assert hints(client, path) == ["depends on the machine", "up to 2 libraries", "2 libraries"]


def test_a_lens_selects_exactly_its_tests(client, project):
    project.write("main.c", MAIN)
    path = project.recipe(
        """
        executable app { sources = ["main.c"] }
        defaults test { run = [app] }
        for n in ["1", "1+", "(é) |"] { test "-a.{n}" { args = [n], by_default = false } }
        test "-a.10" { args = ["x"] }
        for n in range(100) { test "b{n}" { args = ["b", n] } }
        for n in range(300) { test "c{n}" { args = ["c", n] } }
        test c_other
        """
    )
    client.show(path)
    lenses = client.ask("codeLens", path)
    commands = {lens["range"]["start"]["line"] + 1: lens["command"] for lens in lenses[::2]}
    debuggers = {lens["range"]["start"]["line"] + 1: lens["command"] for lens in lenses[1::2]}
    assert (debuggers[4]["title"], debuggers[5]["title"]) == ("Debug…", "Debug")
    assert debuggers[5]["arguments"][0]["tests"] == ["-a.10"]
    assert (commands[4]["title"], commands[4]["command"]) == ("Run 3 tests", "recipe.runTests")
    for line, expected in {
        4: ["-a.1", "-a.1+", "-a.(é) |"],
        5: ["-a.10"],
        6: [f"b{n}" for n in range(100)],
        7: [f"c{n}" for n in range(300)],
    }.items():
        [argument] = commands[line]["arguments"]
        listed = project.run(*argument["arguments"], "--list", cwd=argument["cwd"])
        assert listed.stdout.splitlines() == expected


def test_in_neovim(project, tmp_path):
    project.recipe('let größe = 2\ninclude("sub")')
    file = project.write(
        "sub/build.recipe",
        """
        for n in range(größe) {
          executable "🚀{n}" { test "{self.name}" { args = [größe], timout = 1 } }
        }
        """,
    )
    report = tmp_path / "report.json"
    command = [tool("nvim"), "--clean", "-n", "-l", Path(__file__).with_name("session.lua")]
    run(
        ["env", f"XDG_STATE_HOME={tmp_path}", *command, file, report, sys.executable],
        stdin=DEVNULL,
        check=True,
    )
    seen = json.loads(report.read_text())
    assert seen["marked"] == "timout"
    assert seen["hint"] == "2 executables, 2 tests"
    assert "🚀1  n=1" in seen["hover"]
    assert seen["sub"].splitlines()[:2] == [
        "for n in range(size) {",
        '  executable "🚀{n}" { test "{self.name}" { args = [size], timeout = 1 } }',
    ]
    assert "let size = 2" in seen["root"]
