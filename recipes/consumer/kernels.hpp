#pragma once

#include <portable/backend.hpp>

struct Sum {
  long value;
  portable::Backend backend;
};

// 0 + 1 + ... + (count - 1), on the fastest back end that this machine has.
Sum sum_of_indices(long count);
