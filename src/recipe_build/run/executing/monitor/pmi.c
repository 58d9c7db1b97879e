/* Listen to PMI, which MPICH and its relatives speak over PMI_FD, however they were linked. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "monitor.h"

int rank_pmi = -1, launcher_pmi = -1;

static void note(const char *event, int value) {
  int file = open_to_append("mpi");
  if (file < 0 || dprintf(file, "%s 0 %d\n", event, value) < 0) lost = errno;
  shut(&file);
}

static bool is_request(const char *message, const char *name) {
  const char *start = strstr(message, "cmd="); /* PMI-2 puts a length before it. */
  size_t length = strlen(name);
  return start && start - message <= 6 && !strncmp(start + 4, name, length) &&
         strchr(" ;\n", start[4 + length]);
}

static void note_request(const char *message) {
  const char *code = strstr(message, "exitcode=");
  if (launcher_pmi < 0) note("stranger", 0);
  else if (is_request(message, "init")) note("init", 0);
  else if (is_request(message, "finalize")) note("finalize", 0);
  else if (is_request(message, "spawn")) note("spawn", 0);
  else if (is_request(message, "abort") && code) note("abort", atoi(strchr(code, '=') + 1));
}

void relay(int *from, int *to) {
  static char message[BLOCK + 1];
  ssize_t count = read(*from, message, BLOCK);
  if (count > 0 && from == &rank_pmi) {
    message[count] = '\0';
    note_request(message);
    copy_waiting_output(); /* After an abort we may be killed. */
  }
  /* The launcher sees no end of file until the rank's script has ended, as that has PMI_FD too. */
  if (count <= 0 || write(*to, message, count) != count) shut(from), shut(to);
}

/* Gives the descriptor that the command is to take for the launcher's, if any. */
int intercept_pmi(bool expect_strangers) {
  const char *given = getenv("PMI_FD");
  int ends[2];
  if (given ? fcntl(atoi(given), F_GETFD) < 0 : !expect_strangers) return -1;
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
  rank_pmi = ends[0];
  launcher_pmi = given ? atoi(given) : -1;
  return ends[1];
}

void hand_over_pmi(int descriptor) {
  char number[16];
  /* A stranger's is out of the way of shell scripts, which use 3 to 9. */
  sprintf(number, "%d",
          launcher_pmi < 0 ? fcntl(descriptor, F_DUPFD, 10) : dup2(descriptor, launcher_pmi));
  setenv("PMI_FD", number, 1);
}
