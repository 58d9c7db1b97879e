#include "transport.hpp"

TEST(Alltoall, MatchesMpi) {
  for (const Case& c : cases()) {
    SCOPED_TRACE(c.name);
    const Bytes send = c.input(c.count * world().size(), world().rank());
    Bytes ours = c.blank(c.count * world().size()), expected = ours;
    world().alltoall(send.data(), ours.data(), c.count, c.type);
    MPI_Alltoall(send.data(), c.count, c.type, expected.data(), c.count, c.type, MPI_COMM_WORLD);
    expect_same(ours, expected);
    expect_ran("COLL_ALLTOALL", number_from_environment("COLL_CHUNKS", 1));
  }
}
