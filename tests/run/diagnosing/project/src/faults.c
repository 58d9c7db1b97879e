/* `faults NAME` goes wrong in the way that it names, or is correct. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) if (!(condition)) MPI_Abort(WORLD, 99)

static int rank, size;

static void fill(int *cells) {
  cells[0] = rank; /* the crash */
}

static void lucky_sends(void) {
  int got;
  MPI_Send(&rank, 1, MPI_INT, 1 - rank, 7, WORLD); /* the send */
  MPI_Recv(&got, 1, MPI_INT, 1 - rank, 7, WORLD, MPI_STATUS_IGNORE);
}

/* It relies on the root's leaving the broadcast first. Ranks are reversed in `back`. */
static void lucky_broadcast(int started) {
  int value = 0;
  MPI_Comm back;
  MPI_Request request;
  MPI_Comm_split(WORLD, 0, -rank, &back);
  if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 0, 3, back, MPI_STATUS_IGNORE);
  if (started) MPI_Ibcast(&value, 1, MPI_INT, 0, back, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  else MPI_Bcast(&value, 1, MPI_INT, 0, back);
  if (rank == size - 1) MPI_Send(&value, 1, MPI_INT, size - 1, 3, back);
}

/* Rank 1 takes its message at once, and rank 2 only after the barrier. */
static void lucky_requests(void) {
  int got;
  MPI_Request requests[2];
  if (rank == 0) {
    for (int to = 1; to <= 2; to++) MPI_Isend(&rank, 1, MPI_INT, to, to, WORLD, &requests[to - 1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
  }
  if (rank == 1) MPI_Recv(&got, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
  if (rank == 2) MPI_Recv(&got, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
}

/* MPICH gives the handle of one thread's finished request to the next. */
static void *reduce_often(void *communicator) {
  for (int value = 0, sum = -1; value < 30; value++) {
    MPI_Request request;
    MPI_Iallreduce(&value, &sum, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)communicator, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == value * size);
  }
  return NULL;
}

static void correct_in_threads(void) {
  MPI_Comm communicators[3];
  pthread_t threads[3];
  for (int n = 0; n < 3; n++) MPI_Comm_dup(WORLD, &communicators[n]);
  for (int n = 0; n < 3; n++) pthread_create(&threads[n], NULL, reduce_often, &communicators[n]);
  for (int n = 0; n < 3; n++) pthread_join(threads[n], NULL);
}

static void correct(void) {
  int right = (rank + 1) % size, left = (rank + size - 1) % size, got = -1, sum = 0, done = 0;
  int many[100], pair[3] = {rank, -1, rank};
  MPI_Request requests[200];
  MPI_Status status, statuses[200];
  MPI_Datatype ends;
  MPI_Sendrecv(&rank, 1, MPI_INT, right, 1, &got, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status);
  CHECK(got == left && status.MPI_SOURCE == left);
  MPI_Type_vector(2, 1, 2, MPI_INT, &ends), MPI_Type_commit(&ends);
  MPI_Sendrecv_replace(pair, 1, ends, right, 2, left, 2, WORLD, &status);
  CHECK(pair[0] == left && pair[1] == -1 && pair[2] == left);
  MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  for (int n = 0; n < 100; n++) {
    MPI_Isend(&rank, 1, MPI_INT, right, n, WORLD, &requests[n]);
    MPI_Irecv(&many[n], 1, MPI_INT, left, n, WORLD, &requests[100 + n]);
  }
  MPI_Waitall(200, requests, statuses);
  CHECK(many[99] == left && statuses[199].MPI_TAG == 99);
  MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[0]);
  while (!done) MPI_Test(&requests[0], &done, &status);
  CHECK(sum == size * (size - 1) / 2 && requests[0] == MPI_REQUEST_NULL);
  MPI_Iallgather(&rank, 1, MPI_INT, many, 1, MPI_INT, WORLD, &requests[0]);
  MPI_Ibarrier(WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  CHECK(many[size - 1] == size - 1);
  MPI_Send_init(&size, 1, MPI_INT, right, 4, WORLD, &requests[0]);
  MPI_Recv_init(&got, 1, MPI_INT, left, 4, WORLD, &requests[1]);
  MPI_Startall(2, requests), MPI_Waitall(2, requests, statuses);
  CHECK(got == size);
  static char buffer[1000];
  MPI_Buffer_attach(buffer, sizeof buffer);
  MPI_Bsend(&rank, 1, MPI_INT, right, 5, WORLD);
  MPI_Recv(&got, 1, MPI_INT, left, 5, WORLD, &status);
  CHECK(got == left);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  CHECK(MPI_Send(&rank, 1, MPI_INT, size, 0, WORLD) != MPI_SUCCESS);
}

/* Prints its arguments and its input, and exits with the number that rank 0 has read. */
static int echo(int count, char **words) {
  int number = 0;
  for (int n = 2; n < count; n++) printf("rank %d of %d has <%s>\n", rank, size, words[n]);
  if (rank == 0 && scanf("%d", &number) == 1) printf("read %d\n", number);
  fflush(stdout); /* the breakpoint */
  MPI_Barrier(WORLD);
  printf("rank %d is past the barrier\n", rank);
  return number;
}

int main(int count, char **words) {
  int code = 0, is_correct = !strcmp(words[1], "correct"), level;
  MPI_Init_thread(&count, &words, is_correct ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  if (!strcmp(words[1], "crash")) fill(rank == 1 ? NULL : &count); /* its caller */
  if (!strcmp(words[1], "abort") && rank == 1) MPI_Abort(WORLD, 3); /* the abort */
  if (!strcmp(words[1], "overflow")) fill(malloc(2));
  if (!strcmp(words[1], "lucky_sends")) lucky_sends();
  if (!strcmp(words[1], "lucky_broadcast")) lucky_broadcast(0);
  if (!strcmp(words[1], "lucky_start")) lucky_broadcast(1);
  if (!strcmp(words[1], "lucky_requests")) lucky_requests();
  if (is_correct) correct_in_threads(), correct();
  if (!strcmp(words[1], "echo")) code = echo(count, words);
  MPI_Barrier(WORLD);
  MPI_Finalize();
  return code;
}
