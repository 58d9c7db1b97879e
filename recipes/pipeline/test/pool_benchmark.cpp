// Times each pool, as CSV. It fails on the count of device allocations, never on a time.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "arena.hpp"

static const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

int main() {
  const int rounds = 2000, sizes = 16;
  const char* place = arena::device().is_gpu ? "gpu" : "host";
  bool reused = true;
  std::puts("branch,commit,device,pool,nanoseconds,device_allocations");
  for (const std::string kind : {"none", "simple", "split"}) {
    const auto pool = arena::make_pool(kind);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < rounds; ++i) {
      const std::size_t bytes = 4096 * (i % sizes + 1);
      pool->release(pool->allocate(bytes), bytes);
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    std::printf("%s,%s,%s,%s,%.0f,%d\n", variable("RESULT_BRANCH"), variable("RESULT_COMMIT"),
                place, kind.c_str(), time.count() / rounds, pool->device_allocations());
    reused = reused && (kind == "none" || pool->device_allocations() <= sizes);
  }
  return reused ? 0 : 1;
}
