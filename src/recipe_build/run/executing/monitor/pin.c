/* Keeps a rank to its part of the node's CPUs, which only the node itself knows.
 *
 *   pin RANK PARTS COMMAND...
 *
 * PARTS has an entry for each rank, with colons between. The entry `8/0,3` cuts the CPUs that this
 * process may use into 8 equal slots, and takes slots 0 and 3.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void keep_to(char *entry) {
  cpu_set_t allowed, chosen;
  int cpus[CPU_SETSIZE], count = 0;
  if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &allowed)) cpus[count++] = cpu;
  CPU_ZERO(&chosen);
  long slots = strtol(entry, &entry, 10);
  while (*entry == '/' || *entry == ',') {
    long slot = strtol(entry + 1, &entry, 10), next = slot * count / slots;
    do CPU_SET(cpus[next], &chosen); /* With more slots than CPUs, neighbours share one. */
    while (++next < (slot + 1) * count / slots);
  }
  sched_setaffinity(0, sizeof chosen, &chosen);
}

int main(int count, char **words) {
  if (count < 4) return 2;
  char *entry = words[2];
  for (int rank = atoi(words[1]); rank > 0 && entry; rank--)
    if ((entry = strchr(entry, ':'))) entry++;
  if (entry) keep_to(entry);
  execvp(words[3], words + 3);
  int error = errno;
  fprintf(stderr, "recipe: cannot start %s: %s\n", words[3], strerror(error));
  return error == ENOENT ? 127 : 126;
}
