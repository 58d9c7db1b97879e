"""The program with which the runner checks that a launcher fits its MPI library."""

from __future__ import annotations

from recipe_build.model import specs
from recipe_build.model.origin import Origin
from recipe_build.model.values import Path
from recipe_build.plan.model import Target
from recipe_build.plan.planner import Planner
from recipe_build.state import layout

_FILE = f"{layout.MPI_CHECK}.c"
_TEXT = r"""#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank, size, on_node;
  MPI_Comm node;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &on_node);
  printf("recipe-mpi-check %d %d %d\n", rank, size, on_node);
  MPI_Comm_free(&node);
  return MPI_Finalize();
}
"""


def add_mpi_check(planner: Planner, mpi: specs.Package) -> str:
    """Gives its output."""
    planning = planner.planning
    plan = planning.plan
    plan.written_files[_FILE] = _TEXT
    planning.assume_file(source := plan.absolute(_FILE))
    planning.project.spec_of[mpi.origin] = mpi  # The recipe may not declare it.
    check = specs.Executable(
        name="the MPI check",
        origin=Origin("executable", "the MPI check", mpi.origin.node),
        mentions=(specs.Mention(mpi.at(), mpi.origin),),
        sources=specs.Items([Path(source)]),
        link=specs.LinkAttributes(uses=specs.Items([mpi.origin])),
    )
    output = f"{layout.MPI_CHECK}_{len(plan.mpis)}"
    planner.add(Target(check, specs.Profile(name="", origin=Origin("profile", ""))), output)
    return output
