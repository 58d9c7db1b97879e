"""recipes/fortran: modules, C and MPI in one program."""

import pytest

from support import MPIS, mpi_environment


@pytest.mark.parametrize("flavor", MPIS)
def test_passes_on_every_process_map(project, flavor):
    project.copy_example("fortran").env = mpi_environment(flavor)
    statuses = {name: test["status"] for name, test in project.results().items()}
    names = ["decay_1_1", "decay_2_1", "decay_2_2", "decay_3_2"]
    assert statuses == dict.fromkeys(names, "passed")


def test_a_mistake_in_the_inner_module_is_rebuilt_and_caught(project):
    project.copy_example("fortran").run("build")
    module = project.root / "src/partition.f90"
    module.write_text(module.read_text().replace("shift(u(mine%last)", "shift(u(mine%first)"))
    assert project.results("--filter", "decay_2_2", status=1)["decay_2_2"]["status"] == "failed"
