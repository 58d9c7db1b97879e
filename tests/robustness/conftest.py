import itertools

import pytest
from robustness.commands import Background, Gates, write_app


@pytest.fixture
def gates(tmp_path):
    made = Gates(tmp_path / "gates")
    yield made
    made.folder.rename(tmp_path / "opened")  # Frees whatever still waits.


@pytest.fixture
def app(project, gates):
    """Built, with `-D n=7` remembered."""
    write_app(project, gates).run("build", "-D", "n=7")
    return project


@pytest.fixture
def start(project, tmp_path):
    """Starts `recipe`, or another `program`, in the background."""
    started, numbers = [], itertools.count()

    def start(*arguments, program=None):
        command = [program, *arguments] if program else project.command(*arguments)
        started.append(Background(project, command, tmp_path / f"{next(numbers)}.log"))
        return started[-1]

    yield start
    for each in started:
        each.kill()
