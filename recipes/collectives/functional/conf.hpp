// The cases that each test program runs, and their data.
#pragma once

#include <string>
#include <vector>

#include "coll/coll.hpp"

using Bytes = std::vector<unsigned char>;

struct Case {
  Bytes input(int elements, int rank) const;  // Different on every rank; sums of it are exact.
  Bytes blank(int elements) const;            // Filled with a marker, to show stray writes.

  std::string name;
  int count;
  MPI_Datatype type;
  MPI_Op op;
};

std::vector<Case> cases();
std::vector<int> roots(int ranks);

// Blocks of the given sizes in reverse order, with gaps between them.
struct Layout {
  explicit Layout(std::vector<int> sizes);

  std::vector<int> counts, offsets;
  int extent = 0;
};

int number_from_environment(const char* variable, int otherwise);
