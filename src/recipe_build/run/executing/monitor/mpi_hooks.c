/* Preloaded into each rank, this notes when it starts, finalizes or aborts MPI, or spawns.
 *
 * Each event is a line `EVENT PID VALUE` of the file that _RECIPE_MPI_EVENTS names. Fortran's
 * bindings call these functions too.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi_calls.h"
#include "stack_hooks.h"

enum { OWN_FAILURE = 125 };

static char events[4096];
static int hides_opencl;
static pid_t starter; /* The process that called MPI_Init. */
static int (*pmix_finalize)(void *, size_t), (*pmix_is_initialized)(void);

/* The program may clear its environment before it starts MPI. */
static void find_events(void) {
  const char *path = getenv("_RECIPE_MPI_EVENTS");
  const char *parent = getenv("_RECIPE_MPI_PARENT"); /* If set, only its child is of interest. */
  if (path && (!parent || atoi(parent) == getppid())) snprintf(events, sizeof events, "%s", path);
}

static void note(const char *event, int value) {
  char line[64];
  int length = snprintf(line, sizeof line, "%s %d %d\n", event, starter, value);
  if (!*events) find_events(); /* Another library's constructor may come before ours. */
  int file = open(events, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if ((file < 0 || write(file, line, length) < 0) && (errno == ENOSPC || errno == EDQUOT)) {
    perror("recipe: cannot note the state of MPI");
    _exit(OWN_FAILURE);
  }
  if (file >= 0) close(file);
}

/* Slurm kills every rank as soon as one drops its PMIx connection, before they can tell how they
 * would have ended. So a rank that exits without MPI_Finalize still takes its leave of Slurm. */
static void leave_slurm(void) {
  if (!pmix_finalize || !pmix_is_initialized) return;
  fflush(NULL);
  for (int users = 0; users < 8 && pmix_is_initialized(); users++) pmix_finalize(NULL, 0);
}

static void at_exit(int status, void *unused) {
  (void)unused;
  if (getpid() != starter) return;
  if (status) note("exit", status); /* Hydra doesn't pass on that of a spawned process. */
  leave_slurm();
}

__attribute__((constructor)) static void load(void) {
  find_events();
  on_exit(at_exit, NULL); /* The first to be registered runs after any that may finalize. */
}

/* One call may pass through several hooks, and is noted once. */

static void before_init(void) {
  if (starter) return;
  starter = getpid();
  note("init", getppid());
  /* MPI's survey of the machine would load OpenCL drivers, and with PoCL come LLVM's signal
   * handlers, which let a rank survive a raised SIGSEGV. The program's own survey stays whole. */
  hides_opencl = !getenv("HWLOC_COMPONENTS") && !setenv("HWLOC_COMPONENTS", "-opencl", 0);
}

static void after_init(void) {
  static int noted;
  if (noted++) return;
  if (hides_opencl) unsetenv("HWLOC_COMPONENTS");
  int size = 0; /* It stays 0 if the library's handles are unknown. */
  identify_library();
  if (library.handle_size) CALL(Comm_size, library.world, (word)&size);
  note("size", size);
#ifdef STRICT
  if (library.handle_size) note("strict", 0);
#endif
  start_watching();
  const char *job = getenv("PMIX_NAMESPACE");
  if (job && !strncmp(job, "slurm", 5)) {
    pmix_finalize = (int (*)(void *, size_t))next("PMIx_Finalize");
    pmix_is_initialized = (int (*)(void))next("PMIx_Initialized");
  }
}

static void before_finalize(void) {
  state->finalizing = true, state->moves++;
  *state->call = '\0';
}

static void after_finalize(void) {
  static int noted;
  if (!noted++) note("finalize", 0);
  pmix_finalize = NULL;
  state->process = 0;
}

static void before_abort(word code) {
  static int noted;
  if (!noted++) note("abort", (int)code), write_stack_of_abort();
}

#define HOOK(name, parameters, arguments, before, after)         \
  int name parameters {                                          \
    int (*real) parameters = (int (*) parameters)next(#name);    \
    if (!real) return MPI_ERROR;                                 \
    before;                                                      \
    int error = real arguments;                                  \
    if (!error) after;                                           \
    return error;                                                \
  }
#define HOOKS(name, ...) HOOK(MPI_##name, __VA_ARGS__) HOOK(PMPI_##name, __VA_ARGS__)
#define NOTHING (void)0

HOOKS(Init, (word argc, word argv), (argc, argv), before_init(), after_init())
HOOKS(Init_thread, (word argc, word argv, word wanted, word given), (argc, argv, wanted, given),
      before_init(), after_init())
HOOKS(Finalize, (void), (), before_finalize(), after_finalize())
HOOKS(Abort, (word comm, word code), (comm, code), before_abort(code), NOTHING)
HOOKS(Comm_spawn, (word a, word b, word c, word d, word e, word f, word g, word h),
      (a, b, c, d, e, f, g, h), NOTHING, note("spawn", 0))
HOOKS(Comm_spawn_multiple, (word a, word b, word c, word d, word e, word f, word g, word h, word i),
      (a, b, c, d, e, f, g, h, i), NOTHING, note("spawn", 0))

/* A program that takes those from the library with dlsym passes the hooks by. Open MPI then still
 * calls these, and the monitor hears MPICH speak PMI. */
HOOK(ompi_mpi_init, (word a, word b, word c, word d, word e), (a, b, c, d, e), before_init(),
     after_init())
HOOK(ompi_mpi_finalize, (void), (), before_finalize(), after_finalize())
HOOK(ompi_mpi_abort, (word comm, word code), (comm, code), before_abort(code), NOTHING)

/* On an error of its own, Open MPI asks Slurm to kill the step, often before any rank has exited.
 * The words after the code are those of a printf. */
HOOK(ompi_rte_abort, (word code, word a, word b, word c, word d, word e, word f, word g),
     (code, a, b, c, d, e, f, g), note("fatal", 0), NOTHING)

/* AddressSanitizer refuses to start after another library, and a script may replace its options. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
