#include "transport.hpp"

TEST(ReduceScatter, MatchesMpi) {
  for (const Case& c : cases()) {
    SCOPED_TRACE(c.name);
    const Bytes send = c.input(c.count * world().size(), world().rank());
    Bytes ours = c.blank(c.count), expected = ours;
    world().reduce_scatter(send.data(), ours.data(), c.count, c.type, c.op);
    MPI_Reduce_scatter_block(send.data(), expected.data(), c.count, c.type, c.op, MPI_COMM_WORLD);
    expect_same(ours, expected);
    expect_ran("COLL_REDUCE_SCATTER");
  }
}
