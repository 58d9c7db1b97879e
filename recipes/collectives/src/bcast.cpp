// Broadcast.
#include "patterns.hpp"
#include "selection.hpp"

namespace coll {
namespace {

void direct(const Group& group, Span data) {
  MPI_Bcast(data.data, data.count, data.type, group.rank_of(0), group.comm());
}

void ring(const Group& group, Span data) {
  if (group.me() > 0) group.receive(data, group.me() - 1);
  if (group.me() + 1 < group.size()) group.send(data, group.me() + 1);
}

void naive(const Group& group, Span data) {
  if (group.me() > 0) return group.receive(data, 0);
  for (int member = 1; member < group.size(); ++member) group.send(data, member);
}

const Algorithm<Span> algorithms[] = {
    {"double_tree", double_tree_bcast}, {"direct", direct}, {"ring", ring}, {"naive", naive},
    {"topo", topo_bcast},
};

}  // namespace

void Communicator::bcast(void* data, int count, MPI_Datatype type, int root) {
  trace_ = {};
  choose("COLL_BCAST", algorithms)(Group(*this).rooted_at(root), Span(data, count, type));
}

}  // namespace coll
