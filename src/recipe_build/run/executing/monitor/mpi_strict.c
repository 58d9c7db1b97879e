/* For --mpi-strict: make each call wait as long as the standard allows.
 *
 * A send ends only once it is being received, and a collective once all have joined it.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_calls.h"

typedef word any_status[8]; /* Room for an MPI_Status. */

/* The caller holds the request of a barrier, in place of that of a collective which it started. */
struct hidden {
  word barrier, collective;
  int index; /* Among the requests of the call that has claimed it. */
  struct hidden *next;
};

static struct hidden *hidden;
static pthread_mutex_t hidden_lock = PTHREAD_MUTEX_INITIALIZER;

#define ALL(a) a[0], a[1], a[2], a[3], a[4], a[5], a[6]
#define SIZED_CALL(call, name, ...) \
  (call->large ? CALL(name##_c, __VA_ARGS__) : CALL(name, __VA_ARGS__))

/* `a` has the arguments of MPI_Sendrecv. */
static int send_and_receive(const struct call *call, const word *a) {
  word request = 0;
  int error = SIZED_CALL(call, Irecv, a[5], a[6], a[7], a[8], a[9], a[10], (word)&request);
  if (!error) error = SIZED_CALL(call, Ssend, a[0], a[1], a[2], a[3], a[4], a[10]);
  return error ? error : CALL(Wait, (word)&request, a[11]);
}

static int send_and_replace(const struct call *call, const word *a) {
  word buffer = a[0], count = a[1], type = a[2], communicator = a[7];
  int size = 0, used = 0, error = CALL(Pack_size, count, type, communicator, (word)&size);
  void *copy = error || size < 0 ? NULL : malloc(size + 1L);
  if (!copy) return invoke(call->real, a);
  if (size) error = CALL(Pack, buffer, count, type, (word)copy, size, (word)&used, communicator);
  word both[] = {(word)copy, used, library.packed, a[3], a[4],
                 buffer, count, type, a[5], a[6], communicator, a[8]};
  if (!error) error = send_and_receive(call, both);
  free(copy);
  return error;
}

static int hide(struct hidden *entry) {
  pthread_mutex_lock(&hidden_lock);
  entry->next = hidden, hidden = entry;
  pthread_mutex_unlock(&hidden_lock);
  return 0;
}

/* Once its barrier is over, all have started the collective, so this wait ends. */
static int finish(struct hidden *entry) {
  any_status status;
  int error = CALL(Wait, (word)&entry->collective, (word)status);
  free(entry);
  return error;
}

static int start_collective(const struct call *call, const word *a) {
  word request = a[call->count - 1], changed[MOST_ARGUMENTS];
  struct hidden *entry = malloc(sizeof *entry);
  if (!entry) abort();
  memcpy(changed, a, sizeof changed);
  changed[call->count - 1] = (word)&entry->collective;
  int error = invoke(call->real, changed);
  if (!error) error = CALL(Ibarrier, a[call->at], request);
  if (error) return free(entry), error;
  entry->barrier = handle_at(request, 0);
  return is_finished(entry->barrier) ? finish(entry) : hide(entry);
}

/* So that a hang shows the one request that is missing. */
static void wait_in_turn(struct requests given) {
  any_status status;
  for (int index = 0; index < given.count; index++) {
    int done = is_finished(given.handles[index]) || !await_only(given.handles[index]);
    while (!done && !CALL(Request_get_status, given.handles[index], (word)&done, (word)status)) {}
  }
  await_all(given);
}

/* Before the call: after it, another thread may have been given the same handle. */
static struct hidden *claim(word barrier, int index, struct hidden *claimed) {
  pthread_mutex_lock(&hidden_lock);
  struct hidden **link = &hidden;
  while (*link && (*link)->barrier != barrier) link = &(*link)->next;
  struct hidden *entry = *link;
  if (entry) *link = entry->next, entry->next = claimed, entry->index = index;
  pthread_mutex_unlock(&hidden_lock);
  return entry ? entry : claimed;
}

static int complete(const struct call *call, const word *a, struct requests given) {
  struct hidden *claimed = NULL;
  bool by_value = call->kind == TESTS_BY_VALUE;
  if (by_value) claimed = claim(as_handle(a[call->at]), 0, NULL);
  for (int index = 0; index < given.count; index++)
    claimed = claim(given.handles[index], index, claimed);
  if (call->kind == WAITS_FOR_ALL && given.count > 1 && is_watched_thread()) wait_in_turn(given);
  int error = invoke(call->real, a);
  for (struct hidden *entry; (entry = claimed);) {
    claimed = entry->next;
    bool is_over = by_value ? !error && *(int *)a[call->flag]
                            : handle_at(a[call->at], entry->index) != entry->barrier;
    int its_error = is_over ? finish(entry) : hide(entry);
    error = error ? error : its_error;
  }
  return error;
}

int call_strictly(const struct call *call, const word *a, struct requests given) {
  switch (call->kind) {
    case SENDS: return SIZED_CALL(call, Ssend, ALL(a));
    case STARTS_SEND: return SIZED_CALL(call, Issend, ALL(a));
    case PREPARES_SEND: return SIZED_CALL(call, Ssend_init, ALL(a));
    case SENDS_AND_RECEIVES:
      return call->count == MOST_ARGUMENTS ? send_and_receive(call, a) : send_and_replace(call, a);
    case STARTS_COLLECTIVE: return start_collective(call, a);
    case COLLECTIVE:
    case MAKES_GROUP: {
      int error = CALL(Barrier, a[call->at]);
      return error ? error : invoke(call->real, a);
    }
    default: return complete(call, a, given);
  }
}
