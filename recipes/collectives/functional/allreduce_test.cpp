#include "transport.hpp"

TEST(Allreduce, MatchesMpi) {
  for (const Case& c : cases()) {
    SCOPED_TRACE(c.name);
    const Bytes send = c.input(c.count, world().rank());
    Bytes ours = c.blank(c.count), expected = ours;
    world().allreduce(send.data(), ours.data(), c.count, c.type, c.op);
    MPI_Allreduce(send.data(), expected.data(), c.count, c.type, c.op, MPI_COMM_WORLD);
    expect_same(ours, expected);
    expect_ran("COLL_ALLREDUCE", number_from_environment("COLL_CHUNKS", 1));
  }
}

TEST(Allreduce, BatchMatchesMpi) {
  const Case c{"ints", 0, MPI_INT, MPI_SUM};
  const Bytes first = c.input(5, world().rank()), second = c.input(18, world().rank() + 9);
  Bytes ours[] = {c.blank(5), c.blank(18)}, expected[] = {ours[0], ours[1]};
  world().allreduce({{first.data(), ours[0].data(), 5}, {second.data(), ours[1].data(), 18}},
                    c.type, c.op);
  MPI_Allreduce(first.data(), expected[0].data(), 5, c.type, c.op, MPI_COMM_WORLD);
  MPI_Allreduce(second.data(), expected[1].data(), 18, c.type, c.op, MPI_COMM_WORLD);
  expect_same(ours[0], expected[0]);
  expect_same(ours[1], expected[1]);
  const int buffers = number_from_environment("COLL_FUSION", 0) ? 1 : 2;
  expect_ran("COLL_ALLREDUCE", buffers * number_from_environment("COLL_CHUNKS", 1));
}
