#include "solver/solver.h"

#include <dense.h>
#include <stdlib.h>

static double sum_over_ranks(MPI_Comm comm, double mine) {
  double sum;
  MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
  return sum;
}

/* `x` has room for a neighbor's point at x[-1] and at x[count]. */
static void apply_laplacian(MPI_Comm comm, int count, double* x, double* y) {
  int rank, size;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(x, 1, MPI_DOUBLE, left, 0, x + count, 1, MPI_DOUBLE, right, 0, comm,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(x + count - 1, 1, MPI_DOUBLE, right, 1, x - 1, 1, MPI_DOUBLE, left, 1, comm,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < count; i++) y[i] = 2 * x[i] - x[i - 1] - x[i + 1];
}

int solver_poisson(MPI_Comm comm, int count, const double* f, double* u, double tolerance) {
  double* work = calloc(3 * (size_t)count + 2, sizeof *work);
  if (!work) MPI_Abort(comm, 1);
  double *residual = work, *product = work + count, *direction = product + count + 1;
  for (int i = 0; i < count; i++) {
    u[i] = 0;
    residual[i] = direction[i] = f[i];
  }
  double norm = sum_over_ranks(comm, dense_dot(count, residual, residual));
  const double goal = tolerance * tolerance * norm, limit = 2 * sum_over_ranks(comm, count);
  int iterations = 0;
  for (; norm > goal && iterations < limit; iterations++) {
    apply_laplacian(comm, count, direction, product);
    double step = norm / sum_over_ranks(comm, dense_dot(count, direction, product));
    dense_combine(count, step, direction, 1, u);
    dense_combine(count, -step, product, 1, residual);
    double last = norm;
    norm = sum_over_ranks(comm, dense_dot(count, residual, residual));
    dense_combine(count, 1, residual, norm / last, direction);
  }
  free(work);
  return norm <= goal ? iterations : -1;
}

int solver_poisson_f(MPI_Fint comm, int count, const double* f, double* u, double tolerance) {
  return solver_poisson(MPI_Comm_f2c(comm), count, f, u, tolerance);
}
