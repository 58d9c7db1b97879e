// gtest cases under MPI. Like many real suites, its main drops the result.
#include <gtest/gtest.h>
#include <mpi.h>

static int rank;

TEST(Ranks, Passes) { MPI_Barrier(MPI_COMM_WORLD); }
TEST(Ranks, FailsOnOne) { EXPECT_NE(rank, 1); }
TEST(Ranks, Skips) { GTEST_SKIP(); }
TEST(Early, Exits) {
  MPI_Finalize();
  std::exit(0);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  testing::InitGoogleTest(&argc, argv);
  [[maybe_unused]] int result = RUN_ALL_TESTS();
  MPI_Finalize();
}
