"""What is refused on other systems."""

import sys

from recipe_build.cli.main import COMMANDS, main
from support import MAIN


def test_every_command_says_that_it_does_not_run_on_windows(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    for name in COMMANDS:
        assert main([name]) == 2
        assert f"`recipe {name}` doesn't run on Windows" in capsys.readouterr().err


def test_a_shared_library_is_refused_on_macos(project, monkeypatch, capsys):
    project.write("main.c", MAIN)
    project.recipe('library core { sources = ["main.c"], linkage = "shared" }')
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        assert main(["build", "-C", str(project.root)]) == 2
    error = capsys.readouterr().err
    assert "build.recipe:2" in error and "make this one static" in error
