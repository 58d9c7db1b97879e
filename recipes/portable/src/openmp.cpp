// The OpenMP back end.
#include <omp.h>

#include <cstdlib>

#include "runtime.hpp"

namespace portable::detail {

static void run(int workers, Task task, const void* context) {
#pragma omp parallel for
  for (int worker = 0; worker < workers; ++worker) task(context, worker);
}

const Runtime* openmp_runtime() {
  static const Runtime runtime{omp_get_max_threads(), std::malloc, std::free, run};
  return &runtime;
}

}  // namespace portable::detail
