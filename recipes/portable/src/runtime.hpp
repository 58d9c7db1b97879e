// What each back end supplies.
#pragma once

#include "portable/backend.hpp"

namespace portable::detail {

struct Runtime {
  int workers;
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* memory);
  void (*run)(int workers, Task task, const void* context);  // Null unless it runs on the host.
};

// Null if this machine can't run the back end.
const Runtime* serial_runtime();
const Runtime* openmp_runtime();
const Runtime* cuda_runtime();

}  // namespace portable::detail
