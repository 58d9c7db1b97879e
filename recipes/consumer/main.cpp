#include <cstdio>

#include "kernels.hpp"

int main() {
  const Sum sum = sum_of_indices(100);
  std::printf("backend = %s\nsum = %ld\n", portable::name(sum.backend), sum.value);
}
