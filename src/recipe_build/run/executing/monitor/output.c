/* Save a rank's output. It comes through pipes, which a write to /dev/stderr can't truncate. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "monitor.h"

enum { MOST_HELD = 16 << 20 };

struct stream streams[2] = {{-1, -1, -1, NULL, 0}, {-1, -1, -1, NULL, 0}};
int lost;

void open_stream(struct stream *stream, const char *suffix) {
  int ends[2];
  checked(pipe2(ends, O_CLOEXEC), "pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  stream->pipe = ends[0];
  stream->writer = ends[1];
  stream->file = checked(open_to_append(suffix), files);
  stream->held = malloc(MOST_HELD + BLOCK); /* Only the pages that are used take memory. */
  checked(stream->held ? 0 : -1, "malloc");
}

/* Gives an errno if some is still held. */
static int save(struct stream *stream) {
  while (stream->size) {
    ssize_t written = write(stream->file, stream->held, stream->size);
    if (written < 0) return errno;
    memmove(stream->held, stream->held + written, stream->size -= written);
  }
  return 0;
}

void copy_waiting_output(void) {
  for (struct stream *stream = streams; stream < streams + 2; stream++) {
    /* No more than the largest pipe holds, or an endless writer would keep us here. */
    for (int blocks = 0; stream->pipe >= 0 && blocks < 16; blocks++) {
      ssize_t count = read(stream->pipe, stream->held + stream->size, BLOCK);
      if (count == 0) shut(&stream->pipe);
      if (count <= 0) break;
      stream->size += count;
      int error = save(stream);
      if (stream->size > MOST_HELD) lost = error, stream->size = 0;
    }
  }
}

bool output_is_saved(void) {
  copy_waiting_output();
  for (struct stream *stream = streams; stream < streams + 2 && stream->file >= 0; stream++) {
    int error = save(stream);
    /* A network file system tells of a failed write when a descriptor is closed. */
    if (!error && close(dup(stream->file))) error = errno;
    if (error) lost = error;
  }
  return !lost;
}
