/* Keep what a rank waits for where its monitor can read it: in the file _RECIPE_RANK_STATE. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "mpi_calls.h"

enum { THREAD_MULTIPLE = 3, UNKNOWN = -1 };
enum { SEND_PEER = 3 }; /* The position in MPI_Sendrecv and MPI_Sendrecv_replace. */
static const double QUICK_SECONDS = 5e-6; /* Between two polls, too short for any work. */

static struct rank_state unwatched;
struct rank_state *state = &unwatched;
static pthread_t watched_thread;
static double last_poll;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static const char *name_of(const struct call *call) {
  return call->symbol + (*call->symbol == 'P');
}

/* Communicators. They are asked nothing later, as a test may be passing a bad one on purpose. */

static int find_group(word communicator) {
  for (int index = 0; index < state->group_count; index++)
    if (state->groups[index].handle == communicator) return index;
  return UNKNOWN;
}

static void add_group(word communicator, unsigned id) {
  int index = find_group(0), size = 0, is_inter = 0, ranks[MOST_MEMBERS];
  word own = 0, world = 0;
  if (communicator == library.no_communicator) return;
  CALL(Comm_test_inter, communicator, (word)&is_inter);
  CALL(Comm_size, communicator, (word)&size);
  if (is_inter || size > MOST_MEMBERS) return;
  if (index == UNKNOWN && state->group_count == MOST_GROUPS) {
    state->incomplete = true;
    return;
  }
  struct group *group = &state->groups[index == UNKNOWN ? state->group_count++ : index];
  group->handle = communicator, group->id = id, group->collectives = 0, group->size = size;
  for (int rank = 0; rank < size; rank++) ranks[rank] = rank;
  CALL(Comm_group, communicator, (word)&own), CALL(Comm_group, library.world, (word)&world);
  CALL(Group_translate_ranks, handle_at((word)&own, 0), size, (word)ranks,
       handle_at((word)&world, 0), (word)group->members);
  CALL(Group_free, (word)&own), CALL(Group_free, (word)&world);
}

void start_watching(void) {
  const char *path = getenv("_RECIPE_RANK_STATE");
  int level = 0, file = path && library.handle_size ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  struct rank_state *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  /* A rank's script may run one program after another. A rank's own child is not the rank. */
  if (shared == MAP_FAILED || (shared->process && !kill(shared->process, 0))) return;
  state = memset(shared, 0, offsetof(struct rank_state, groups));
  CALL(Query_thread, (word)&level);
  state->process = getpid(), state->thread = syscall(SYS_gettid);
  state->has_threads = level == THREAD_MULTIPLE;
  watched_thread = pthread_self();
  add_group(library.world, 1);
}

bool is_watched_thread(void) {
  if (state == &unwatched) return false;
  if (pthread_equal(pthread_self(), watched_thread)) return true;
  state->incomplete = true;
  return false;
}

/* Operations. One with no action is done at once, or else its group is UNKNOWN. */

static struct operation message(enum action action, word communicator, const word *peer_and_tag) {
  int index = find_group(as_handle(communicator)), peer = peer_and_tag[0], tag = peer_and_tag[1];
  if (peer == library.no_process) return (struct operation){NONE};
  bool is_any = peer == library.any_source;
  if (index == UNKNOWN || (!is_any && (peer < 0 || peer >= state->groups[index].size)))
    return (struct operation){NONE, .group = UNKNOWN};
  peer = is_any ? ANY : state->groups[index].members[peer];
  return (struct operation){action, .group = index, .peer = peer, .tag = tag};
}

static struct operation collective(const struct call *call, word communicator) {
  int index = find_group(as_handle(communicator));
  if (index == UNKNOWN) return (struct operation){NONE, .group = UNKNOWN};
  struct group *group = &state->groups[index];
  unsigned hash = 0;
  for (const char *letter = name_of(call); *letter && strcmp(letter, "_c"); letter++)
    hash = hash * 31 + *letter;
  group->recent[++group->collectives % RECENT] = hash;
  return (struct operation){JOIN, .group = index, .peer = ANY, .tag = group->collectives};
}

