// Trees, rings, hypercubes and all-pairs exchanges.
#include "patterns.hpp"

namespace coll {
namespace {

void receive_and_combine(const Group& group, Span data, int from, MPI_Op op) {
  Scratch incoming(data.count, data.type);
  group.receive(incoming, from);
  data.combine(incoming, op);
}

void exchange_and_combine(const Group& group, Span out, Span in, int peer, MPI_Op op) {
  Scratch incoming(in.count, in.type);
  group.exchange(out, peer, incoming, peer);
  in.combine(incoming, op);
}

// Runs `body` on a power of two of the members. Each of the rest hands its data to one of those.
void on_hypercube(const Group& group, Span data, MPI_Op op, Result result,
                  const std::function<void(int corners)>& body) {
  int corners = 1;
  while (2 * corners <= group.size()) corners *= 2;
  if (group.me() >= corners) {
    group.send(data, group.me() - corners);
    if (result == Result::on_all) group.receive(data, group.me() - corners);
    return;
  }
  const int guest = group.me() + corners;
  if (guest < group.size()) receive_and_combine(group, data, guest, op);
  body(corners);
  if (guest < group.size() && result == Result::on_all) group.send(data, guest);
}

// Reduces ever smaller halves on the way down, and gathers them on the way back.
void halve_and_gather(const Group& group, Span data, MPI_Op op, Result result, int distance) {
  if (distance == 0) return;
  const int peer = group.me() ^ distance;
  const bool upper = peer < group.me();
  const Span mine = data.part(upper, 2), theirs = data.part(!upper, 2);
  exchange_and_combine(group, theirs, mine, peer, op);
  halve_and_gather(group, mine, op, result, distance / 2);
  if (result == Result::on_all) {
    group.exchange(mine, peer, theirs, peer);
  } else if (group.me() % distance == 0) {
    upper ? group.send(mine, peer) : group.receive(theirs, peer);
  }
}

}  // namespace

void tree_bcast(const Group& group, Span data) {
  if (group.me() < 0) return;
  if (group.me() > 0) group.receive(data, (group.me() - 1) / 2);
  for (int child : {2 * group.me() + 1, 2 * group.me() + 2}) {
    if (child < group.size()) group.send(data, child);
  }
}

void tree_reduce(const Group& group, Span data, MPI_Op op) {
  if (group.me() < 0) return;
  for (int child : {2 * group.me() + 1, 2 * group.me() + 2}) {
    if (child < group.size()) receive_and_combine(group, data, child, op);
  }
  if (group.me() > 0) group.send(data, (group.me() - 1) / 2);
}

void double_tree_bcast(const Group& group, Span data) {
  tree_bcast(group, data.part(0, 2));
  tree_bcast(group.mirrored(), data.part(1, 2));
}

void double_tree_reduce(const Group& group, Span data, MPI_Op op) {
  tree_reduce(group, data.part(0, 2), op);
  tree_reduce(group.mirrored(), data.part(1, 2), op);
}

void topo_bcast(const Group& group, Span data) {
  tree_bcast(group.leaders(), data);
  tree_bcast(group.node(), data);
}

void topo_reduce(const Group& group, Span data, MPI_Op op) {
  tree_reduce(group.node(), data, op);
  tree_reduce(group.leaders(), data, op);
}

Shift shift_by_messages(const Group& group) {
  return [group](Span out, Span in) { group.exchange(out, group.ahead(1), in, group.ahead(-1)); };
}

void ring_reduce_scatter(const Group& group, Span data, MPI_Op op, const Shift& shift) {
  for (int step = 1; step < group.size(); ++step) {
    const Span next = data.part(group.ahead(-step - 1), group.size());
    Scratch incoming(next.count, next.type);
    shift(data.part(group.ahead(-step), group.size()), incoming);
    next.combine(incoming, op);
  }
}

void ring_allgather(const Group& group, Span data, const Shift& shift) {
  for (int step = 1; step < group.size(); ++step) {
    shift(data.part(group.ahead(1 - step), group.size()),
          data.part(group.ahead(-step), group.size()));
  }
}

void rabenseifner(const Group& group, Span data, MPI_Op op, Result result) {
  on_hypercube(group, data, op, result,
               [&](int corners) { halve_and_gather(group, data, op, result, corners / 2); });
}

void recursive_doubling(const Group& group, Span data, MPI_Op op) {
  on_hypercube(group, data, op, Result::on_all, [&](int corners) {
    for (int distance = 1; distance < corners; distance *= 2) {
      exchange_and_combine(group, data, data, group.me() ^ distance, op);
    }
  });
}

void exchange_in_turn(const Group& group, const BlockOf& out, const BlockOf& in) {
  for (int step = 1; step < group.size(); ++step) {
    const int to = group.ahead(step), from = group.ahead(-step);
    group.exchange(out(to), to, in(from), from);
  }
}

void exchange_at_once(const Group& group, const BlockOf& out, const BlockOf& in) {
  std::vector<MPI_Request> requests;
  for (int step = 1; step < group.size(); ++step) {
    const int to = group.ahead(step), from = group.ahead(-step);
    requests.push_back(group.start_receive(in(from), from));
    requests.push_back(group.start_send(out(to), to));
  }
  wait_for(requests);
}

}  // namespace coll
