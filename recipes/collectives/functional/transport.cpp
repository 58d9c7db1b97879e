// Starts MPI around the tests.
#include "transport.hpp"

#include <algorithm>
#include <cstdlib>

namespace {
coll::Communicator* communicator;
}

coll::Communicator& world() { return *communicator; }

void expect_same(const Bytes& ours, const Bytes& from_mpi) {
  const auto differs = std::mismatch(ours.begin(), ours.end(), from_mpi.begin(), from_mpi.end());
  EXPECT_TRUE(ours == from_mpi) << "rank " << world().rank() << " differs from MPI at byte "
                                << differs.first - ours.begin();
}

void expect_ran(const char* variable, int passes) {
  const coll::Trace& trace = world().trace();
  if (const char* chosen = std::getenv(variable)) {
    EXPECT_STREQ(trace.algorithm, chosen);
  }
  EXPECT_EQ(trace.passes, passes);
  const bool own_messages = world().size() > 1 && std::string(trace.algorithm) != "direct";
  EXPECT_EQ(trace.messages > 0, own_messages);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  communicator = new coll::Communicator(MPI_COMM_WORLD);
  const int status = RUN_ALL_TESTS();
  delete communicator;
  MPI_Finalize();
  return status;
}
