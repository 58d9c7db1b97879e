/* The MPI library that the hooks stand in front of.
 *
 * No mpi.h is needed, as one build serves every library: a handle is an int or a pointer, and is
 * passed on in the register that it came in.
 */
#pragma once
#include <stddef.h>

#include "rank_state.h"

enum { MPI_ERROR = 1, MOST_ARGUMENTS = 12 };

struct mpi_library {
  size_t handle_size; /* 0 before MPI_Init, and if its handles are unknown. */
  word world, no_communicator, packed, no_request, empty_request;
  int any_source, no_process;
};

#pragma GCC visibility push(hidden)
extern struct mpi_library library;

/* The function that a hook hides. */
void *next(const char *name);
void identify_library(void);
int invoke(void *function, const word arguments[MOST_ARGUMENTS]);
word handle_at(word array, int index);
word as_handle(word argument);
/* Whether it is null, or one that the library gives to all that finishes at once. */
bool is_finished(word request);
#pragma GCC visibility pop

#define CALL(name, ...)                                    \
  ({                                                       \
    static void *function;                                 \
    if (!function) function = next("PMPI_" #name);         \
    invoke(function, (word[MOST_ARGUMENTS]){__VA_ARGS__}); \
  })
