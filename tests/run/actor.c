/* An MPI program that does as it is told: `actor ACTION [RANK [CODE]]`. RANK may be `all`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size, local, code = 0;
  MPI_Comm node, relatives;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &local);
  MPI_Comm_free(&node);
  const char *action = argc > 1 ? argv[1] : "check";
  int chosen = argc > 2 && (!strcmp(argv[2], "all") || atoi(argv[2]) == rank);
  int given = argc > 3 ? atoi(argv[3]) : 1;

  if (!strcmp(action, "check")) {
    printf("recipe-mpi-check %d %d %d\n", rank, size, local);
    MPI_Finalize();
    return 0;
  }
  MPI_Comm_get_parent(&relatives);
  if (relatives == MPI_COMM_NULL) printf("hello from %d\n", rank);
  else puts("hello from a child"), MPI_Comm_disconnect(&relatives);
  MPI_Barrier(MPI_COMM_WORLD);
  if (!strcmp(action, "cpus")) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    printf("cpus %d\n", CPU_COUNT(&set));
  } else if (!strcmp(action, "put")) {
    int *value;
    MPI_Win window;
    MPI_Win_allocate(64, sizeof *value, MPI_INFO_NULL, MPI_COMM_WORLD, &value, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    code = *value != (rank + size - 1) % size;
    MPI_Win_free(&window);
  } else if (!strcmp(action, "hang")) {
    printf("pid %d\n", (int)getpid());
    char name[32];
    sprintf(name, "waiting-%d", rank);
    fclose(fopen(name, "w"));
    if (chosen) sleep(1000); /* the sleeper */
    MPI_Barrier(MPI_COMM_WORLD); /* the others */
  } else if (!strcmp(action, "spawn")) { /* The other arguments are the child's. */
    MPI_Comm_spawn(argv[0], argv + 2, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &relatives,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&relatives);
  } else if (!strcmp(action, "outlast") || !strcmp(action, "desert")) {
    if (!strcmp(action, "outlast")) MPI_Finalize();
    if (!chosen) sleep(3); /* Longer than a launcher takes to end a job. */
    return chosen ? given : 1;
  } else if (chosen && !strcmp(action, "reopen")) {
    fflush(stdout);
    fclose(fopen("/dev/stderr", "w"));
  } else if (chosen && !strcmp(action, "receive")) {
    MPI_Recv(&code, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (chosen && !strcmp(action, "fatal")) { /* As Open MPI does when a transport fails. */
    ((void (*)(int, const char *))dlsym(RTLD_DEFAULT, "ompi_rte_abort"))(-1, NULL);
  } else if (chosen && !strcmp(action, "vanish")) {
    _exit(given);
  } else if (chosen && !strcmp(action, "fail")) {
    code = given;
  } else if (chosen && !strcmp(action, "leave")) {
    exit(given);
  } else if (chosen && !strcmp(action, "abort")) {
    MPI_Abort(MPI_COMM_WORLD, given);
  } else if (chosen && !strcmp(action, "raise")) {
    raise(SIGSEGV);
  } else if (chosen && !strcmp(action, "crash")) {
    *(volatile int *)0 = 1;
  } else if (chosen && !strcmp(action, "overflow")) {
    volatile char *block = malloc(8);
    block[7 + given] = 1;
    free((void *)block);
  } else if (chosen && !strcmp(action, "leak")) {
    for (int i = 0; i < 10; i++) strcpy(malloc(100), "lost");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return code;
}
