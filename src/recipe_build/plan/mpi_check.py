"""The program with which the runner checks that a launcher fits its MPI library."""

from __future__ import annotations

import importlib.resources

from recipe_build.model import specs
from recipe_build.model.origin import Origin
from recipe_build.model.values import Path
from recipe_build.plan.model import Target
from recipe_build.plan.planner import Planner
from recipe_build.state import layout

_FILE = f"{layout.MPI_CHECK}.c"


def add_mpi_check(planner: Planner, mpi: specs.Package) -> str:
    """Gives its output."""
    planning = planner.planning
    plan = planning.plan
    with_gpus = any(test.block.gpu_aware_mpi for test in planning.project.tests.values())
    text = importlib.resources.files(__package__).joinpath("mpi_check.c").read_text()
    plan.written_files[_FILE] = "#define RECIPE_GPU_CHECK\n" * with_gpus + text
    planning.assume_file(source := plan.absolute(_FILE))
    planning.project.spec_of[mpi.origin] = mpi  # The recipe may not declare it.
    check = specs.Executable(
        name="the MPI check",
        origin=Origin("executable", "the MPI check", mpi.origin.node),
        mentions=(specs.Mention(mpi.at(), mpi.origin),),
        sources=specs.Items([Path(source)]),
        link=specs.LinkAttributes(
            uses=specs.Items([mpi.origin]), libs=specs.Items(["dl"] * with_gpus)
        ),
    )
    output = f"{layout.MPI_CHECK}_{len(plan.mpis)}"
    planner.add(Target(check, specs.Profile(name="", origin=Origin("profile", ""))), output)
    return output
