// The serial back end.
#include <cstdlib>

#include "runtime.hpp"

namespace portable::detail {

static void run(int workers, Task task, const void* context) {
  for (int worker = 0; worker < workers; ++worker) task(context, worker);
}

const Runtime* serial_runtime() {
  static const Runtime runtime{1, std::malloc, std::free, run};
  return &runtime;
}

}  // namespace portable::detail
