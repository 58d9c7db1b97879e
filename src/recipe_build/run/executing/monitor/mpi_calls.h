/* The calls of MPI that pass messages or wait, as the hooks describe them. */
#pragma once
#include "mpi_library.h"

/* With what `at` is the position of. A peer and a tag come just before their communicator. */
enum kind {
  SENDS,               /* The communicator. */
  RECEIVES,            /* The communicator. */
  SENDS_AND_RECEIVES,  /* The communicator. The send has the usual positions. */
  STARTS_SEND,         /* The communicator. The request is the last argument. */
  STARTS_RECEIVE,      /* The same. */
  PREPARES_SEND,       /* The same, for a persistent request. */
  COLLECTIVE,          /* The communicator. */
  STARTS_COLLECTIVE,   /* The communicator. The request is the last argument. */
  MAKES_GROUP,         /* The old communicator. The new one is the last argument. */
  FREES_GROUP,         /* The communicator's address. */
  WAITS_FOR_ALL,       /* The requests. If that is 1, their count comes first. */
  WAITS_FOR_ANY,       /* The same. */
  TESTS,               /* The same. */
  FREES_REQUEST,       /* The same. */
  TESTS_BY_VALUE,      /* The request itself. */
  PROBES,              /* The communicator. It returns at once. */
  WAITS_FOR_UNKNOWN,   /* Nothing. */
  STARTS_UNKNOWN,      /* Nothing. */
};

struct call {
  const char *symbol; /* MPI_… or PMPI_… */
  int count;          /* Of its arguments. */
  enum kind kind;
  int at;
  int flag;   /* For one that polls: the position of what tells whether it found anything. */
  bool large; /* Whether it is the form whose counts have 64 bits. */
  void *real;
  bool is_layered; /* Whether `real` is a profiling tool's, which will call PMPI_… in turn. */
};

/* Those that a call was given, as they were before it. */
struct requests {
  int count;
  word *handles;
};

#pragma GCC visibility push(hidden)
/* mpi_waits.c */
extern struct rank_state *state;
void start_watching(void);
bool is_watched_thread(void);
void note_start(const struct call *call, const word *arguments, struct requests given);
void note_end(const struct call *call, const word *arguments, struct requests given, int error);
/* False if nothing is known of this request. */
bool await_only(word request);
void await_all(struct requests given);

/* mpi_strict.c */
int call_strictly(const struct call *call, const word *arguments, struct requests given);
#pragma GCC visibility pop
