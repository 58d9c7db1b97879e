/* Preloaded into ranks that may share their cores, this makes an idle one give way.
 *
 * MPICH over UCX polls without a pause, whatever its settings. A rank that waits then uses up its
 * time slice, while the one that it waits for has no core.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <sched.h>

typedef unsigned (*progress_function)(void *worker);

/* RTLD_NEXT would miss a library that came in with a plug-in, as mpi4py's does. */
static progress_function find_in_ucx(void) {
  void *found = NULL;
  for (struct link_map *each = _r_debug.r_map; each && !found; each = each->l_next) {
    void *library = *each->l_name ? dlopen(each->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) continue;
    if (dlsym(library, "ucp_worker_create")) found = dlsym(library, "ucp_worker_progress");
    if (!found) dlclose(library);
  }
  dlerror();
  return (progress_function)found;
}

unsigned ucp_worker_progress(void *worker) {
  static progress_function real;
  if (!real) real = find_in_ucx();
  unsigned events = real(worker);
  if (!events) sched_yield();
  return events;
}
