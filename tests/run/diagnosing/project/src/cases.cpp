#include <gtest/gtest.h>
#include <mpi.h>
#include <unistd.h>

static int rank;

TEST(Halo, Edges) { MPI_Barrier(MPI_COMM_WORLD); }

TEST(Halo, Corners) {
  int cells = rank == 1 ? 3 : 4, sum;
  ASSERT_EQ(cells, 4); /* the assertion */
  MPI_Allreduce(&cells, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* the others */
}

TEST(Polls, InVain) {
  int value, done = 0;
  MPI_Request request;
  ASSERT_EQ(rank, 0);
  MPI_Irecv(&value, 1, MPI_INT, 1, 9, MPI_COMM_WORLD, &request);
  while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

TEST(Slow, FailsFirst) { EXPECT_EQ(rank, 0); }

TEST(Slow, OutsideMpi) {
  if (rank == 0) sleep(6);
  MPI_Barrier(MPI_COMM_WORLD);
}

// Rank 1 goes on to the barrier, while rank 0 is still at work inside MPI_Reduce.
TEST(Slow, InsideMpi) {
  int sum;
  MPI_Op slow;
  MPI_Op_create([](void *, void *, int *, MPI_Datatype *) { sleep(6); }, 1, &slow);
  MPI_Reduce(&rank, &sum, 1, MPI_INT, slow, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  testing::InitGoogleTest(&argc, argv);
  int result = RUN_ALL_TESTS();
  MPI_Finalize();
  return result;
}
