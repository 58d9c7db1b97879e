#ifndef SOLVER_H
#define SOLVER_H

#include <mpi.h>

#include "solver_version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Solve -u[i-1] + 2 u[i] - u[i+1] = f[i] by conjugate gradients, with u = 0 beyond both ends.
 * Each rank holds `count` points, at least one, in the order of the ranks.
 * Returns the number of iterations, or -1 if the residual didn't shrink by `tolerance`. */
int solver_poisson(MPI_Comm comm, int count, const double* f, double* u, double tolerance);

/* The same, for a communicator from Fortran or from mpi4py's `py2f`. */
int solver_poisson_f(MPI_Fint comm, int count, const double* f, double* u, double tolerance);

#ifdef __cplusplus
}
#endif

#endif
