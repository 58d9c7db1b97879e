// Loops that are written once, and run on a GPU, on threads or serially.
//
// Any C++17 compiler can use this header. A file has the CUDA back end only if a CUDA compiler
// compiles it, which bin/launch_compiler arranges.
#pragma once

#include <type_traits>

#include "backend.hpp"

// Each kind of file gets its own namespace, so that one program can hold both.
#if defined(PORTABLE_ENABLE_CUDA) && defined(__CUDACC__)
#define PORTABLE_GPU_KERNELS 1
#define PORTABLE_FUNCTION __host__ __device__
#define PORTABLE_FILE_KIND with_gpu_kernels
#else
#define PORTABLE_GPU_KERNELS 0
#define PORTABLE_FUNCTION
#define PORTABLE_FILE_KIND host_only
#endif

#define PORTABLE_LAMBDA [=] PORTABLE_FUNCTION

namespace portable {

// Uninitialised elements that the host and one back end share. Loops capture data().
template <class T>
class Array {
  static_assert(std::is_trivial_v<T>, "elements are never constructed");

 public:
  Array(Backend backend, std::size_t size)
      : backend_(backend), data_(static_cast<T*>(detail::allocate(backend, size * sizeof(T)))) {}
  ~Array() { detail::release(backend_, data_); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  T* data() const { return data_; }

 private:
  Backend backend_;
  T* data_;
};

namespace detail {

template <class Body>
void for_each_worker(Backend backend, int count, const Body& body) {
  const Task task = [](const void* context, int worker) {
    (*static_cast<const Body*>(context))(worker);
  };
  run_on_host(backend, count, task, &body);
}

// A worker's share of a loop: a block on the host, and every count-th index on a GPU.
template <class Body>
struct Loop {
  PORTABLE_FUNCTION void operator()(int, long first, long last, long step) const {
    for (long i = first; i < last; i += step) body(i);
  }
  Body body;
};

template <class T, class Term>
struct PartialSum {
  PORTABLE_FUNCTION void operator()(int worker, long first, long last, long step) const {
    T sum{};
    for (long i = first; i < last; i += step) sum += term(i);
    sums[worker] = sum;
  }
  Term term;
  T* sums;
};

#if PORTABLE_GPU_KERNELS
template <class Share>
__global__ void kernel(int count, long size, Share share) {
  const int worker = blockIdx.x * blockDim.x + threadIdx.x;
  if (worker < count) share(worker, worker, size, count);
}
#endif

}  // namespace detail

inline namespace PORTABLE_FILE_KIND {

// The fastest back end that this file can use on this machine.
inline Backend best_backend() {
  if (PORTABLE_GPU_KERNELS && available(Backend::cuda)) return Backend::cuda;
  return available(Backend::openmp) ? Backend::openmp : Backend::serial;
}

// Calls share(worker, first, last, step) for each of `count` workers.
template <class Share>
void share_out(Backend backend, int count, long size, const Share& share) {
#if PORTABLE_GPU_KERNELS
  if (backend == Backend::cuda) {
    detail::kernel<<<(count + 255) / 256, 256>>>(count, size, share);
    return detail::finish_kernel();
  }
#endif
  detail::for_each_worker(backend, count, [&](int worker) {
    share(worker, size * worker / count, size * (worker + 1) / count, 1);
  });
}

// Calls body(i) for each i in [0, size), in any order, and returns when all are done.
template <class Body>
void parallel_for(Backend backend, long size, Body body) {
  share_out(backend, detail::workers(backend), size, detail::Loop<Body>{body});
}

// The sum of term(i) over [0, size).
template <class T, class Term>
T parallel_reduce(Backend backend, long size, Term term) {
  const int count = detail::workers(backend);
  const Array<T> sums(backend, count);
  share_out(backend, count, size, detail::PartialSum<T, Term>{term, sums.data()});
  T total{};
  for (int worker = 0; worker < count; ++worker) total += sums.data()[worker];
  return total;
}

}  // namespace PORTABLE_FILE_KIND
}  // namespace portable
