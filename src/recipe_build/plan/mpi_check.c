/* With no argument, each rank tells where it is. With `cuda` or `hip`, two ranks exchange memory of
 * that kind of GPU. The driver is opened by its name, so no GPU toolchain is needed. */
#include <mpi.h>
#include <stdio.h>

#ifdef RECIPE_GPU_CHECK
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Libraries take another way for a long message. */
enum { SHORT = 8, LONG = 4 << 20, CANNOT_TRY = 77 };

static void* driver;
static int (*allocate)(void**, size_t);
static int (*to_device)(void*, const void*, size_t);
static int (*to_host)(void*, const void*, size_t);

static void give_up(const char* why, int code) {
  puts(why);
  fflush(stdout);
  exit(code);
}

static void find(void* function, const char* name) {
  void* found = driver ? dlsym(driver, name) : NULL;
  if (!found) give_up("the GPU's driver can't be loaded", CANNOT_TRY);
  memcpy(function, &found, sizeof found);
}

static void open_cuda(void) {
  int (*start)(unsigned), (*retain)(void**, int), (*use)(void*);
  void* context;
  driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  find(&start, "cuInit");
  find(&retain, "cuDevicePrimaryCtxRetain");
  find(&use, "cuCtxSetCurrent");
  find(&allocate, "cuMemAlloc_v2");
  find(&to_device, "cuMemcpyHtoD_v2");
  find(&to_host, "cuMemcpyDtoH_v2");
  if (start(0) || retain(&context, 0) || use(context)) give_up("the GPU can't be used", CANNOT_TRY);
}

static void open_hip(void) {
  const char* names[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                         "libamdhip64.so.5", "/opt/rocm/lib/libamdhip64.so", NULL};
  const char** name;
  for (name = names; *name && !driver; name++) driver = dlopen(*name, RTLD_NOW | RTLD_GLOBAL);
  find(&allocate, "hipMalloc");
  find(&to_device, "hipMemcpyHtoD");
  find(&to_host, "hipMemcpyDtoH");
}

static void exchange(int rank, int bytes) {
  static char host[LONG];
  void *sent, *received;
  int index;
  for (index = 0; index < bytes; index++) host[index] = (char)(index % 101 + rank);
  if (allocate(&sent, bytes) || allocate(&received, bytes) || to_device(sent, host, bytes) ||
      to_device(received, host, bytes) || to_host(host, received, bytes))
    give_up("the GPU gives no memory", CANNOT_TRY);
  MPI_Sendrecv(sent, bytes, MPI_BYTE, 1 - rank, 0, received, bytes, MPI_BYTE, 1 - rank, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (to_host(host, received, bytes)) give_up("the GPU's memory can't be read", 1);
  for (index = 0; index < bytes; index++)
    if (host[index] != (char)(index % 101 + 1 - rank)) give_up("the wrong data arrived", 1);
}

static int check_gpu(const char* kind) {
  struct rlimit no_core = {0, 0};
  int rank;
  setrlimit(RLIMIT_CORE, &no_core); /* A library that isn't aware of GPUs crashes. */
  if (strcmp(kind, "hip")) open_cuda(); else open_hip();
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  exchange(rank, SHORT);
  exchange(rank, LONG);
  return MPI_Finalize();
}
#endif

int main(int argc, char** argv) {
  int rank, size, on_node;
  MPI_Comm node;
#ifdef RECIPE_GPU_CHECK
  if (argc > 1) return check_gpu(argv[1]);
#endif
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &on_node);
  printf("recipe-mpi-check %d %d %d\n", rank, size, on_node);
  MPI_Comm_free(&node);
  return MPI_Finalize();
}
