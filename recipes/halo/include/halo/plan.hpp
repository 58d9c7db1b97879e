// The exchange itself, as a header-only C++ class. halo.h describes each operation.
#pragma once

#include <climits>
#include <vector>

#include "../halo.h"

namespace halo {

struct Error {
  halo_status status;
};

class Plan {
 public:
  Plan(MPI_Comm comm, const halo_memory* source, const halo_memory* target)
      : source_(source ? *source : halo_memory{}), target_(target ? *target : halo_memory{}) {
    check(MPI_Comm_dup(comm, &comm_));
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }

  ~Plan() {
    for (Message& message : sends_) MPI_Type_free(&message.type);
    for (Message& message : receives_) MPI_Type_free(&message.type);
    MPI_Comm_free(&comm_);
  }

  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  void add_send(halo_region region, int rank, int tag) {
    sends_.push_back(describe(region, rank, tag, source_.read != nullptr));
  }

  void add_receive(halo_region region, int rank, int tag) {
    receives_.push_back(describe(region, rank, tag, target_.write != nullptr));
  }

  void exchange(const void* source, void* target) {
    // Copying comes first, so that a failed copy leaves no message in flight.
    for (Message& out : sends_) {
      if (source_.read && source_.read(source_.context, source, out.region, out.packed.data())) {
        throw Error{HALO_COPY_FAILED};
      }
    }
    for (Message& in : receives_) {
      check(MPI_Irecv(in.address(target), 1, in.type, in.rank, in.tag, comm_, &in.request));
    }
    for (Message& out : sends_) {
      check(MPI_Isend(out.address(source), 1, out.type, out.rank, out.tag, comm_, &out.request));
    }
    bool complete = true;
    for (Message& out : sends_) {
      complete &= MPI_Wait(&out.request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
    }
    for (Message& in : receives_) complete &= arrives_whole(in);
    if (!complete) throw Error{HALO_MPI_FAILED};
    for (Message& in : receives_) {
      if (target_.write && target_.write(target_.context, target, in.region, in.packed.data())) {
        throw Error{HALO_COPY_FAILED};
      }
    }
  }

 private:
  struct Message {
    void* address(const void* buffer) {
      if (!packed.empty()) return packed.data();
      return static_cast<char*>(const_cast<void*>(buffer)) + region.offset;
    }

    halo_region region;
    int rank, tag;
    std::vector<char> packed;  // Empty where MPI addresses the buffer itself.
    MPI_Datatype type;
    MPI_Request request;
  };

  static void check(int code) {
    if (code != MPI_SUCCESS) throw Error{HALO_MPI_FAILED};
  }

  static Message describe(halo_region region, int rank, int tag, bool staged) {
    const size_t width = region.width, rows = region.rows, stride = region.stride;
    if (width == 0 || rows == 0 || stride < width || rows > INT_MAX / width) {
      throw Error{HALO_BAD_REGION};
    }
    Message message{region, rank, tag, std::vector<char>(staged ? width * rows : 0), {}, {}};
    check(MPI_Type_create_hvector(static_cast<int>(rows), static_cast<int>(width),
                                  static_cast<MPI_Aint>(staged ? width : stride), MPI_BYTE,
                                  &message.type));
    check(MPI_Type_commit(&message.type));
    return message;
  }

  static bool arrives_whole(Message& in) {
    MPI_Status status;
    int count = 0;
    return MPI_Wait(&in.request, &status) == MPI_SUCCESS &&
           MPI_Get_count(&status, in.type, &count) == MPI_SUCCESS && count == 1;
  }

  halo_memory source_, target_;
  MPI_Comm comm_;
  std::vector<Message> sends_, receives_;
};

}  // namespace halo
