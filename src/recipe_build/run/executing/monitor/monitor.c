/* Runs one rank on its node: saves its output, watches its talk with the launcher, and ends what it
 * leaves running.
 *
 *   monitor [-e] [-p] [-w SECONDS] [-k LEASE] [-l HOOKS] [-m [-x]] FILES COMMAND...
 *
 *   -e  Stderr goes to FILES.err, and not with stdout to FILES.out.
 *   -p  The output isn't saved, and goes to the launcher.
 *   -w  How long the command's children may go on writing after it has ended.
 *   -k  Those children may live on, for as long as the file LEASE exists.
 *   -l  A library for the rank to preload. It writes stacks to FILES.stack.
 *   -m  Note the use of MPI in FILES.mpi. HOOKS must then have mpi_hooks.c in it.
 *   -x  The launcher's own library doesn't speak PMI, so a program that does is a stranger.
 *
 * It exits as a shell would after the command. If output was lost, FILES.lost is a link whose text
 * is the cause: a full disk still has room for that. With no arguments it only shows that it runs.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "monitor.h"

enum { OWN_FAILURE = 125, TICK_MS = 100 };
static const double SECONDS_AFTER_SIGTERM = 2, SECONDS_BETWEEN_QUESTIONS = 0.2;

const char *files;
static int signals = -1;
static pid_t command;
static int status = -1;    /* The command's, once it has ended. */
static bool childless;     /* Whether every descendant has ended. */
static double stop_at = 0; /* Set by SIGTERM. */

int checked(int result, const char *what) {
  if (result < 0) {
    fprintf(stderr, "recipe: %s: %s\n", what, strerror(errno));
    _exit(OWN_FAILURE);
  }
  return result;
}

static char *path_of(const char *suffix) {
  char *path;
  checked(asprintf(&path, "%s.%s", files, suffix), suffix);
  return path;
}

