#include "transport.hpp"

TEST(Reduce, MatchesMpi) {
  for (const Case& c : cases()) {
    for (int root : roots(world().size())) {
      SCOPED_TRACE(c.name + " to rank " + std::to_string(root));
      const Bytes send = c.input(c.count, world().rank());
      Bytes ours = c.blank(c.count), expected = ours;
      world().reduce(send.data(), ours.data(), c.count, c.type, c.op, root);
      void* result = world().rank() == root ? expected.data() : nullptr;
      MPI_Reduce(send.data(), result, c.count, c.type, c.op, root, MPI_COMM_WORLD);
      expect_same(ours, expected);
      expect_ran("COLL_REDUCE");
    }
  }
}
