// Buffers in an OpenCL device's memory.
#if defined(HALO_SEND_OPENCL) || defined(HALO_RECV_OPENCL)
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include "device.hpp"

// A GPU of any platform; failing that, any device.
static cl_device_id best_device() {
  const cl_uint most = 16;
  cl_platform_id platforms[most];
  cl_uint count = 0;
  CHECK(clGetPlatformIDs(most, platforms, &count));
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  for (cl_device_type type : types) {
    for (cl_uint i = 0; i < count && i < most; ++i) {
      cl_device_id device;
      if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  check(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
  return nullptr;
}

static cl_command_queue open_queue() {
  const cl_device_id device = best_device();
  cl_int code;
  const cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
  check(code, "clCreateContext");
  const cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
  check(code, "clCreateCommandQueue");
  return queue;
}

static void* allocate(void* queue, size_t bytes) {
  cl_context context;
  CHECK(clGetCommandQueueInfo(static_cast<cl_command_queue>(queue), CL_QUEUE_CONTEXT,
                              sizeof context, &context, nullptr));
  cl_int code;
  const cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &code);
  check(code, "clCreateBuffer");
  return buffer;
}

static void release(void* buffer) { CHECK(clReleaseMemObject(static_cast<cl_mem>(buffer))); }

Device opencl_device() {
  static const cl_command_queue queue = open_queue();
  return {"opencl", allocate, release, halo_opencl_memory(queue), false};
}
#endif
