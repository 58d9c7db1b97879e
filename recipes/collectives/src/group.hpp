// An ordered subset of a communicator's ranks, and messages between its members.
#pragma once

#include <functional>
#include <vector>

#include "span.hpp"

namespace coll {

// Members are numbered from 0, which is the root of every rooted pattern.
// Making a group sends nothing, so algorithms reorder and split them freely.
class Group {
 public:
  explicit Group(Communicator& all);

  int me() const { return me_; }  // -1 on a rank that isn't a member.
  int size() const { return static_cast<int>(ranks_.size()); }
  int ahead(int steps) const { return ((me_ + steps) % size() + size()) % size(); }
  int rank_of(int member) const { return ranks_[member]; }
  bool on_my_node(int member) const { return node_of(member) == node_of(me_); }
  MPI_Comm comm() const { return all_->comm_; }
  Trace& trace() const { return all_->trace_; }

  Group rooted_at(int member) const;
  Group mirrored() const;  // The same root, and the others in reverse.
  Group where(const std::function<bool(int)>& keep) const;
  Group node() const;
  Group leaders() const;  // The first member on each node.

  MPI_Request start_send(Span data, int to) const;
  MPI_Request start_receive(Span data, int from) const;
  void send(Span data, int to) const;
  void receive(Span data, int from) const;
  void exchange(Span out, int to, Span in, int from) const;

 private:
  Group with(std::vector<int> ranks) const;
  int node_of(int member) const { return all_->node_of_[ranks_[member]]; }

  Communicator* all_;
  std::vector<int> ranks_;
  int me_;
};

void wait_for(std::vector<MPI_Request> requests);

}  // namespace coll
