// The cases are few: with more ranks than cores, some MPI libraries take milliseconds a message.
#include "conf.hpp"

#include <cstdlib>
#include <cstring>
#include <numeric>

namespace {

template <class T>
Bytes pattern(int elements, int rank) {
  Bytes bytes(elements * sizeof(T));
  for (int i = 0; i < elements; ++i) {
    const T value = static_cast<T>((i * 31 + (rank + 1) * (i % 7 + 1) * 97) % 1009 - 500);
    std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
  }
  return bytes;
}

}  // namespace

Bytes Case::input(int elements, int rank) const {
  if (type == MPI_DOUBLE) return pattern<double>(elements, rank);
  if (type == MPI_FLOAT) return pattern<float>(elements, rank);
  if (type == MPI_SHORT) return pattern<short>(elements, rank);
  return pattern<int>(elements, rank);
}

Bytes Case::blank(int elements) const {
  int width;
  MPI_Type_size(type, &width);
  return Bytes((elements + 1) * width, 0xAB);
}

std::vector<Case> cases() {
  return {
      {"nothing", 0, MPI_INT, MPI_SUM},
      {"1 int", 1, MPI_INT, MPI_SUM},
      {"13 shorts", 13, MPI_SHORT, MPI_SUM},
      {"20011 doubles", 20011, MPI_DOUBLE, MPI_SUM},  // Too large for MPI to send eagerly.
#ifdef TEST_REDUCE
      {"maximum of 64 floats", 64, MPI_FLOAT, MPI_MAX},
      {"exclusive or of 7 ints", 7, MPI_INT, MPI_BXOR},
#endif
  };
}

std::vector<int> roots(int ranks) {
#ifdef TEST_BCAST
  std::vector<int> all(ranks);
  std::iota(all.begin(), all.end(), 0);
  return all;
#else
  return {0, ranks - 1};
#endif
}

Layout::Layout(std::vector<int> sizes) : counts(std::move(sizes)), offsets(counts.size()) {
  for (auto block = counts.size(); block-- > 0;) {
    offsets[block] = extent;
    extent += counts[block] + 2;
  }
}

int number_from_environment(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::atoi(text) : otherwise;
}
