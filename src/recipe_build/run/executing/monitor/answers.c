/* Tell the runner what a rank waits for, or have the rank write its stack.
 *
 * The runner may be on another machine, so they talk through files. It writes `SERIAL state` or
 * `SERIAL stack` into `question`, beside FILES. The answer replaces FILES.answer, and its last line
 * is `end SERIAL`. diagnosing/rank_states.py reads the other lines.
 */
#define _GNU_SOURCE
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor.h"
#include "rank_state.h"

static char *question_path, *answer_path;
static const struct rank_state *state;

void prepare_answers(void) {
  char alias[64];
  if (asprintf(&question_path, "%s/question", dirname(strdup(files))) < 0) question_path = NULL;
  if (asprintf(&answer_path, "%s.answer", files) < 0) question_path = NULL;
  int memory = syscall(SYS_memfd_create, "rank-state", 1 /* MFD_CLOEXEC */);
  if (memory < 0 || ftruncate(memory, sizeof *state)) return;
  state = mmap(NULL, sizeof *state, PROT_READ, MAP_SHARED, memory, 0);
  if (state == MAP_FAILED) state = NULL;
  snprintf(alias, sizeof alias, "/proc/%d/fd/%d", getpid(), memory);
  setenv("_RECIPE_RANK_STATE", alias, 1);
}

/* The text of a file of a process or, if `thread` isn't 0, of a thread. It is empty on failure. */
static const char *about(int process, int thread, const char *name) {
  static char text[1 << 14];
  char path[96];
  if (thread) snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
  else snprintf(path, sizeof path, "/proc/%d/%s", process, name);
  FILE *file = fopen(path, "re");
  text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
  if (file) fclose(file);
  return text;
}

static bool uses_mpi(void) { return state && state->process && !kill(state->process, 0); }

/* Its state as `ps` has it, and its CPU time in hundredths of a second. */
static void write_usage(FILE *answer, const char *label, int thread) {
  const char *fields = strrchr(about(state->process, thread, "stat"), ')');
  unsigned long user = 0, system = 0;
  char letter = '?';
  const char *format = ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu %lu";
  if (fields) sscanf(fields, format, &letter, &user, &system);
  fprintf(answer, "%s %c %lu\n", label, letter, (user + system) * 100 / sysconf(_SC_CLK_TCK));
}

/* The rank goes on writing meanwhile, so no index is trusted. */
static void write_operation(FILE *answer, struct operation it, bool only_if_awaited) {
  static const char *const ACTIONS[] = {"none", "send", "receive", "join"};
  bool is_awaited = it.awaited_in == state->wait;
  if (it.action == NONE || it.action > JOIN || (unsigned)it.group >= MOST_GROUPS) return;
  if (is_awaited || !only_if_awaited)
    fprintf(answer, "operation %s %u %d %d %d\n", ACTIONS[it.action], state->groups[it.group].id,
            it.peer, it.tag, is_awaited);
}

static void write_group(FILE *answer, const struct group *group) {
  fprintf(answer, "group %u %u", group->id, group->collectives);
  for (int index = 0; index < RECENT; index++) fprintf(answer, " %u", group->recent[index]);
  for (int rank = 0; rank < group->size && rank < MOST_MEMBERS; rank++)
    fprintf(answer, " %d", group->members[rank]);
  fputc('\n', answer);
}

static void write_state(FILE *answer) {
  fprintf(answer, "counts %lu %lu %lu\n", state->moves, state->quick_polls, state->slow_polls);
  fprintf(answer, "call %.31s\n", state->call);
  fprintf(answer, "flags%s%s%s%s%s%s\n", state->has_threads ? " has_threads" : "",
          state->incomplete ? " incomplete" : "", state->finalizing ? " finalizing" : "",
          state->polls ? " polls" : "", state->awaits_any ? " awaits_any" : "",
          state->awaits_unknown ? " awaits_unknown" : "");
  write_usage(answer, "process", 0), write_usage(answer, "thread", state->thread);
  for (int index = 0; index < 2; index++) write_operation(answer, state->direct[index], true);
  for (int index = 0; index < MOST_REQUESTS; index++)
    write_operation(answer, state->requests[index], false);
  for (int index = 0; index < state->group_count && index < MOST_GROUPS; index++)
    write_group(answer, &state->groups[index]);
}

/* Of a script, the program that it started last. */
static pid_t youngest_under(pid_t process) {
  pid_t last = 0;
  char *rest = (char *)about(process, process, "children");
  for (pid_t child; (child = strtol(rest, &rest, 10)) > 0;) last = child;
  return last ? youngest_under(last) : process;
}

static bool has_the_request(const char *status, const char *signal_set) {
  const char *line = strstr(status, signal_set);
  return line && strtoull(line + strlen(signal_set), NULL, 16) >> (STACK_REQUEST - 1) & 1;
}

static void ask_for_stack(FILE *answer, pid_t command) {
  pid_t process = uses_mpi() ? state->process : youngest_under(command);
  pid_t thread = uses_mpi() ? state->thread : process;
  const char *status = about(process, thread, "status");
  if (!has_the_request(status, "SigCgt:") || has_the_request(status, "SigBlk:")) return;
  if (!syscall(SYS_tgkill, process, thread, STACK_REQUEST)) fputs("asked\n", answer);
}

void answer_any_question(pid_t command) {
  static int answered;
  int serial = 0;
  char subject[8] = "";
  /* Opened each time: only then does a network file system look for changes. */
  FILE *question = question_path ? fopen(question_path, "re") : NULL;
  if (!question) return;
  bool is_new = fscanf(question, "%d %7s", &serial, subject) == 2 && serial != answered;
  fclose(question);
  FILE *answer = is_new ? fopen(answer_path, "we") : NULL;
  if (!answer) return;
  answered = serial;
  if (!strcmp(subject, "stack")) ask_for_stack(answer, command);
  else if (uses_mpi()) write_state(answer);
  fprintf(answer, "end %d\n", serial);
  fclose(answer);
}
