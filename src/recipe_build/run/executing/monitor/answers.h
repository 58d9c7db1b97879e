/* How the monitor answers the runner's questions about its rank. */
#pragma once
#include <sys/types.h>

/* Before the command starts. `files` is the monitor's argument. */
void prepare_answers(const char *files);
/* To be called a few times a second. */
void answer_any_question(pid_t command);
