#include "transport.hpp"

TEST(Allgatherv, MatchesMpi) {
  for (const Case& c : cases()) {
    SCOPED_TRACE(c.name);
    std::vector<int> sizes;
    for (int rank = 0; rank < world().size(); ++rank) sizes.push_back(c.count + rank % 3);
    const Layout in(sizes);
    const int mine = sizes[world().rank()];
    const Bytes send = c.input(mine, world().rank());
    Bytes ours = c.blank(in.extent), expected = ours;
    world().allgatherv(send.data(), ours.data(), in.counts.data(), in.offsets.data(), c.type);
    MPI_Allgatherv(send.data(), mine, c.type, expected.data(), in.counts.data(), in.offsets.data(),
                   c.type, MPI_COMM_WORLD);
    expect_same(ours, expected);
    expect_ran("COLL_ALLGATHERV");
  }
}
