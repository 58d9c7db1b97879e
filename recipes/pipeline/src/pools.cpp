// The three allocators.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <set>
#include <stdexcept>

#include "arena.hpp"

namespace arena {
namespace {

class NoPool : public Pool {
 public:
  void* allocate(std::size_t bytes) override { return from_device(bytes); }
  void release(void* block, std::size_t) override { device().release(block); }
};

class SimplePool : public Pool {
 public:
  ~SimplePool() override {
    for (const auto& kept : free_) device().release(kept.second);
  }

  void* allocate(std::size_t bytes) override {
    const auto kept = free_.extract(bytes);
    return kept ? kept.mapped() : from_device(bytes);
  }

  void release(void* block, std::size_t bytes) override { free_.emplace(bytes, block); }

 private:
  std::multimap<std::size_t, void*> free_;
};

class SplitPool : public Pool {
 public:
  ~SplitPool() override {
    for (char* slab : slabs_) device().release(slab);
  }

  void* allocate(std::size_t bytes) override {
    bytes = aligned(bytes);
    auto fit = std::find_if(free_.begin(), free_.end(),
                            [&](const auto& range) { return range.second >= bytes; });
    if (fit == free_.end()) fit = add_slab(std::max(bytes, slab_bytes));
    const auto [start, size] = *fit;
    free_.erase(fit);
    if (size > bytes) free_.emplace(start + bytes, size - bytes);
    return start;
  }

  void release(void* block, std::size_t bytes) override {
    const auto range = free_.emplace(static_cast<char*>(block), aligned(bytes)).first;
    join_with_next(range);
    if (range != free_.begin()) join_with_next(std::prev(range));
  }

 private:
  using Ranges = std::map<char*, std::size_t>;
  static constexpr std::size_t slab_bytes = 1 << 20, alignment = 256;

  static std::size_t aligned(std::size_t bytes) {
    return (bytes + alignment - 1) / alignment * alignment;
  }

  Ranges::iterator add_slab(std::size_t bytes) {
    char* slab = static_cast<char*>(from_device(bytes));
    slabs_.insert(slab);
    return free_.emplace(slab, bytes).first;
  }

  // Two slabs may touch, but a block must not span them.
  void join_with_next(Ranges::iterator range) {
    const auto next = free_.find(range->first + range->second);
    if (next == free_.end() || slabs_.count(next->first)) return;
    range->second += next->second;
    free_.erase(next);
  }

  std::set<char*> slabs_;
  Ranges free_;
};

}  // namespace

void* Pool::from_device(std::size_t bytes) {
  ++device_allocations_;
  if (void* memory = device().allocate(bytes)) return memory;
  throw std::bad_alloc();
}

std::unique_ptr<Pool> make_pool(const std::string& kind) {
  if (kind == "none") return std::make_unique<NoPool>();
  if (kind == "simple") return std::make_unique<SimplePool>();
  if (kind == "split") return std::make_unique<SplitPool>();
  throw std::invalid_argument("unknown pool '" + kind + "'; choose none, simple or split");
}

std::string chosen_pool() {
  const char* kind = std::getenv("MEMORY_POOL");
  return kind ? kind : "split";
}

}  // namespace arena
