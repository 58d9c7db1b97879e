#pragma once

/* For a rank that is about to abort its job. */
__attribute__((visibility("hidden"))) void write_stack_of_abort(void);
