// Reductions whose result ends on one rank, or in parts on all.
#include "patterns.hpp"
#include "selection.hpp"

namespace coll {
namespace {

void direct_reduce(const Group& group, Span data, MPI_Op op) {
  Scratch result(data.count, data.type);
  MPI_Reduce(data.data, result.data, data.count, data.type, op, group.rank_of(0), group.comm());
  data.assign(result);
}

void rabenseifner_on_root(const Group& group, Span data, MPI_Op op) {
  rabenseifner(group, data, op, Result::on_root);
}

const Algorithm<Span, MPI_Op> reduce_algorithms[] = {
    {"tree", tree_reduce},
    {"direct", direct_reduce},
    {"rabenseifner", rabenseifner_on_root},
    {"double_tree", double_tree_reduce},
    {"topo", topo_reduce},
};

void direct_scatter(const Group& group, Span data, MPI_Op op) {
  const Span mine = data.part(group.me(), group.size());
  Scratch result(mine.count, mine.type);
  MPI_Reduce_scatter_block(data.data, result.data, mine.count, mine.type, op, group.comm());
  mine.assign(result);
}

void ring_scatter(const Group& group, Span data, MPI_Op op) {
  ring_reduce_scatter(group, data, op, shift_by_messages(group));
}

const Algorithm<Span, MPI_Op> scatter_algorithms[] = {
    {"ring", ring_scatter},
    {"direct", direct_scatter},
};

}  // namespace

void Communicator::reduce(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op,
                          int root) {
  trace_ = {};
  Scratch work(count, type);
  work.assign(Span(send, count, type));
  choose("COLL_REDUCE", reduce_algorithms)(Group(*this).rooted_at(root), work, op);
  if (rank() == root) Span(recv, count, type).assign(work);
}

void Communicator::reduce_scatter(const void* send, void* recv, int count_each, MPI_Datatype type,
                                  MPI_Op op) {
  trace_ = {};
  Scratch work(count_each * size(), type);
  work.assign(Span(send, work.count, type));
  choose("COLL_REDUCE_SCATTER", scatter_algorithms)(Group(*this), work, op);
  Span(recv, count_each, type).assign(work.part(rank(), size()));
}

}  // namespace coll
