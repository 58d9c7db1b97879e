// Communicators, their groups, and point-to-point messages.
#include "group.hpp"

#include <numeric>

namespace coll {

Communicator::Communicator(MPI_Comm parent) {
  MPI_Comm_dup(parent, &comm_);
  MPI_Comm_rank(comm_, &rank_);
  int ranks, lowest = rank_;
  MPI_Comm_size(comm_, &ranks);
  MPI_Comm node;
  MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);
  node_of_.resize(ranks);
  MPI_Allgather(&lowest, 1, MPI_INT, node_of_.data(), 1, MPI_INT, comm_);
}

Communicator::~Communicator() { MPI_Comm_free(&comm_); }

Group::Group(Communicator& all) : all_(&all), ranks_(all.size()), me_(all.rank()) {
  std::iota(ranks_.begin(), ranks_.end(), 0);
}

Group Group::with(std::vector<int> ranks) const {
  Group group = *this;
  const auto mine = std::find(ranks.begin(), ranks.end(), all_->rank());
  group.me_ = mine == ranks.end() ? -1 : static_cast<int>(mine - ranks.begin());
  group.ranks_ = std::move(ranks);
  return group;
}

Group Group::rooted_at(int member) const {
  std::vector<int> ranks = ranks_;
  std::rotate(ranks.begin(), ranks.begin() + member, ranks.end());
  return with(ranks);
}

Group Group::mirrored() const {
  std::vector<int> ranks = ranks_;
  std::reverse(ranks.begin() + 1, ranks.end());
  return with(ranks);
}

Group Group::where(const std::function<bool(int)>& keep) const {
  std::vector<int> ranks;
  for (int member = 0; member < size(); ++member) {
    if (keep(member)) ranks.push_back(ranks_[member]);
  }
  return with(ranks);
}

Group Group::node() const {
  return where([this](int member) { return on_my_node(member); });
}

Group Group::leaders() const {
  std::vector<int> members_seen(all_->size());
  return where([&](int member) { return members_seen[node_of(member)]++ == 0; });
}

MPI_Request Group::start_send(Span data, int to) const {
  MPI_Request request;
  MPI_Isend(data.data, data.count, data.type, ranks_[to], 0, comm(), &request);
  ++trace().messages;
  return request;
}

MPI_Request Group::start_receive(Span data, int from) const {
  MPI_Request request;
  MPI_Irecv(data.data, data.count, data.type, ranks_[from], 0, comm(), &request);
  ++trace().messages;
  return request;
}

void Group::send(Span data, int to) const { wait_for({start_send(data, to)}); }

void Group::receive(Span data, int from) const { wait_for({start_receive(data, from)}); }

void Group::exchange(Span out, int to, Span in, int from) const {
  wait_for({start_receive(in, from), start_send(out, to)});
}

void wait_for(std::vector<MPI_Request> requests) {
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace coll
