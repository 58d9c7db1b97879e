// Typed views of memory, and ways to cut them up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "coll/coll.hpp"

namespace coll {

struct Span {
  Span(const void* start, int length, MPI_Datatype element)
      : data(static_cast<char*>(const_cast<void*>(start))), count(length), type(element) {
    MPI_Type_size(type, &width);
  }

  std::size_t bytes() const { return static_cast<std::size_t>(count) * width; }

  Span slice(int first, int length) const {
    return {data + static_cast<std::ptrdiff_t>(first) * width, length, type};
  }

  // One of `parts` nearly equal pieces. Some are empty if there are too few elements.
  Span part(int index, int parts) const {
    const int share = count / parts, extra = count % parts;
    return slice(index * share + std::min(index, extra), share + (index < extra));
  }

  void assign(Span from) const { std::copy_n(from.data, bytes(), data); }

  void combine(Span from, MPI_Op op) const {
    if (count > 0) MPI_Reduce_local(from.data, data, count, type, op);
  }

  char* data;
  int count;
  MPI_Datatype type;
  int width;
};

// Temporary memory, used as a Span.
class Scratch : public Span {
 public:
  Scratch(int length, MPI_Datatype element) : Span(nullptr, length, element), storage_(bytes()) {
    data = storage_.data();
  }
  Scratch(const Scratch&) = delete;

 private:
  std::vector<char> storage_;
};

// A buffer that holds one block for each rank.
struct Blocks {
  Blocks(const void* start, const int* lengths, const int* firsts, int ranks, MPI_Datatype type)
      : base(start, 0, type), counts(lengths, lengths + ranks), offsets(firsts, firsts + ranks) {}

  Span operator[](int rank) const { return base.slice(offsets[rank], counts[rank]); }

  // The same piece of every block.
  Blocks part(int index, int parts) const {
    Blocks pieces = *this;
    for (std::size_t rank = 0; rank < counts.size(); ++rank) {
      const Span piece = (*this)[static_cast<int>(rank)].part(index, parts);
      pieces.counts[rank] = piece.count;
      pieces.offsets[rank] = static_cast<int>((piece.data - base.data) / base.width);
    }
    return pieces;
  }

  Span base;
  std::vector<int> counts, offsets;
};

}  // namespace coll
