"""What the `recipe` command exits with. Scripts rely on these numbers."""

from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1  # A build, a test or a job failed, or `--check` found a difference.
    MISTAKE = 2  # In the recipe, its surroundings or the command line.
    NO_TESTS = 4  # No test matched, or all were skipped.
    INTERRUPTED = 130  # As a shell reports SIGINT.
    BROKEN_PIPE = 141  # As a shell reports SIGPIPE.
