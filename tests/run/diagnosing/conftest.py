import functools
import shutil
from pathlib import Path

import psutil
import pytest

from support import MPIS, Project, mpi_environment, needs


class Faults(Project):
    """The project in `project/`, whose tests each go wrong in one way."""

    def place(self, file, comment):
        lines = (self.root / "src" / file).read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if comment in line)
        return f"{file}:{number}"

    def result(self, name, *arguments, status=1):
        return self.results("--filter", f"^{name}$", *arguments, status=status)[name]

    def leftovers(self):
        processes = psutil.process_iter(["environ", "cmdline"])
        ours = (p for p in processes if (p.info["environ"] or {}).get("FAULTS") == str(self.root))
        return [process.info["cmdline"] for process in ours]


@pytest.fixture(params=MPIS)
def faults(request, tmp_path_factory):
    needs("mpicc")
    return built(request.param, tmp_path_factory.getbasetemp())


@functools.cache
def built(flavor, folder):
    project = Faults(folder / f"faults with {flavor}")
    shutil.copytree(Path(__file__).with_name("project"), project.root, dirs_exist_ok=True)
    project.env = mpi_environment(flavor) | {"FAULTS": str(project.root)}
    project.run("build", "--profile", "debug", "-j2")
    return project
