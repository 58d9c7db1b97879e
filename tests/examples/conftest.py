import csv
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def assert_lists():
    """Check a project's tests, their executables and their process maps against a table."""

    def check(project, table, *arguments):
        with (Path(__file__).parent / table).open() as file:
            expected = [
                (row["test"], row["executable"], int(row["ranks"]), int(row["ppn"]))
                for row in csv.DictReader(file, delimiter="\t")
            ]
        tests = project.json("test", "--list", *arguments)["tests"]
        listed = [(test["name"], test["target"], test["ranks"], test["ppn"]) for test in tests]
        assert sorted(listed) == sorted(expected)
        return tests

    return check


@pytest.fixture
def no_gpus():
    """The variables that hide every GPU, so that skips are the same on all machines."""
    return {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}


@pytest.fixture
def nvidia_gpu():
    smi = shutil.which("nvidia-smi")
    if not smi or b"GPU 0" not in subprocess.run([smi, "-L"], capture_output=True).stdout:
        pytest.skip("needs an NVIDIA GPU")
