// A device's memory, as the tests see it.
// Each runtime has a source file to itself, because CUDA's and HIP's headers clash.
#pragma once

#include "halo.h"

struct Device {
  const char* name;
  void* (*allocate)(void* context, size_t bytes);
  void (*release)(void* buffer);
  halo_memory memory;
  bool mpi_can_address;
};

Device cpu_device();
Device cuda_device();
Device hip_device();
Device opencl_device();

// Stops every rank unless `code` is 0, which is success in each of the runtimes.
#define CHECK(call) check(call, #call)
void check(int code, const char* call);
