/* Preloaded into a test, this writes its stack when it crashes, or when its monitor asks.
 *
 * The handler only takes the place of the default action, and passes for that. So a sanitizer or a
 * program that has its own handler keeps it, and the stack is written if that one gives up.
 *
 * The file that _RECIPE_STACKS names gets `stack SIGNAL`, then for each frame
 * `frame INTERRUPTED ADDRESS SYMBOL MODULE`, then `end`. An address is as the module's file has it.
 * SIGNAL is 0 for the monitor's request, and -1 for MPI_Abort.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "rank_state.h"
#include "stack_hooks.h"

enum { DEEPEST = 128, SPARE_STACK = 1 << 18, LONGEST_PATH = 4096 };
static const int WATCHED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, STACK_REQUEST, 0};

static char path[LONGEST_PATH];
static int file = -1;
static long writer;    /* The thread that is writing its stack. */
static int its_signal; /* What stopped that thread. */
static int (*real_sigaction)(int, const struct sigaction *, struct sigaction *), (*real_raise)(int);
static sighandler_t (*real_signal)(int, sighandler_t), (*real_sysv_signal)(int, sighandler_t);

/* A sanitizer sets its handlers before any constructor runs. */
static void find_functions(void) {
  if (real_sigaction) return;
  real_raise = dlsym(RTLD_NEXT, "raise");
  real_signal = dlsym(RTLD_NEXT, "signal");
  real_sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
  real_sigaction = dlsym(RTLD_NEXT, "sigaction");
}

static void put(const char *text) {
  if (write(file, text, strlen(text)) < 0) return; /* There is nobody to tell. */
}

static _Unwind_Reason_Code write_frame(struct _Unwind_Context *context, void *depth) {
  static char text[LONGEST_PATH];
  int interrupted;
  Dl_info about;
  struct link_map *module;
  /* A return address may belong to the line after the call. */
  char *address = (char *)_Unwind_GetIPInfo(context, &interrupted);
  address -= !interrupted;
  if (dladdr1(address, &about, (void **)&module, RTLD_DL_LINKMAP)) {
    snprintf(text, sizeof text, "frame %d %lx %.2000s ", interrupted,
             (unsigned long)address - module->l_addr, about.dli_sname ? about.dli_sname : "??");
    put(text);
    memset(text, 0, sizeof text);
    bool is_program = !*module->l_name && readlink("/proc/self/exe", text, sizeof text - 1) > 0;
    put(is_program ? text : module->l_name), put("\n");
  }
  return ++*(int *)depth < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void open_record(int number) {
  char line[32];
  file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  snprintf(line, sizeof line, "stack %d\n", number);
  put(line);
}

static void write_frames(void) {
  int depth = 0;
  _Unwind_Backtrace(write_frame, &depth);
}

static void close_record(void) {
  put("end\n");
  close(file);
}

static void set_action(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_NODEFER};
  real_sigaction(number, &action, NULL);
}

static void unblock(int number) {
  sigset_t only;
  sigemptyset(&only), sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
}

/* A rank that was asked is about to be ended. If it went on, it might release the others. */
static void finish(void) {
  close_record();
  while (its_signal == STACK_REQUEST) pause();
  set_action(its_signal, SIG_DFL);
  unblock(its_signal);
  real_raise(its_signal);
}

/* A damaged stack makes the unwinder fault. The test must still die of its own signal. */
static void on_second_fault(int number) {
  (void)number;
  while (writer != syscall(SYS_gettid)) pause();
  finish();
}

/* After a call through a bad pointer, the unwinder would find no code to start from. */
static void return_from_bad_call(int number, siginfo_t *about, ucontext_t *context) {
#ifdef __x86_64__
  greg_t *registers = context->uc_mcontext.gregs;
  if (number == SIGSEGV && about->si_code > 0 && (greg_t)about->si_addr == registers[REG_RIP]) {
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += sizeof(greg_t);
  }
#endif
}

static void on_signal(int number, siginfo_t *about, void *context) {
  long thread = syscall(SYS_gettid);
  while (writer != thread && !__sync_bool_compare_and_swap(&writer, 0, thread)) poll(NULL, 0, 10);
  its_signal = number;
  open_record(number == STACK_REQUEST ? 0 : number);
  set_action(SIGSEGV, on_second_fault), set_action(SIGBUS, on_second_fault);
  unblock(SIGSEGV), unblock(SIGBUS);
  return_from_bad_call(number, about, context);
  write_frames();
  finish();
}

void write_stack_of_abort(void) {
  if (!*path || !__sync_bool_compare_and_swap(&writer, 0, syscall(SYS_gettid))) return;
  open_record(-1), write_frames(), close_record();
  writer = 0;
}

static bool is_ours(sighandler_t handler) { return (void *)handler == (void *)on_signal; }

static void replace_default(int number) {
  struct sigaction now, ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (const int *each = WATCHED; *each && *path && !writer; each++)
    if (*each == number && !real_sigaction(number, NULL, &now) && now.sa_handler == SIG_DFL)
      real_sigaction(number, &ours, NULL);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  find_functions();
  int error = real_sigaction(number, action, old);
  if (!error && old && is_ours(old->sa_handler)) memset(old, 0, sizeof *old);
  if (!error && action) replace_default(number);
  return error;
}

static sighandler_t after_signal(int number, sighandler_t old) {
  replace_default(number);
  return is_ours(old) ? SIG_DFL : old;
}

sighandler_t signal(int number, sighandler_t handler) {
  find_functions();
  return after_signal(number, real_signal(number, handler));
}

/* What `signal` means under -std=c11. */
sighandler_t __sysv_signal(int number, sighandler_t handler) {
  find_functions();
  return after_signal(number, real_sysv_signal(number, handler));
}

/* A handler that gives up may have restored the default in a way that is not seen above. */
int raise(int number) {
  find_functions();
  replace_default(number);
  return real_raise(number);
}

/* If this library is meant for one program, it is last in LD_PRELOAD. Its children don't get it. */
static void leave_the_environment(void) {
  char *libraries = getenv("LD_PRELOAD"), *last = libraries ? strrchr(libraries, ':') : NULL;
  if (last) *last = '\0';
  else unsetenv("LD_PRELOAD");
  unsetenv("_RECIPE_STACKS"), unsetenv("_RECIPE_STACKS_OF");
}

__attribute__((constructor)) static void load(void) {
  static char room[SPARE_STACK]; /* For the handler, when the main thread's stack has run out. */
  stack_t now, spare = {.ss_sp = room, .ss_size = sizeof room};
  const char *given = getenv("_RECIPE_STACKS"), *program = getenv("_RECIPE_STACKS_OF");
  if (!given) return;
  snprintf(path, sizeof path, "%s", given);
  if (program && !strcmp(program, program_invocation_name)) leave_the_environment();
  find_functions();
  if (!sigaltstack(NULL, &now) && now.ss_flags & SS_DISABLE) sigaltstack(&spare, NULL);
  for (const int *each = WATCHED; *each; each++) replace_default(*each);
}
