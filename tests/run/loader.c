/* Uses MPI without being linked with it: `loader plugin LIBRARY ARG...` runs that library's main,
 * and `loader symbols LIBRARY ACTION` takes MPI's functions from the library by name. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "plugin"))
    return ((int (*)(int, char **))dlsym(dlopen(argv[2], RTLD_NOW), "main"))(argc - 2, argv + 2);
  void *mpi = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
  void *open_mpi_world = dlsym(mpi, "ompi_mpi_comm_world");
  uintptr_t world = open_mpi_world ? (uintptr_t)open_mpi_world : 0x44000000;
  ((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(0, 0);
  if (!strcmp(argv[3], "abort")) ((int (*)(uintptr_t, int))dlsym(mpi, "MPI_Abort"))(world, 0);
  return strcmp(argv[3], "leave") ? ((int (*)(void))dlsym(mpi, "MPI_Finalize"))() : 0;
}
