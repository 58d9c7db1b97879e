/* The parts of the monitor. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

enum { BLOCK = 1 << 16 };

/* monitor.c */
extern const char *files; /* How the names of this rank's files start. */
int checked(int result, const char *what);
int open_to_append(const char *suffix);
void shut(int *descriptor);

/* output.c */
struct stream {
  int pipe, writer, file;
  char *held; /* What the file has not taken yet. */
  size_t size;
};
extern struct stream streams[2];
extern int lost; /* An errno. */
void open_stream(struct stream *stream, const char *suffix);
void copy_waiting_output(void);
bool output_is_saved(void);

/* pmi.c */
extern int rank_pmi, launcher_pmi;
int intercept_pmi(bool expect_strangers);
void hand_over_pmi(int descriptor);
void relay(int *from, int *to);

/* answers.c */
void prepare_answers(void);
void answer_any_question(pid_t command); /* To be called a few times a second. */
