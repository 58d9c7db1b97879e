/* Find the MPI library's functions and constants. */
#define _GNU_SOURCE
#include "mpi_library.h"

#include <dlfcn.h>
#include <link.h>

struct mpi_library library;

static const struct mpi_library MPICH = {
    .handle_size = sizeof(int),
    .world = 0x44000000,
    .no_communicator = 0x04000000,
    .packed = 0x4c00010f,
    .any_source = -2,
    .no_process = -1,
};

static bool is_ours(void *address) {
  Dl_info theirs, ours;
  return dladdr(address, &theirs) && dladdr(&library, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void *symbol_of(const char *module, const char *name) {
  void *handle = dlopen(module, RTLD_LAZY | RTLD_NOLOAD);
  void *found = handle ? dlsym(handle, name) : NULL;
  if (handle) dlclose(handle);
  return found && !is_ours(found) ? found : NULL;
}

/* RTLD_NEXT misses a library that came in with a plug-in, as mpi4py's does. */
void *next(const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  for (struct link_map *each = _r_debug.r_map; each && !found; each = each->l_next)
    if (*each->l_name) found = symbol_of(each->l_name, name);
  dlerror();
  return found;
}

static word object_of(const char *module, const char *name) {
  void *copy = dlsym(RTLD_DEFAULT, name); /* A program may have moved it. */
  return (word)(copy ? copy : symbol_of(module, name));
}

void identify_library(void) {
  Dl_info about;
  void *function = next("PMPI_Comm_size");
  if (!function || !dladdr(function, &about)) return;
  const char *module = about.dli_fname;
  if (symbol_of(module, "ompi_mpi_comm_world")) {
    library = (struct mpi_library){
        .handle_size = sizeof(void *),
        .world = object_of(module, "ompi_mpi_comm_world"),
        .no_communicator = object_of(module, "ompi_mpi_comm_null"),
        .packed = object_of(module, "ompi_mpi_packed"),
        .no_request = object_of(module, "ompi_request_null"),
        .empty_request = object_of(module, "ompi_request_empty"),
        .any_source = -1,
        .no_process = -2,
    };
  } else if (symbol_of(module, "MPIR_Dup_fn")) {
    library = MPICH;
  }
  dlerror();
}

/* A function ignores the arguments that it doesn't take. */
int invoke(void *function, const word a[MOST_ARGUMENTS]) {
  int (*typed)(word, word, word, word, word, word, word, word, word, word, word, word) = function;
  if (!function) return MPI_ERROR;
  return typed(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

word handle_at(word array, int index) {
  return library.handle_size == sizeof(int) ? ((unsigned *)array)[index] : ((word *)array)[index];
}

word as_handle(word argument) {
  return library.handle_size == sizeof(int) ? (unsigned)argument : argument;
}

bool is_finished(word request) {
  /* The top two bits of MPICH's handles say how they were allocated: 0 is not, and 1 built in. */
  if (!library.no_request) return request >> 30 < 2;
  return request == library.no_request || request == library.empty_request;
}
