/* `crashes HOW` dies in that way, or has a handler of its own. */
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void survive(int number) { _exit(number == SIGSEGV ? 0 : 1); }

static void give_up(int number) { puts("my handler ran"), fflush(stdout), signal(number, SIG_DFL); }

static int descend(int depth) { return descend(depth + 1) + 1; }

static void smash(void) {
  void **frame = __builtin_frame_address(0);
  frame[1] = (void *)8; /* The return address. */
  abort();
}

int main(int count, char **words) {
  struct sigaction old;
  void (*volatile nothing)(void) = NULL;
  const char *how = words[1];
  if (!strcmp(how, "unaware")) {
    sigaction(SIGSEGV, NULL, &old);
    return old.sa_handler != SIG_DFL || signal(SIGABRT, SIG_IGN) != SIG_DFL || getenv("LD_PRELOAD");
  }
  if (!strcmp(how, "survives")) signal(SIGSEGV, survive);
  if (!strcmp(how, "gives_up")) signal(SIGSEGV, give_up);
  if (!strcmp(how, "recursion")) descend(0);
  if (!strcmp(how, "smashed")) smash();
  if (!strcmp(how, "bad_call")) nothing(); /* bad_call */
  assert(strcmp(how, "asserts"));          /* asserts */
  *(volatile int *)8 = count;              /* plain, gives_up */
}
