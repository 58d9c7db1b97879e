// The CUDA back end. It holds a kernel, so it is compiled as CUDA.
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "runtime.hpp"

namespace portable::detail {

static __global__ void nothing() {}

// There may be no GPU, or one that can't run the architectures that were compiled.
static bool gpu_runs_our_code() {
  nothing<<<1, 1>>>();
  return cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
}

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("portable: ") + cudaGetErrorString(status));
}

static void* allocate_managed(std::size_t bytes) {
  void* memory;
  return cudaMallocManaged(&memory, bytes) == cudaSuccess ? memory : nullptr;
}

// Called from destructors, so a failure is left for the next finish_kernel() to report.
static void release_managed(void* memory) { cudaFree(memory); }

void finish_kernel() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

const Runtime* cuda_runtime() {
  static const bool usable = gpu_runs_our_code();
  static const Runtime runtime{1 << 16, allocate_managed, release_managed, nullptr};
  return usable ? &runtime : nullptr;
}

}  // namespace portable::detail
