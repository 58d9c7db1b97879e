"""What the tests share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
CONDA = REPOSITORY / ".tools" / "conda"
MPIS = ["mpich", "openmpi"]
MAIN = "int main(void) { return 0; }\n"
RECIPE = [sys.executable, "-m", "recipe_build"]
missed_tools = None  # In a quick run, the file that notes each call of a hidden tool.


def needs(name):
    """Leave a test out of a quick run, for a need that no call of a hidden tool shows."""
    if missed_tools:
        pytest.skip(f"needs {name}")


def tool(name):
    """The path of a program that the suite needs. A missing one is a failure, not a skip."""
    if name not in ["bash", "cc", "gcc", *os.listdir(Path(sys.executable).parent)]:
        needs(name)
    folders = [Path(sys.executable).parent, CONDA / "bin", REPOSITORY / ".tools/node_modules/.bin"]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    assert found, f"{name} is missing: scripts/test installs it"
    return found


def mpi_program(name, flavor):
    """Debian's, unless RECIPE_TEST_OPENMPI or RECIPE_TEST_MPICH holds the prefix of another."""
    prefix = os.environ.get(f"RECIPE_TEST_{flavor.upper()}")
    return f"{prefix}/bin/{name}" if prefix else f"{name}.{flavor}"


def mpi_environment(flavor):
    """The variables that choose one of the MPI libraries."""
    return {"MPICC": mpi_program("mpicc", flavor)}


def run_process(command, cwd, env, input):
    return subprocess.run(
        command, cwd=cwd, env=env, input=input, capture_output=True, text=True, errors="replace"
    )


class Project:
    """A project in a temporary folder, driven through the real command line."""

    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.build = self.root / "build"
        self.env = {}

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def recipe(self, text):
        """Write build.recipe. `project demo` becomes line 1, unless the text has a project."""
        text = textwrap.dedent(text).lstrip("\n")
        header = "" if text.startswith("project ") else "project demo\n"
        return self.write("build.recipe", header + text)

    def copy_example(self, name):
        ignore = shutil.ignore_patterns("build")
        shutil.copytree(REPOSITORY / "recipes" / name, self.root, ignore=ignore, dirs_exist_ok=True)
        return self

    def command(self, *arguments):
        return [*RECIPE, *map(str, arguments)]

    def run(self, *arguments, status=0, env=None, cwd=None, input=None):
        """Run `recipe`, and check its exit status unless `status` is None."""
        env = os.environ | self.env | (env or {})
        done = run_process(self.command(*arguments), cwd or self.root, env, input or "")
        assert "Traceback (most recent" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def launch(self, *command):
        """The output of another program, run here with `recipe` on its path and an empty home."""
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        done = subprocess.run(
            command,
            cwd=self.root,
            env=os.environ | {"PATH": path, "HOME": str(self.root.parent)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *arguments, **keywords):
        end = arguments.index("--") if "--" in arguments else len(arguments)
        return json.loads(self.run(*arguments[:end], "--json", *arguments[end:], **keywords).stdout)

    def results(self, *arguments, **keywords):
        """What `recipe test --json` says, by test name."""
        return {test["name"]: test for test in self.json("test", *arguments, **keywords)["tests"]}

    def output_of(self, executable):
        return subprocess.check_output([self.build / "bin" / executable], text=True)
