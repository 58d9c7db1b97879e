/* A hook for each call of MPI that passes messages or waits. Fortran's bindings call these too. */
#define _GNU_SOURCE
#include "mpi_calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEW_REQUESTS = 64 };

/* The frame of the hook that this thread is in. Not a flag, as an error handler may throw. */
static __thread char *outermost __attribute__((tls_model("initial-exec")));

static void find_real(struct call *call) {
  char profiling_name[64];
  Dl_info plain, profiling;
  void *real = next(call->symbol);
  snprintf(profiling_name, sizeof profiling_name, "P%s", call->symbol);
  call->is_layered = *call->symbol == 'M' && dladdr(real, &plain) &&
                     dladdr(next(profiling_name), &profiling) &&
                     plain.dli_fbase != profiling.dli_fbase;
  call->real = real;
}

static struct requests requests_of(const struct call *call, const word *arguments, word *few) {
  bool has_some = call->kind == WAITS_FOR_ALL || call->kind == WAITS_FOR_ANY ||
                  call->kind == TESTS || call->kind == FREES_REQUEST;
  int count = !has_some || !arguments[call->at] ? 0 : call->at ? (int)arguments[0] : 1;
  word *handles = count > FEW_REQUESTS ? malloc(count * sizeof(word)) : few;
  if (!handles) abort();
  for (int index = 0; index < count; index++)
    handles[index] = handle_at(arguments[call->at], index);
  return (struct requests){count, handles};
}

static int intercept(struct call *call, const word arguments[MOST_ARGUMENTS]) {
  char *frame = __builtin_frame_address(0);
  if (!call->real) find_real(call);
  if (!call->flag) state->moves++;
  if (!library.handle_size || call->is_layered || frame < outermost)
    return invoke(call->real, arguments);

  word few[FEW_REQUESTS];
  struct requests given = requests_of(call, arguments, few);
  bool is_watched = is_watched_thread();
  outermost = frame;
  if (is_watched) note_start(call, arguments, given);
#ifdef STRICT
  int error = call_strictly(call, arguments, given);
#else
  int error = invoke(call->real, arguments);
#endif
  if (is_watched) note_end(call, arguments, given, error);
  outermost = NULL;
  if (given.handles != few) free(given.handles);
  return error;
}

#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g
#define LIST_8(type) LIST_7(type), type h
#define LIST_9(type) LIST_8(type), type i
#define LIST_10(type) LIST_9(type), type j
#define LIST_11(type) LIST_10(type), type k
#define LIST_12(type) LIST_11(type), type l

