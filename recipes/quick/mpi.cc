// The ranks share the integral that gives pi.
#define OMPI_SKIP_MPICXX 1  // Leaves out Open MPI's deprecated C++ bindings.
#include <mpi.h>

#include <cmath>
#include <cstdio>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const int intervals = 1000;
  double share = 0, pi = 0;
  for (int i = rank; i < intervals; i += ranks) {
    const double x = (i + 0.5) / intervals;
    share += 4 / (1 + x * x) / intervals;
  }
  MPI_Allreduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("pi = %.6f on %d ranks\n", pi, ranks);
  MPI_Finalize();
  // The launcher of another MPI library would start separate jobs of one rank.
  return ranks > 1 && std::fabs(pi - std::acos(-1.0)) < 1e-6 ? 0 : 1;
}