int open_to_append(const char *suffix) {
  return open(path_of(suffix), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

void shut(int *descriptor) {
  if (*descriptor >= 0) close(*descriptor);
  *descriptor = -1;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void name_hooks(const char *hooks) {
  char alias[64];
  if (strpbrk(hooks, " :$")) { /* LD_PRELOAD has no quoting. */
    sprintf(alias, "/proc/%d/fd/%d", getpid(), checked(open(hooks, O_RDONLY | O_CLOEXEC), hooks));
    hooks = alias;
  }
  setenv("_RECIPE_MPI_HOOKS", hooks, 1);
  setenv("_RECIPE_STACKS", path_of("stack"), 1);
}

/* Orphans become our children, so none can get away. */

static void reap(void) {
  int how;
  pid_t child;
  while ((child = waitpid(-1, &how, WNOHANG)) > 0)
    if (child == command) status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
  childless = child < 0;
}

static void kill_children(void) {
  DIR *processes = opendir("/proc");
  checked(processes ? 0 : -1, "/proc");
  for (struct dirent *entry; (entry = readdir(processes));) {
    pid_t pid = atoi(entry->d_name);
    siginfo_t ignored;
    bool is_child = pid > 0 && !waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT);
    if (is_child) kill(pid, SIGKILL);
  }
  closedir(processes);
}

/* Wait for something to happen, and deal with it. */
static void attend(int milliseconds) {
  enum { SIGNALS, RANK, LAUNCHER, OUT, ERR, COUNT };
  struct pollfd watched[COUNT] = {{signals, POLLIN, 0},
                                  {rank_pmi, POLLIN, 0},
                                  {launcher_pmi, POLLIN, 0},
                                  {streams[0].pipe, POLLIN, 0},
                                  {streams[1].pipe, POLLIN, 0}};
  struct signalfd_siginfo received;
  poll(watched, COUNT, milliseconds);
  if (watched[OUT].revents || watched[ERR].revents) copy_waiting_output();
  if (watched[RANK].revents) relay(&rank_pmi, &launcher_pmi);
  else if (watched[LAUNCHER].revents) relay(&launcher_pmi, &rank_pmi);
  if (watched[SIGNALS].revents && read(signals, &received, sizeof received) > 0) {
    if (received.ssi_signo == SIGTERM && !stop_at) stop_at = now() + SECONDS_AFTER_SIGTERM;
    reap();
  }
}

static void attend_to_the_end(void) {
  double looked = now();
  while (status < 0 && !(stop_at && now() > stop_at)) {
    attend(stop_at ? TICK_MS : SECONDS_BETWEEN_QUESTIONS * 1000);
    if (status >= 0 || now() - looked < SECONDS_BETWEEN_QUESTIONS) continue;
    looked = now();
    copy_waiting_output(); /* The runner may read it once it has an answer. */
    answer_any_question(command);
  }
}

static void end_descendants(void) {
  /* One that can't be killed, as after sudo, must not hold up the run. */
  for (double end = now() + SECONDS_AFTER_SIGTERM; reap(), !childless && now() < end;) {
    kill_children();
    attend(TICK_MS);
  }
}

static void start(char **words, int pmi, const sigset_t *mask) {
  command = checked(fork(), "fork");
  if (command == 0) {
    if (streams[0].writer >= 0) {
      dup2(streams[0].writer, STDOUT_FILENO);
      dup2(streams[streams[1].writer >= 0].writer, STDERR_FILENO);
    }
    if (pmi >= 0) hand_over_pmi(pmi);
    sigprocmask(SIG_SETMASK, mask, NULL);
    checked(execv(words[0], words), words[0]);
  }
  shut(&streams[0].writer), shut(&streams[1].writer), shut(&pmi);
  setpgid(0, 0); /* When a launcher kills the rank's group, its last words are still to be saved. */
}

/* Hydra leaves copies of its pipes to the ranks, and waits for whoever holds them. */
static void close_hydras_pipes(void) {
  struct stat about;
  if (!getenv("MPI_LOCALRANKID")) return;
  for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
    if (!fstat(descriptor, &about) && S_ISFIFO(about.st_mode)) close(descriptor);
}

/* Go on in a child. The parent exits with the byte that is written to the descriptor. */
static int leave_a_stand_in(void) {
  int ends[2];
  unsigned char code = OWN_FAILURE;
  checked(pipe2(ends, O_CLOEXEC), "pipe");
  if (checked(fork(), "fork") == 0) return ends[1];
  close(ends[1]);
  _exit(read(ends[0], &code, 1) == 1 ? code : OWN_FAILURE);
}

static void outlive_the_test(int stand_in, unsigned char code, const char *lease) {
  int nowhere = open("/dev/null", O_WRONLY); /* The launcher waits for the end of our output. */
  dup2(nowhere, STDOUT_FILENO), dup2(nowhere, STDERR_FILENO);
  shut(&rank_pmi), shut(&launcher_pmi);
  checked(write(stand_in, &code, 1), "pipe");
  while (!childless && !stop_at && access(lease, F_OK) == 0) attend(TICK_MS);
  end_descendants();
}

int main(int count, char **words) {
  const char *lease = NULL, *hooks = NULL;
  bool split = false, passes_on = false, notes_mpi = false, expect_strangers = false;
  double patience = 0;
  for (int option; (option = getopt(count, words, "+epw:k:l:mx")) != -1;) {
    if (option == 'e') split = true;
    if (option == 'p') passes_on = true;
    if (option == 'w') patience = atof(optarg);
    if (option == 'k') lease = optarg;
    if (option == 'l') hooks = optarg;
    if (option == 'm') notes_mpi = true;
    if (option == 'x') expect_strangers = true;
  }
  if (optind == count) return 0;
  files = words[optind];

  if (lease) close_hydras_pipes();
  int stand_in = lease ? leave_a_stand_in() : -1;
  sigset_t all, heeded, original;
  sigfillset(&all), sigemptyset(&heeded), sigaddset(&heeded, SIGCHLD), sigaddset(&heeded, SIGTERM);
  sigprocmask(SIG_SETMASK, &all, &original);
  signal(SIGCHLD, SIG_DFL);
  int pmi = notes_mpi ? intercept_pmi(expect_strangers) : -1;
  signals = checked(signalfd(-1, &heeded, SFD_CLOEXEC), "signalfd");
  prctl(PR_SET_CHILD_SUBREAPER, 1UL);
  if (!lease) prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
  if (hooks) name_hooks(hooks);
  if (notes_mpi) setenv("_RECIPE_MPI_EVENTS", path_of("mpi"), 1);
  prepare_answers();
  if (!passes_on) open_stream(&streams[0], "out");
  if (!passes_on && split) open_stream(&streams[1], "err");
  start(words + optind + 1, pmi, &original);

  attend_to_the_end();
  double end = now() + patience;
  while ((streams[0].pipe >= 0 || streams[1].pipe >= 0) && !stop_at && now() < end) attend(TICK_MS);
  if (!lease || stop_at) end_descendants();
  if (!output_is_saved() && symlink(strerror(lost), path_of("lost"))) status = -1;
  int code = status < 0 ? OWN_FAILURE : status;
  if (lease) outlive_the_test(stand_in, code, lease);
  return code;
}
