// Buffers in host memory.
#include <stdlib.h>
#include <string.h>

#include "device.hpp"

static int copy_rows(void* to, size_t to_stride, const void* from, size_t from_stride,
                     halo_region region) {
  for (size_t row = 0; row < region.rows; ++row) {
    memcpy(static_cast<char*>(to) + row * to_stride,
           static_cast<const char*>(from) + row * from_stride, region.width);
  }
  return 0;
}

static int read_rows(void*, const void* buffer, halo_region r, void* packed) {
  return copy_rows(packed, r.width, static_cast<const char*>(buffer) + r.offset, r.stride, r);
}

static int write_rows(void*, void* buffer, halo_region r, const void* packed) {
  return copy_rows(static_cast<char*>(buffer) + r.offset, r.stride, packed, r.width, r);
}

static void* allocate(void*, size_t bytes) { return malloc(bytes); }

Device cpu_device() { return {"cpu", allocate, free, {nullptr, read_rows, write_rows}, true}; }
