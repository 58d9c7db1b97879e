"""Which hooks a test's processes get: from their monitor, or else from the runner."""

import functools
import os
import re
from collections.abc import Mapping

from recipe_build.base.files import first_bytes
from recipe_build.run.executing import environment
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.run_context import RunContext
from recipe_build.state.manifest import Test

_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/")


def for_first_process(
    env: Mapping[str, str], test: Test, context: RunContext, files: AttemptFiles
) -> dict[str, str]:
    """The variables of a test that has no monitor, or of its launcher, which may spawn."""
    monitor, stacks = context.monitor, {} if files.ranks else {"_RECIPE_STACKS": files.stack}
    if monitor and files.events:
        return environment.with_hooks({**env, **stacks}, test, monitor.local_hooks, files.events)
    if monitor and context.variation.mpi_strict and not files.remote:  # It may run `mpiexec`.
        return _with_library({**env, **stacks}, monitor.local_hooks)
    if files.ranks or context.wrap or not _is_own_program(test):
        return dict(env)
    if not (library := context.stack_hooks()):
        return dict(env)
    return _with_library({**env, **stacks, "_RECIPE_STACKS_OF": test.command[0]}, library)


def _is_own_program(test: Test) -> bool:
    """Not one with another word size or another C library, which couldn't load the hooks."""
    program = test.command[0]
    is_foreign = not os.path.isabs(program) or program.startswith(_SYSTEM_FOLDERS)
    if is_foreign and not test.target:
        return False
    return _loader_of(program) is not None and _loader_of(program) == _loader_of("/bin/sh")


@functools.cache
def _loader_of(path: str) -> str | None:
    """A dynamically linked program names it right after its headers."""
    found = re.match(rb"(?s)\x7fELF.*?\0(/[!-~]*/ld[\w.-]*\.so[\d.]*)\0", first_bytes(path, 4096))
    return os.path.realpath(os.fsdecode(found[1])) if found else None


def _with_library(env: Mapping[str, str], library: str) -> dict[str, str]:
    preload = ":".join(filter(None, [env.get("LD_PRELOAD"), library]))
    return environment.allowing_preloads({**env, "LD_PRELOAD": preload})
