/* With f = 2 on the points 1 to n, the solution is i (n + 1 - i). */
#include <math.h>
#include <solver/solver.h>
#include <stdio.h>

enum { COUNT = 8 };

int main(int argc, char** argv) {
  int rank, size, wrong = 0;
  double f[COUNT], u[COUNT];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < COUNT; i++) f[i] = 2;
  int iterations = solver_poisson(MPI_COMM_WORLD, COUNT, f, u, 1e-12);
  for (int i = 0; i < COUNT; i++) {
    int point = rank * COUNT + i + 1;
    wrong += !(fabs(u[i] - point * (size * COUNT + 1 - point)) < 1e-8);
  }
  printf("solver %s (%s): %d iterations, %d wrong\n", SOLVER_VERSION, SOLVER_REVISION, iterations,
         wrong);
  MPI_Finalize();
  return wrong || iterations < 0;
}
