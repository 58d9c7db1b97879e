/* Stands in for libcuda.so.1. Its memory can be read by the host, and so by any MPI library, only
 * if UCX_FAKE_CUDA is set. Otherwise each address is a trap, with the data half a block further. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HALF = 8 << 20 };

static char *data_of(void *device) { return (char *)device + (getenv("UCX_FAKE_CUDA") ? 0 : HALF); }

int cuInit(unsigned flags) { return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return !getenv("CUDA_VISIBLE_DEVICES"); }
int cuCtxSetCurrent(void *context) { return 0; }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { return !memcpy(data_of(to), from, size); }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return !memcpy(to, data_of(from), size); }

int cuMemAlloc_v2(void **device, size_t size) {
  *device = mmap(NULL, 2 * HALF, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mprotect(data_of(*device), HALF, PROT_READ | PROT_WRITE);
}
