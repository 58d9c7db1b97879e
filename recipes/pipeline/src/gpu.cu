// The GPU, through managed memory.
#include <stdexcept>

#include "gpu.hpp"

namespace arena {

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

static void* allocate(std::size_t bytes) {
  void* memory;
  check(cudaMallocManaged(&memory, bytes));
  return memory;
}

static void release(void* memory) { check(cudaFree(memory)); }

static __global__ void scale_kernel(float* data, int size, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) data[i] *= factor;
}

static void scale(float* data, int size, float factor) {
  scale_kernel<<<size / 256 + 1, 256>>>(data, size, factor);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

Device gpu_or_host() {
  cudaDeviceProp properties;
  const cudaError_t status = cudaGetDeviceProperties(&properties, 0);
  if (status != cudaSuccess) return host_device(cudaGetErrorString(status));
  return {true, properties.name, allocate, release, scale};
}

}  // namespace arena
