/** @file
 * The whole interface.
 *
 * @mainpage arena
 * Memory pools for a GPU, which fall back to the host when there is none. See arena::Pool.
 */
#pragma once

#include <cstddef>
#include <memory>
#include <string>

/** Memory pools and a kernel. */
namespace arena {

/** Where memory comes from, and kernels run. */
struct Device {
  bool is_gpu;                                        ///< False for the fallback.
  std::string description;                            ///< For the fallback, also the reason.
  void* (*allocate)(std::size_t bytes);               ///< The host can use the memory too.
  void (*release)(void* memory);                      ///< Frees what `allocate` gave.
  void (*scale)(float* data, int size, float factor); ///< Multiplies each element.
};

/** The GPU if there is one and `NVIDIA_VISIBLE_DEVICES` isn't empty; otherwise the host. */
const Device& device();

/** Hands out the device's memory. Release every block before the pool is destroyed. */
class Pool {
 public:
  virtual ~Pool() = default;
  /** A block of at least @p bytes, which must not be 0. */
  virtual void* allocate(std::size_t bytes) = 0;
  /** Takes back a block, with the size that it was asked for. */
  virtual void release(void* block, std::size_t bytes) = 0;
  /** How often the pool has had to ask the device for memory. */
  int device_allocations() const { return device_allocations_; }

 protected:
  /** Asks the device for memory, and counts the request. */
  void* from_device(std::size_t bytes);

 private:
  int device_allocations_ = 0;
};

/** Makes a pool; an unknown @p kind throws std::invalid_argument.
 * - `none` asks the device every time.
 * - `simple` keeps released blocks for requests of the same size.
 * - `split` cuts blocks from large slabs, and joins free neighbours.
 */
std::unique_ptr<Pool> make_pool(const std::string& kind);

/** The kind that `MEMORY_POOL` names; `split` if it isn't set. */
std::string chosen_pool();

}  // namespace arena
