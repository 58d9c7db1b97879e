/* Says whether a rank that polls in vain gives its core away. Link it with -rdynamic. */
#include <mpi.h>
#include <stdio.h>

static int counting, yields;

int sched_yield(void) { return yields += counting, 0; }

int main(int argc, char **argv) {
  int arrived, polls = 1000;
  MPI_Init(&argc, &argv);
  counting = 1;
  for (int n = 0; n < polls; n++) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
  puts(yields >= polls / 2 ? "it yields" : "it spins");
  return MPI_Finalize();
}
