// Buffers in an NVIDIA GPU's memory.
#if defined(HALO_SEND_CUDA) || defined(HALO_RECV_CUDA)
#include <cuda_runtime_api.h>

#include "device.hpp"

#ifdef HALO_CUDA_AWARE
constexpr bool mpi_can_address = true;
#else
constexpr bool mpi_can_address = false;
#endif

static int read_rows(void*, const void* buffer, halo_region r, void* packed) {
  return cudaMemcpy2D(packed, r.width, static_cast<const char*>(buffer) + r.offset, r.stride,
                      r.width, r.rows, cudaMemcpyDeviceToHost);
}

static int write_rows(void*, void* buffer, halo_region r, const void* packed) {
  const int code = cudaMemcpy2D(static_cast<char*>(buffer) + r.offset, r.stride, packed, r.width,
                                r.width, r.rows, cudaMemcpyHostToDevice);
  return code ? code : cudaDeviceSynchronize();  // The copy may return before the data lands.
}

static void* allocate(void*, size_t bytes) {
  void* buffer = nullptr;
  CHECK(cudaMalloc(&buffer, bytes));
  return buffer;
}

static void release(void* buffer) { CHECK(cudaFree(buffer)); }

Device cuda_device() {
  return {"cuda", allocate, release, {nullptr, read_rows, write_rows}, mpi_can_address};
}
#endif
