// Each test program compiles the library in, with the OpenCL part only if it has that runtime.
#if defined(HALO_SEND_OPENCL) || defined(HALO_RECV_OPENCL)
#define HALO_OPENCL
#endif
#include "../chalo.cpp"
