"""What ctest checks and sets just as a test starts. A fixture may have made what it needs."""

import os
import re
from collections.abc import Mapping

from recipe_build.adopt.ctest.command import Command, bad_modifications
from recipe_build.adopt.ctest.listing import NOT_IN_THIS_CONFIGURATION, ListedTest
from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import first_bytes


def why_not_started(test: ListedTest, command: Command) -> str | None:
    """ctest fails such a test, even one with WILL_FAIL."""
    if list(test.command) == [NOT_IN_THIS_CONFIGURATION]:
        return "it is not available in this configuration"
    for entry in bad_modifications(test):
        return f"`{entry}` is no ENVIRONMENT_MODIFICATION"
    for file in test.items("REQUIRED_FILES"):
        if not os.path.exists(os.path.join(test.folder, file)):
            return f"a required file is missing: {file}"
    if command.words and "/" in command.words[0]:
        return _why_not_executable(command.words[0], test.folder)
    return None


def with_environment(env: Mapping[str, str | None], program: str) -> list[str]:
    """The words that go before a program to set variables, or with None to unset them.

    Like ctest, `env` gives a script that has no `#!` to the shell.
    """
    words = ["env", *(f"-u{name}" for name, text in env.items() if text is None), "--"]
    words += [f"{name}={text}" for name, text in env.items() if text is not None]
    # `env` would take such a path for one more variable.
    return [*words, "/bin/sh", "-c", 'exec "$@"', "sh"] if "=" in program else words


def _why_not_executable(program: str, folder: str) -> str | None:
    if not os.path.exists(program):
        return f"cannot start: {shown_path(program)}: No such file or directory"
    if os.path.isdir(program) or not os.access(program, os.X_OK):
        return f"cannot start: {shown_path(program)}: Permission denied"
    line = re.match(rb"#![ \t]*([^ \t\n\0]+)", first_bytes(program, 256))
    if line and not os.access(os.path.join(folder, os.fsdecode(line[1])), os.X_OK):
        return f"cannot start: {shown_path(program)}: its `#!` line names no program"
    return None
