// A kernel computes y = a x + y, and the host checks every element.
#include <cstdio>
#include <cstdlib>

// Without a GPU every call fails quietly, so an unchecked program would pass.
#define CHECK(call) check(call, #call)

static void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
  std::exit(1);
}

__global__ void axpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() {
  const int n = 1000, block = 256;
  float x[n], y[n], *gpu_x, *gpu_y;
  for (int i = 0; i < n; ++i) {
    x[i] = i;
    y[i] = 1;
  }
  CHECK(cudaMalloc(&gpu_x, sizeof x));
  CHECK(cudaMalloc(&gpu_y, sizeof y));
  CHECK(cudaMemcpy(gpu_x, x, sizeof x, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(gpu_y, y, sizeof y, cudaMemcpyHostToDevice));
  axpy<<<(n + block - 1) / block, block>>>(n, 2, gpu_x, gpu_y);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(y, gpu_y, sizeof y, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(gpu_x));
  CHECK(cudaFree(gpu_y));

  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += y[i] != 2 * i + 1;
  std::printf("%d of %d elements are wrong\n", wrong, n);
  return wrong == 0 ? 0 : 1;
}
