// Passes each call to the back end that it names.
#include <new>
#include <stdexcept>
#include <string>

#include "runtime.hpp"

namespace portable {
namespace {

const detail::Runtime* find(Backend backend) {
#ifdef PORTABLE_ENABLE_SERIAL
  if (backend == Backend::serial) return detail::serial_runtime();
#endif
#ifdef PORTABLE_ENABLE_OPENMP
  if (backend == Backend::openmp) return detail::openmp_runtime();
#endif
#ifdef PORTABLE_ENABLE_CUDA
  if (backend == Backend::cuda) return detail::cuda_runtime();
#endif
  return nullptr;
}

const detail::Runtime& runtime(Backend backend) {
  if (const detail::Runtime* found = find(backend)) return *found;
  throw std::runtime_error(std::string("portable: ") + name(backend) + " is not available");
}

}  // namespace

const char* name(Backend backend) {
  const char* const names[] = {"serial", "openmp", "cuda"};
  return names[static_cast<int>(backend)];
}

bool available(Backend backend) { return find(backend) != nullptr; }

void* detail::allocate(Backend backend, std::size_t bytes) {
  if (void* memory = runtime(backend).allocate(bytes ? bytes : 1)) return memory;
  throw std::bad_alloc();
}

void detail::release(Backend backend, void* memory) { runtime(backend).release(memory); }

int detail::workers(Backend backend) { return runtime(backend).workers; }

void detail::run_on_host(Backend backend, int workers, Task task, const void* context) {
  const auto run = runtime(backend).run;
  if (!run) throw std::logic_error("portable: compile GPU loops through launch_compiler");
  run(workers, task, context);
}

}  // namespace portable