#define ONE_HOOK(symbol, count, ...)                                 \
  int symbol(LIST_##count(word)) {                                   \
    static struct call call = {#symbol, count, __VA_ARGS__};         \
    return intercept(&call, (word[MOST_ARGUMENTS]){LIST_##count()}); \
  }
#define HOOK(name, ...) ONE_HOOK(MPI_##name, __VA_ARGS__) ONE_HOOK(PMPI_##name, __VA_ARGS__)

/* Only where it must be: a program may look for MPI 4's large forms, to see if it can use them. */
#ifdef STRICT
#define SIZED(name, ...) HOOK(name, __VA_ARGS__) HOOK(name##_c, __VA_ARGS__, .large = true)
#else
#define SIZED HOOK
#endif

/* Each with the count of its arguments, and of those of the form that doesn't block. */
#define COLLECTIVES(name, started, count, with_request) \
  SIZED(name, count, COLLECTIVE, count - 1)             \
  SIZED(started, with_request, STARTS_COLLECTIVE, count - 1)

SIZED(Send, 6, SENDS, 5)
SIZED(Ssend, 6, SENDS, 5)
SIZED(Rsend, 6, SENDS, 5)
SIZED(Recv, 7, RECEIVES, 5)
HOOK(Probe, 4, RECEIVES, 2)
HOOK(Mprobe, 5, RECEIVES, 2)
SIZED(Sendrecv, 12, SENDS_AND_RECEIVES, 10)
HOOK(Sendrecv_replace, 9, SENDS_AND_RECEIVES, 7)
SIZED(Isend, 7, STARTS_SEND, 5)
SIZED(Issend, 7, STARTS_SEND, 5)
SIZED(Irsend, 7, STARTS_SEND, 5)
SIZED(Irecv, 7, STARTS_RECEIVE, 5)
SIZED(Send_init, 7, PREPARES_SEND, 5)
SIZED(Rsend_init, 7, PREPARES_SEND, 5)
HOOK(Bsend, 6, STARTS_UNKNOWN)
HOOK(Ibsend, 7, STARTS_UNKNOWN)
HOOK(Start, 1, STARTS_UNKNOWN)
HOOK(Startall, 2, STARTS_UNKNOWN)

HOOK(Wait, 2, WAITS_FOR_ALL, 0)
HOOK(Waitall, 3, WAITS_FOR_ALL, 1)
HOOK(Waitany, 4, WAITS_FOR_ANY, 1)
HOOK(Waitsome, 5, WAITS_FOR_ANY, 1)
HOOK(Test, 3, TESTS, 0, .flag = 1)
HOOK(Testall, 4, TESTS, 1, .flag = 2)
HOOK(Testany, 5, TESTS, 1, .flag = 3)
HOOK(Testsome, 5, TESTS, 1, .flag = 2)
HOOK(Request_get_status, 3, TESTS_BY_VALUE, 0, .flag = 1)
HOOK(Request_free, 1, FREES_REQUEST, 0)
HOOK(Iprobe, 5, PROBES, 2, .flag = 3)
HOOK(Improbe, 6, PROBES, 2, .flag = 3)

HOOK(Barrier, 1, COLLECTIVE, 0)
HOOK(Ibarrier, 2, STARTS_COLLECTIVE, 0)
COLLECTIVES(Bcast, Ibcast, 5, 6)
COLLECTIVES(Gather, Igather, 8, 9)
COLLECTIVES(Gatherv, Igatherv, 9, 10)
COLLECTIVES(Scatter, Iscatter, 8, 9)
COLLECTIVES(Scatterv, Iscatterv, 9, 10)
COLLECTIVES(Allgather, Iallgather, 7, 8)
COLLECTIVES(Allgatherv, Iallgatherv, 8, 9)
COLLECTIVES(Alltoall, Ialltoall, 7, 8)
COLLECTIVES(Alltoallv, Ialltoallv, 9, 10)
COLLECTIVES(Alltoallw, Ialltoallw, 9, 10)
COLLECTIVES(Reduce, Ireduce, 7, 8)
COLLECTIVES(Allreduce, Iallreduce, 6, 7)
COLLECTIVES(Reduce_scatter, Ireduce_scatter, 6, 7)
COLLECTIVES(Reduce_scatter_block, Ireduce_scatter_block, 6, 7)
COLLECTIVES(Scan, Iscan, 6, 7)
COLLECTIVES(Exscan, Iexscan, 6, 7)
COLLECTIVES(Neighbor_allgather, Ineighbor_allgather, 7, 8)
COLLECTIVES(Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9)
COLLECTIVES(Neighbor_alltoall, Ineighbor_alltoall, 7, 8)
COLLECTIVES(Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10)
COLLECTIVES(Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10)

HOOK(Comm_dup, 2, MAKES_GROUP, 0)
HOOK(Comm_dup_with_info, 3, MAKES_GROUP, 0)
HOOK(Comm_create, 3, MAKES_GROUP, 0)
HOOK(Comm_split, 4, MAKES_GROUP, 0)
HOOK(Comm_split_type, 5, MAKES_GROUP, 0)
HOOK(Cart_create, 6, MAKES_GROUP, 0)
HOOK(Cart_sub, 3, MAKES_GROUP, 0)
HOOK(Graph_create, 6, MAKES_GROUP, 0)
HOOK(Dist_graph_create, 9, MAKES_GROUP, 0)
HOOK(Dist_graph_create_adjacent, 10, MAKES_GROUP, 0)
HOOK(Comm_free, 1, FREES_GROUP, 0)
HOOK(Comm_disconnect, 1, FREES_GROUP, 0)

HOOK(File_open, 5, COLLECTIVE, 0)
HOOK(Win_create, 6, COLLECTIVE, 4)
HOOK(Win_create_dynamic, 3, COLLECTIVE, 1)
HOOK(Win_allocate, 6, COLLECTIVE, 3)
HOOK(Win_allocate_shared, 6, COLLECTIVE, 3)
HOOK(Win_fence, 2, WAITS_FOR_UNKNOWN)
HOOK(Win_start, 3, WAITS_FOR_UNKNOWN)
HOOK(Win_complete, 1, WAITS_FOR_UNKNOWN)
HOOK(Win_wait, 1, WAITS_FOR_UNKNOWN)
HOOK(Win_free, 1, WAITS_FOR_UNKNOWN)
