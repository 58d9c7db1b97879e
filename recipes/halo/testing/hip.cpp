// Buffers in the memory of a GPU that HIP drives.
#if defined(HALO_SEND_HIP) || defined(HALO_RECV_HIP)
#include <hip/hip_runtime_api.h>

#include "device.hpp"

static int read_rows(void*, const void* buffer, halo_region r, void* packed) {
  return hipMemcpy2D(packed, r.width, static_cast<const char*>(buffer) + r.offset, r.stride,
                     r.width, r.rows, hipMemcpyDeviceToHost);
}

static int write_rows(void*, void* buffer, halo_region r, const void* packed) {
  return hipMemcpy2D(static_cast<char*>(buffer) + r.offset, r.stride, packed, r.width, r.width,
                     r.rows, hipMemcpyHostToDevice);
}

static void* allocate(void*, size_t bytes) {
  void* buffer = nullptr;
  CHECK(hipMalloc(&buffer, bytes));
  return buffer;
}

static void release(void* buffer) { CHECK(hipFree(buffer)); }

Device hip_device() { return {"hip", allocate, release, {nullptr, read_rows, write_rows}, false}; }
#endif
