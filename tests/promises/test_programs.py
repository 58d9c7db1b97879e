"""Recipes, scripts and programs that were written for a release still work."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

import recipe_build
from recipe_build.cli.main import command_parser

COMMAND_LINES = (Path(__file__).parent / "0.1/commands.txt").read_text().splitlines()
# Times and wording may change. Their types may not.
VARYING = {"seconds", "started", "reason", "help", "message", "rerun"}


def assert_keeps(old, new, place="document"):
    """`new` says all that `old` does. It may have more fields, options and profiles."""
    assert type(new) is type(old), place
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key, value in old.items():
            if key in VARYING:
                assert type(new[key]) is type(value), f"{place}.{key}"
            else:
                assert_keeps(value, new[key], f"{place}.{key}")
    elif isinstance(old, list) and old and isinstance(old[0], dict):
        if place.endswith(".options"):
            new = [each for each in new if each["name"] in {option["name"] for option in old}]
        for number, pair in enumerate(zip(old, new, strict=True)):
            assert_keeps(*pair, f"{place}[{number}]")
    elif place.endswith(".profiles"):
        assert [name for name in new if name in old] == old, place
    else:
        assert new == old, place


def test_the_recipe_evaluates_installs_and_makes_its_pipeline(released):
    assert released.generate("-Dmpi=off").stdout.startswith(released.written("printed.txt"))
    released.run("install", "--prefix", "prefix")
    installed = (released.build / "install_manifest.txt").read_text().splitlines()
    assert set(released.written("install_manifest.txt").splitlines()) <= set(installed)
    assert subprocess.check_output([released.root / "prefix/bin/add"]) == b"sum 42\n"
    package = (released.root / "prefix/lib/recipe/sums/sums.cps").read_text()
    assert_keeps(
        json.loads(released.written("sums.cps"))["components"], json.loads(package)["components"]
    )
    pipeline = yaml.safe_load(released.run("ci", "gitlab").stdout)
    assert_keeps(yaml.safe_load(released.written("gitlab.yml")), pipeline)


def test_listings_and_results_keep_their_fields(released):
    released.generate()
    for command in ["options", "targets", "test --list", "test"]:
        old = json.loads(released.written(command.replace(" --", "-") + ".json"))
        assert_keeps(old, released.json(*command.split()), command)


def test_check_keeps_its_fields(released):
    released.write("build.recipe", "project p\nlibrary a\nlibrary a { source = [] }\n")
    assert_keeps(json.loads(released.written("check.json")), released.json("check", status=2))


def test_doctor_keeps_its_fields(released):
    report = released.json("doctor")
    fields = {"name", "found", "id", "version", "path", "details", "hardware", "declared"}
    fields |= {"required", "switched_off", "reason", "tried", "help"}
    assert (report["version"], report["project"]) == (1, "sums")
    for section in ["compilers", "tools", "mpi", "devices", "packages", "programs"]:
        assert report[section][0].keys() >= fields


@pytest.mark.parametrize("line", COMMAND_LINES, ids=lambda line: line.split()[0])
def test_flags(line):
    command, *arguments = shlex.split(line)
    assert command_parser(command).parse_known_args(arguments)[1] == []


def test_exit_codes(project):
    project.recipe("""
        program sh
        test good { run = [sh, "-c", "true"] }
        test bad { run = [sh, "-c", "false"] }
        test skips { run = [sh, "-c", "exit 77"] }
        test waits { run = [sh, "-c", 'echo > "$0"; sleep 300', "{here}/started"] }
        executable  broken { sources = ["broken.c"] }
    """)
    project.write("broken.c", "#error\n")
    for name, status in {"good": 0, "bad": 1, "skips": 4, "nothing": 4, "(": 2}.items():
        project.run("test", "--filter", name, status=status)
    project.run("build", status=1)
    project.run("fmt", "--check", status=1)

    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.call(project.command("targets"), cwd=project.root, stdout=writing) == 141
    os.close(writing)

    os.mkfifo(project.root / "started")
    with subprocess.Popen(project.command("test", "--filter", "waits"), cwd=project.root) as run:
        (project.root / "started").read_text()
        run.send_signal(signal.SIGINT)
    assert run.returncode == 130


def test_the_python_api(released):
    options = {"mpi": "off", "base": 40, "loud": False}
    build = released.root / "out"
    loaded = recipe_build.load(released.root, build_dir=build, options=options, profile="debug")
    assert isinstance(loaded, recipe_build.Project)
    assert (loaded.name, loaded.source_dir, loaded.build_dir) == ("sums", released.root, build)

    app, prints, ranks = loaded.targets[3], loaded.tests[0], loaded.tests[4]
    assert isinstance(app, recipe_build.Target) and isinstance(prints, recipe_build.Test)
    assert (app.name, app.kind, app.axes, app.reason) == ("app", "executable", {}, None)
    assert app.files == (build / "bin/add",)
    assert (prints.name, prints.target, prints.labels) == ("prints", "app", ("fast",))
    assert prints.command == (f"{build}/bin/add", "x")
    assert prints.env == {"INPUTS": str(released.root)}
    assert (ranks.axes, ranks.ranks, ranks.ppn) == ({"procs": "2:2"}, 2, 2)
    assert prints.reason is None and "mpi" in ranks.reason
    with pytest.raises(AttributeError):
        app.name = "other"
    with pytest.raises(recipe_build.RecipeError, match="base"):
        recipe_build.load(released.root, options={"base": 2})
