// The only file with loops, so the only one that a CUDA build sends to nvcc.
#include "kernels.hpp"

#include <portable/portable.hpp>

Sum sum_of_indices(long count) {
  const portable::Backend backend = portable::best_backend();
  const portable::Array<long> numbers(backend, count);
  long* data = numbers.data();
  portable::parallel_for(backend, count, PORTABLE_LAMBDA(long i) { data[i] = i; });
  const auto element = PORTABLE_LAMBDA(long i) { return data[i]; };
  return {portable::parallel_reduce<long>(backend, count, element), backend};
}
