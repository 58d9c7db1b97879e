"""The program with which the runner checks that a launcher fits its MPI library."""

from __future__ import annotations

from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path
from recipe_build.plan.builder import Builder
from recipe_build.plan.model import Target

_FILE = ".recipe/mpi_check.c"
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


def add_mpi_check(builder: Builder, mpi: Declaration) -> str:
    """Gives its output."""
    graph = builder.graph
    graph.written_files[_FILE] = _TEXT
    builder.context.assume_file(source := graph.absolute(_FILE))
    check = Target(Declaration("executable", "the MPI check", mpi.node))
    check.declaration.attributes = {"sources": [Path(source)], "uses": [mpi]}
    check.profile = Declaration("profile", "")
    output = f".recipe/mpi_check_{len(graph.mpis)}"
    builder.add(check, output)
    return output
