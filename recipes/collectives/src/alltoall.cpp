// All-to-all, with blocks of one size or of many.
#include "patterns.hpp"
#include "selection.hpp"

namespace coll {
namespace {

BlockOf by_member(const Group& group, const Blocks& blocks) {
  return [&](int member) { return blocks[group.rank_of(member)]; };
}

void direct(const Group& group, const Blocks& out, const Blocks& in) {
  MPI_Alltoallv(out.base.data, out.counts.data(), out.offsets.data(), out.base.type, in.base.data,
                in.counts.data(), in.offsets.data(), in.base.type, group.comm());
}

void naive(const Group& group, const Blocks& out, const Blocks& in) {
  exchange_in_turn(group, by_member(group, out), by_member(group, in));
}

void scatter(const Group& group, const Blocks& out, const Blocks& in) {
  exchange_at_once(group, by_member(group, out), by_member(group, in));
}

// All at once within the node; over the network, one peer at a time.
void topo(const Group& group, const Blocks& out, const Blocks& in) {
  scatter(group.node(), out, in);
  for (int step = 1; step < group.size(); ++step) {
    const int to = group.ahead(step), from = group.ahead(-step);
    std::vector<MPI_Request> requests;
    if (!group.on_my_node(from)) requests.push_back(group.start_receive(in[from], from));
    if (!group.on_my_node(to)) requests.push_back(group.start_send(out[to], to));
    wait_for(requests);
  }
}

const Algorithm<const Blocks&, const Blocks&> algorithms[] = {
    {"scatter", scatter},
    {"direct", direct},
    {"naive", naive},
    {"topo", topo},
};

void exchange_in_chunks(const char* variable, const Group& group, const Blocks& out,
                        const Blocks& in) {
  const auto& algorithm = choose(variable, algorithms);
  const int chunks = chunk_count();
  in[group.me()].assign(out[group.me()]);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    algorithm(group, out.part(chunk, chunks), in.part(chunk, chunks));
  }
}

}  // namespace

void Communicator::alltoall(const void* send, void* recv, int count, MPI_Datatype type) {
  trace_ = {};
  std::vector<int> counts(size(), count), offsets(size());
  for (int peer = 0; peer < size(); ++peer) offsets[peer] = peer * count;
  exchange_in_chunks("COLL_ALLTOALL", Group(*this),
                     Blocks(send, counts.data(), offsets.data(), size(), type),
                     Blocks(recv, counts.data(), offsets.data(), size(), type));
}

void Communicator::alltoallv(const void* send, const int* send_counts, const int* send_offsets,
                             void* recv, const int* recv_counts, const int* recv_offsets,
                             MPI_Datatype type) {
  trace_ = {};
  exchange_in_chunks("COLL_ALLTOALLV", Group(*this),
                     Blocks(send, send_counts, send_offsets, size(), type),
                     Blocks(recv, recv_counts, recv_offsets, size(), type));
}

}  // namespace coll
