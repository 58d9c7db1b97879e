// The communication patterns that the algorithms are made of. Reductions work in place.
#pragma once

#include "group.hpp"

namespace coll {

// A binary tree. Both do nothing on a rank outside the group.
void tree_bcast(const Group& group, Span data);
void tree_reduce(const Group& group, Span data, MPI_Op op);

// Half of the data takes each of two trees, in which the leaves of one are inside the other.
void double_tree_bcast(const Group& group, Span data);
void double_tree_reduce(const Group& group, Span data, MPI_Op op);

// One tree between nodes and one within each, so the data reaches each node once.
void topo_bcast(const Group& group, Span data);
void topo_reduce(const Group& group, Span data, MPI_Op op);

// One step round a ring: `out` goes to the next member, and `in` comes from the one before.
using Shift = std::function<void(Span out, Span in)>;
Shift shift_by_messages(const Group& group);

// Member i ends with, or starts from, part i of the data.
void ring_reduce_scatter(const Group& group, Span data, MPI_Op op, const Shift& shift);
void ring_allgather(const Group& group, Span data, const Shift& shift);

// Who needs the result of a reduction.
enum class Result { on_root, on_all };
void rabenseifner(const Group& group, Span data, MPI_Op op, Result result);
void recursive_doubling(const Group& group, Span data, MPI_Op op);

// Send out(i) to, and receive in(i) from, each other member i.
using BlockOf = std::function<Span(int member)>;
void exchange_in_turn(const Group& group, const BlockOf& out, const BlockOf& in);
void exchange_at_once(const Group& group, const BlockOf& out, const BlockOf& in);

}  // namespace coll
