/* What a rank's hooks and its monitor share: memory that the first write and the second reads. */
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef uintptr_t word; /* An argument of MPI: a number, a pointer or a handle. */

enum { STACK_REQUEST = SIGSTKFLT }; /* Linux has no use for it. */
enum { MOST_GROUPS = 64, MOST_MEMBERS = 1024, RECENT = 8 };
enum { MOST_REQUESTS = 509 }; /* A prime, so that handles spread evenly. */
enum { ANY = -1 };            /* For a peer or a tag. */

/* A communicator. Its `id` is the same on all its members. */
struct group {
  word handle;
  unsigned id, collectives;
  unsigned recent[RECENT]; /* Which collectives the last few were. */
  int size, members[MOST_MEMBERS];
};

enum action { NONE, SEND, RECEIVE, JOIN };

struct operation {
  enum action action;
  word request;
  int group, peer; /* An index of `groups`, and a rank of the world. */
  int tag;         /* For JOIN: the number of the collective within its group. */
  unsigned long awaited_in;
};

/* Of the thread that started MPI. */
struct rank_state {
  int process, thread;
  bool has_threads; /* Others may call MPI too. */
  bool incomplete;  /* Some operation may be under way that is not listed. */
  bool finalizing;
  unsigned long moves, quick_polls, slow_polls;
  char call[32]; /* The call that it is in or, if `polls`, that last found nothing. */
  bool polls, awaits_any, awaits_unknown;
  unsigned long wait; /* Counts up. The call waits for the operations that have it. */
  struct operation direct[2], requests[MOST_REQUESTS];
  int group_count;
  struct group groups[MOST_GROUPS];
};