static void await_directly(int index, struct operation operation) {
  operation.awaited_in = state->wait;
  state->direct[index] = operation;
  state->awaits_unknown |= operation.group == UNKNOWN;
}

static struct operation *slot_of(word request) { return &state->requests[request % MOST_REQUESTS]; }

static void add_request(word request, struct operation operation) {
  if (is_finished(request)) return;
  struct operation *slot = slot_of(request);
  state->incomplete |= operation.group == UNKNOWN || (slot->action && slot->request != request);
  operation.request = operation.group == UNKNOWN ? 0 : request;
  *slot = operation;
}

static bool await(word request) {
  if (slot_of(request)->request != request) return false;
  slot_of(request)->awaited_in = state->wait;
  return true;
}

bool await_only(word request) {
  state->wait++, state->moves++;
  state->awaits_unknown = false;
  return await(request);
}

void await_all(struct requests given) {
  for (int index = 0; index < given.count; index++)
    state->awaits_unknown |= !is_finished(given.handles[index]) && !await(given.handles[index]);
}

static void forget_completed(struct requests given, word array) {
  for (int index = 0; index < given.count; index++) {
    word request = given.handles[index];
    if (handle_at(array, index) != request && slot_of(request)->request == request)
      *slot_of(request) = (struct operation){NONE};
  }
}

void note_start(const struct call *call, const word *arguments, struct requests given) {
  const word *at = &arguments[call->at];
  if (call->flag) ++*(now() - last_poll < QUICK_SECONDS ? &state->quick_polls : &state->slow_polls);
  state->wait++;
  state->polls = call->flag, state->awaits_any = call->kind == WAITS_FOR_ANY;
  state->awaits_unknown = call->kind == WAITS_FOR_UNKNOWN;
  strncpy(state->call, name_of(call), sizeof state->call - 1);
  await_all(given);
  switch (call->kind) {
    case SENDS: await_directly(0, message(SEND, *at, at - 2)); break;
    case SENDS_AND_RECEIVES: await_directly(1, message(SEND, *at, &arguments[SEND_PEER]));
      /* Falls through. */
    case RECEIVES:
    case PROBES: await_directly(0, message(RECEIVE, *at, at - 2)); break;
    case COLLECTIVE:
    case MAKES_GROUP: await_directly(0, collective(call, *at)); break;
    case TESTS_BY_VALUE: state->awaits_unknown = !await(as_handle(*at)); break;
    case FREES_GROUP: {
      int index = *at ? find_group(handle_at(*at, 0)) : UNKNOWN;
      if (index != UNKNOWN) state->groups[index].handle = 0;
      break;
    }
    case FREES_REQUEST:
    case STARTS_UNKNOWN: state->incomplete = true; break;
    default: break;
  }
}

static void note_result(const struct call *call, const word *at, word last) {
  struct operation joined = state->direct[0];
  if (call->kind == STARTS_SEND) add_request(handle_at(last, 0), message(SEND, *at, at - 2));
  if (call->kind == STARTS_RECEIVE) add_request(handle_at(last, 0), message(RECEIVE, *at, at - 2));
  if (call->kind == STARTS_COLLECTIVE) add_request(handle_at(last, 0), collective(call, *at));
  if (call->kind == MAKES_GROUP && joined.action == JOIN)
    add_group(handle_at(last, 0), state->groups[joined.group].id * 1000003 + joined.tag);
}

void note_end(const struct call *call, const word *arguments, struct requests given, int error) {
  if (call->flag) last_poll = now();
  if (call->flag && !error && !*(int *)arguments[call->flag]) return; /* It still waits. */
  *state->call = '\0';
  state->moves++, state->wait++;
  forget_completed(given, arguments[call->at]);
  if (!error) note_result(call, &arguments[call->at], arguments[call->count - 1]);
}
