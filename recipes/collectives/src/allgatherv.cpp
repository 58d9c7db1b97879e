// Allgather of blocks of different sizes. Each rank's own block is in place from the start.
#include "patterns.hpp"
#include "selection.hpp"

namespace coll {
namespace {

void direct(const Group& group, const Blocks& blocks) {
  MPI_Allgatherv(MPI_IN_PLACE, 0, blocks.base.type, blocks.base.data, blocks.counts.data(),
                 blocks.offsets.data(), blocks.base.type, group.comm());
}

template <void exchange(const Group&, const BlockOf&, const BlockOf&)>
void by_exchange(const Group& group, const Blocks& blocks) {
  exchange(
      group, [&](int) { return blocks[group.me()]; }, [&](int member) { return blocks[member]; });
}

template <void bcast(const Group&, Span)>
void by_bcast(const Group& group, const Blocks& blocks) {
  for (int owner = 0; owner < group.size(); ++owner) bcast(group.rooted_at(owner), blocks[owner]);
}

const Algorithm<const Blocks&> algorithms[] = {
    {"flat", by_exchange<exchange_at_once>},
    {"direct", direct},
    {"naive", by_exchange<exchange_in_turn>},
    {"multi_bcast", by_bcast<tree_bcast>},
    {"topo", by_bcast<topo_bcast>},
};

}  // namespace

void Communicator::allgatherv(const void* send, void* recv, const int* counts, const int* offsets,
                              MPI_Datatype type) {
  trace_ = {};
  const Blocks blocks(recv, counts, offsets, size(), type);
  blocks[rank()].assign(Span(send, counts[rank()], type));
  choose("COLL_ALLGATHERV", algorithms)(Group(*this), blocks);
}

}  // namespace coll
