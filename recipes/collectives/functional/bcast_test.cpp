#include "transport.hpp"

TEST(Bcast, MatchesMpi) {
  for (const Case& c : cases()) {
    for (int root : roots(world().size())) {
      SCOPED_TRACE(c.name + " from rank " + std::to_string(root));
      Bytes ours = c.input(c.count + 1, world().rank()), expected = ours;
      world().bcast(ours.data(), c.count, c.type, root);
      MPI_Bcast(expected.data(), c.count, c.type, root, MPI_COMM_WORLD);
      expect_same(ours, expected);
      expect_ran("COLL_BCAST");
    }
  }
}
