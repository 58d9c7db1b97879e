// Collective operations on top of MPI, with algorithms chosen by the environment.
#pragma once

// MPI's deprecated C++ bindings don't compile without warnings, and need another library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <vector>

namespace coll {

// What the last operation did on this rank.
struct Trace {
  const char* algorithm = "";
  int passes = 0;    // Runs of the algorithm: chunking adds some, and fusion saves some.
  int messages = 0;  // Transfers started by the library itself; "direct" leaves them to MPI.
};

// One of the reductions in a batch.
struct Reduction {
  const void* send;
  void* recv;
  int count;
};

class Group;

// The arguments mean what they do in MPI. Types must be contiguous, operators commutative,
// and MPI_IN_PLACE isn't supported. A bad COLL_* variable throws std::invalid_argument.
class Communicator {
 public:
  explicit Communicator(MPI_Comm parent);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  void allgatherv(const void* send, void* recv, const int* counts, const int* offsets,
                  MPI_Datatype type);
  void allreduce(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op);
  void allreduce(const std::vector<Reduction>& batch, MPI_Datatype type, MPI_Op op);
  void alltoall(const void* send, void* recv, int count, MPI_Datatype type);
  void alltoallv(const void* send, const int* send_counts, const int* send_offsets, void* recv,
                 const int* recv_counts, const int* recv_offsets, MPI_Datatype type);
  void bcast(void* data, int count, MPI_Datatype type, int root);
  void reduce(const void* send, void* recv, int count, MPI_Datatype type, MPI_Op op, int root);
  void reduce_scatter(const void* send, void* recv, int count_each, MPI_Datatype type, MPI_Op op);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(node_of_.size()); }
  const Trace& trace() const { return trace_; }

 private:
  friend class Group;

  MPI_Comm comm_;
  int rank_;
  std::vector<int> node_of_;  // For each rank, the lowest rank on its node.
  Trace trace_;
};

}  // namespace coll
