"""The main job works from an installed copy, away from the checkout."""

import subprocess
import sys

import pytest

from support import REPOSITORY


def run(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_copy_runs_the_main_job(project, tmp_path, origin):
    source = f"git+{REPOSITORY.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", REPOSITORY)
        [source] = (tmp_path / "dist").glob("*.whl")
    environment = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(*pip, "install", "--no-compile", source)
    project.copy_example("collectives")
    command = [environment / "bin/recipe", "test", "--filter", "allreduce_ring", "--html", "r.html"]
    assert "5 passed, 0 failed" in run(*command, cwd=project.root)
    assert "allreduce_ring_2_1" in (project.root / "r.html").read_text()
