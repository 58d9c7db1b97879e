"""0.1/ holds a project, and what release 0.1 wrote for it in /src/demo. It never changes."""

import shutil
from pathlib import Path

import pytest

from support import Project

RELEASE = Path(__file__).with_name("0.1")


class ReleasedProject(Project):
    def __init__(self, root):
        super().__init__(root)
        shutil.copytree(RELEASE / "project", self.root, dirs_exist_ok=True)

    def written(self, name):
        """What the release wrote, as if it had run here."""
        return (RELEASE / "written" / name).read_text().replace("/src/demo", str(self.root))

    def restore(self, name, folder):
        self.write(f"{folder}/{name}", self.written(name))

    def generate(self, *more):
        """With the choices that the release was given."""
        choices = ["-Dbase=40", "-Dinputs=part", "-Dwords=b,c", "--profile", "checked"]
        return self.run("generate", *choices, *more)


@pytest.fixture
def released(tmp_path):
    return ReleasedProject(tmp_path / "project")
