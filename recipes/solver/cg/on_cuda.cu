#include <cstdio>
#include <cstdlib>

#include "device.hpp"

namespace {

constexpr int THREADS = 256, DOT_BLOCKS = 512;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

unsigned blocks_for(std::size_t count) { return (count + THREADS - 1) / THREADS; }

__device__ long thread_index() { return long(blockIdx.x) * THREADS + threadIdx.x; }

__global__ void dot_kernel(long count, const double* x, const double* y, double* block_sums) {
  __shared__ double sums[THREADS];
  double sum = 0;
  for (long i = thread_index(); i < count; i += DOT_BLOCKS * THREADS) sum += x[i] * y[i];
  sums[threadIdx.x] = sum;
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) block_sums[blockIdx.x] = sums[0];
}

__global__ void combine_kernel(long count, double a, const double* x, double b, double* y) {
  const long i = thread_index();
  if (i < count) y[i] = a * x[i] + b * y[i];
}

__global__ void laplacian_kernel(long count, long columns, const double* x, double* y) {
  const long i = thread_index(), column = i % columns;
  if (i >= count) return;
  const double sides = (column > 0 ? x[i - 1] : 0) + (column < columns - 1 ? x[i + 1] : 0);
  y[i] = 4 * x[i] - x[i - columns] - x[i + columns] - sides;
}

}  // namespace

namespace device {

double* allocate_zeros(std::size_t count) {
  double* array;
  check(cudaMalloc(&array, count * sizeof(double)));
  check(cudaMemset(array, 0, count * sizeof(double)));
  return array;
}

void release(double* array) { check(cudaFree(array)); }

void upload(double* to, const double* from, std::size_t count) {
  check(cudaMemcpy(to, from, count * sizeof(double), cudaMemcpyHostToDevice));
}

void download(double* to, const double* from, std::size_t count) {
  check(cudaMemcpy(to, from, count * sizeof(double), cudaMemcpyDeviceToHost));
}

double dot(std::size_t count, const double* x, const double* y) {
  static double* const on_device = allocate_zeros(DOT_BLOCKS);
  double block_sums[DOT_BLOCKS], sum = 0;
  dot_kernel<<<DOT_BLOCKS, THREADS>>>(count, x, y, on_device);
  check(cudaGetLastError());
  download(block_sums, on_device, DOT_BLOCKS);
  for (double each : block_sums) sum += each;
  return sum;
}

void combine(std::size_t count, double a, const double* x, double b, double* y) {
  combine_kernel<<<blocks_for(count), THREADS>>>(count, a, x, b, y);
  check(cudaGetLastError());
}

void laplacian(long rows, long columns, const double* x, double* y) {
  laplacian_kernel<<<blocks_for(rows * columns), THREADS>>>(rows * columns, columns, x, y);
  check(cudaGetLastError());
}

}  // namespace device
