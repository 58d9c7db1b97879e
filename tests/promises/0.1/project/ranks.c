#include <mpi.h>
#include <stddef.h>

int main(void) {
  int size;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Finalize();
  return size != 2;
}
