// Blocks never overlap, and the pool that MEMORY_POOL names reuses memory as it promises.
#include <algorithm>
#include <cstdio>

#include "arena.hpp"

static bool blocks_keep_their_contents(arena::Pool& pool, std::size_t bytes) {
  char* blocks[3];
  for (int i = 0; i < 3; ++i) {
    blocks[i] = static_cast<char*>(pool.allocate(bytes));
    std::fill_n(blocks[i], bytes, i);
  }
  bool intact = true;
  for (int i : {0, 2, 1}) {
    intact = intact && std::all_of(blocks[i], blocks[i] + bytes, [&](char c) { return c == i; });
    pool.release(blocks[i], bytes);
  }
  return intact;
}

int main() {
  const std::string kind = arena::chosen_pool();
  const auto pool = arena::make_pool(kind);
  bool intact = true;
  // The last round fits in the first slab only if the earlier blocks were joined again.
  for (std::size_t bytes : {200'000, 200'000, 300'000}) {
    intact = blocks_keep_their_contents(*pool, bytes) && intact;
  }
  const int expected = kind == "none" ? 9 : kind == "simple" ? 6 : 1;
  std::printf("pool %s: %d device allocations, expected %d; blocks %s\n", kind.c_str(),
              pool->device_allocations(), expected, intact ? "intact" : "overwritten");
  return intact && pool->device_allocations() == expected ? 0 : 1;
}
