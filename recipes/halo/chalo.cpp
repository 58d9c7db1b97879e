// The C interface, as a thin layer over halo::Plan.
#include <new>

#include "halo.h"
#include "halo/plan.hpp"

struct halo_plan : halo::Plan {
  using Plan::Plan;
};

namespace {

// No exception may reach a C caller.
template <class Action>
halo_status status_of(Action action) {
  try {
    action();
    return HALO_SUCCESS;
  } catch (const halo::Error& error) {
    return error.status;
  } catch (const std::bad_alloc&) {
    return HALO_OUT_OF_MEMORY;
  }
}

}  // namespace

halo_status halo_create(MPI_Comm comm, const halo_memory* source, const halo_memory* target,
                        halo_plan** plan) {
  return status_of([&] { *plan = new halo_plan(comm, source, target); });
}

halo_status halo_add_send(halo_plan* plan, halo_region region, int rank, int tag) {
  return status_of([&] { plan->add_send(region, rank, tag); });
}

halo_status halo_add_receive(halo_plan* plan, halo_region region, int rank, int tag) {
  return status_of([&] { plan->add_receive(region, rank, tag); });
}

halo_status halo_exchange(halo_plan* plan, const void* source, void* target) {
  return status_of([&] { plan->exchange(source, target); });
}

void halo_destroy(halo_plan* plan) { delete plan; }

#ifdef HALO_OPENCL
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

namespace {

// OpenCL's calls to read and to write a rectangle take the same arguments.
template <class Enqueue, class Host>
int copy_rows(Enqueue enqueue, void* queue, const void* buffer, halo_region region, Host* packed) {
  const size_t origin[] = {region.offset % region.stride, region.offset / region.stride, 0};
  const size_t zero[] = {0, 0, 0}, extent[] = {region.width, region.rows, 1};
  return enqueue(static_cast<cl_command_queue>(queue),
                 static_cast<cl_mem>(const_cast<void*>(buffer)), CL_TRUE, origin, zero, extent,
                 region.stride, 0, region.width, 0, packed, 0, nullptr, nullptr);
}

}  // namespace

halo_memory halo_opencl_memory(cl_command_queue queue) {
  return {queue,
          [](void* context, const void* buffer, halo_region region, void* packed) {
            return copy_rows(clEnqueueReadBufferRect, context, buffer, region, packed);
          },
          [](void* context, void* buffer, halo_region region, const void* packed) {
            return copy_rows(clEnqueueWriteBufferRect, context, buffer, region, packed);
          }};
}
#endif
