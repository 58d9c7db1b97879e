// Allreduce: its algorithms, chunking and fusion.
#include "patterns.hpp"
#include "selection.hpp"

namespace coll {
namespace {

void direct(const Group& group, Span data, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, data.data, data.count, data.type, op, group.comm());
}

void rabenseifner_on_all(const Group& group, Span data, MPI_Op op) {
  rabenseifner(group, data, op, Result::on_all);
}

// Each member reduces one part, and sends it to all the others.
void nreduce(const Group& group, Span data, MPI_Op op) {
  const auto part = [&](int member) { return data.part(member, group.size()); };
  const Span mine = part(group.me());
  Scratch inbox(mine.count * group.size(), data.type);
  const auto slot = [&](int member) { return inbox.part(member, group.size()); };
  exchange_at_once(group, part, slot);
  for (int step = 1; step < group.size(); ++step) mine.combine(slot(group.ahead(step)), op);
  exchange_at_once(group, [&](int) { return mine; }, part);
}

void ring_with(const Group& group, Span data, MPI_Op op, const Shift& shift) {
  ring_reduce_scatter(group, data, op, shift);
  ring_allgather(group, data, shift);
}

void ring(const Group& group, Span data, MPI_Op op) {
  ring_with(group, data, op, shift_by_messages(group));
}

// The ring with one-sided puts. Two slots take turns, so that a step needs only one fence.
void ring_rma(const Group& group, Span data, MPI_Op op) {
  if (group.size() == 1) return;
  const MPI_Aint line = 64;
  const MPI_Aint slot_bytes = (data.part(0, group.size()).bytes() / line + 1) * line;
  char* inbox;
  MPI_Win window;
  MPI_Win_allocate(2 * slot_bytes, 1, MPI_INFO_NULL, group.comm(), &inbox, &window);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  MPI_Aint slot = 0;
  ring_with(group, data, op, [&](Span out, Span in) {
    const int next = group.rank_of(group.ahead(1));
    MPI_Put(out.data, out.count, out.type, next, slot, out.count, out.type, window);
    ++group.trace().messages;
    MPI_Win_fence(0, window);
    in.assign(Span(inbox + slot, in.count, in.type));
    slot = slot_bytes - slot;
  });
  MPI_Win_free(&window);
}

void double_tree(const Group& group, Span data, MPI_Op op) {
  double_tree_reduce(group, data, op);
  double_tree_bcast(group, data);
}

// Rings along the rows and columns of the squarest grid that the members fill.
void grid(const Group& group, Span data, MPI_Op op) {
  int width = 1;
  while (width * width < group.size() || group.size() % width != 0) ++width;
  const Group row = group.where([&](int member) { return member / width == group.me() / width; });
  const Group column = group.where([&](int member) { return member % width == row.me(); });
  ring_reduce_scatter(row, data, op, shift_by_messages(row));
  ring(column, data.part(row.me(), width), op);
  ring_allgather(row, data, shift_by_messages(row));
}

void topo(const Group& group, Span data, MPI_Op op) {
  topo_reduce(group, data, op);
  topo_bcast(group, data);
}

const Algorithm<Span, MPI_Op> algorithms[] = {
    {"recursive_doubling", recursive_doubling},
    {"direct", direct},
    {"rabenseifner", rabenseifner_on_all},
    {"nreduce", nreduce},
    {"ring", ring},
    {"ring_rma", ring_rma},
    {"double_tree", double_tree},
    {"2d", grid},
    {"topo", topo},
};

void reduce_in_chunks(const Group& group, Span data, MPI_Op op) {
  const auto& algorithm = choose("COLL_ALLREDUCE", algorithms);
  const int chunks = chunk_count();
  for (int chunk = 0; chunk < chunks; ++chunk) algorithm(group, data.part(chunk, chunks), op);
}

void reduce_fused(const Group& group, const std::vector<Reduction>& batch, MPI_Datatype type,
                  MPI_Op op) {
  int total = 0;
  for (const Reduction& item : batch) total += item.count;
  Scratch fused(total, type);
  int first = 0;
  for (const Reduction& item : batch) {
    fused.slice(first, item.count).assign(Span(item.send, item.count, type));
    first += item.count;
  }
  reduce_in_chunks(group, fused, op);
  first = 0;
  for (const Reduction& item : batch) {
    Span(item.recv, item.count, type).assign(fused.slice(first, item.count));
    first += item.count;
  }
}

}  // namespace

void Communicator::allreduce(const void* send, void* recv, int count, MPI_Datatype type,
                             MPI_Op op) {
  allreduce({{send, recv, count}}, type, op);
}

void Communicator::allreduce(const std::vector<Reduction>& batch, MPI_Datatype type, MPI_Op op) {
  trace_ = {};
  const Group group(*this);
  if (fusion_enabled() && batch.size() > 1) return reduce_fused(group, batch, type, op);
  for (const Reduction& item : batch) {
    const Span result(item.recv, item.count, type);
    result.assign(Span(item.send, item.count, type));
    reduce_in_chunks(group, result, op);
  }
}

}  // namespace coll
