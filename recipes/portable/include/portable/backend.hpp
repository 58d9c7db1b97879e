// The back ends, and the part of each that is compiled into the library.
#pragma once

#include <cstddef>

namespace portable {

enum class Backend { serial, openmp, cuda };

const char* name(Backend backend);

// Whether the library was built with the back end, and this machine can run it.
bool available(Backend backend);

namespace detail {

// Memory that both the host and the back end can use. Throws std::bad_alloc.
void* allocate(Backend backend, std::size_t bytes);
void release(Backend backend, void* memory);

// How many pieces a loop is cut into.
int workers(Backend backend);

// Calls `task` once for each worker of a host back end.
using Task = void (*)(const void* context, int worker);
void run_on_host(Backend backend, int workers, Task task, const void* context);

// Waits for the kernel just launched, and throws if it failed.
void finish_kernel();

}  // namespace detail
}  // namespace portable
