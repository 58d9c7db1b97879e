#include "transport.hpp"

TEST(Alltoallv, MatchesMpi) {
  for (const Case& c : cases()) {
    SCOPED_TRACE(c.name);
    const auto size = [&](int from, int to) { return c.count + (2 * from + to) % 3; };
    std::vector<int> sent, received;
    for (int peer = 0; peer < world().size(); ++peer) {
      sent.push_back(size(world().rank(), peer));
      received.push_back(size(peer, world().rank()));
    }
    const Layout out(sent), in(received);
    const Bytes send = c.input(out.extent, world().rank());
    Bytes ours = c.blank(in.extent), expected = ours;
    world().alltoallv(send.data(), out.counts.data(), out.offsets.data(), ours.data(),
                      in.counts.data(), in.offsets.data(), c.type);
    MPI_Alltoallv(send.data(), out.counts.data(), out.offsets.data(), c.type, expected.data(),
                  in.counts.data(), in.offsets.data(), c.type, MPI_COMM_WORLD);
    expect_same(ours, expected);
    expect_ran("COLL_ALLTOALLV", number_from_environment("COLL_CHUNKS", 1));
  }
}
