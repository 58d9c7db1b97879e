"""Keep Ninja from taking an output for up to date when it isn't."""

from __future__ import annotations

import contextlib
import os

from recipe_build.base.diagnostics import warn
from recipe_build.base.files import locked
from recipe_build.state import layout, ledger
from recipe_build.state.leftovers import logged_outputs, remove_outputs


def reconcile(build_dir: str, started: int | None = None) -> dict[str, str]:
    """Distrust the outputs whose inputs have changed. Returns them, each with the file that has.

    After a Ninja of recipe's own, `started` is the file time at which that began.
    """
    if ledger.is_current(build_dir):
        return {}
    from recipe_build.state.audit import audit  # An idle build gets by without it.

    return audit(build_dir, started)


def after_killed_build(build_dir: str) -> None:
    """Compilers outlive a killed recipe or Ninja, and hold the lock that they inherited."""
    marker = f"{build_dir}/{layout.RUNNING}"
    with locked(marker, holder="the rest of a killed build"):
        started = os.stat(marker).st_mtime_ns
        remove_unfinished(build_dir, started)
        reconcile(build_dir, started)
        os.unlink(marker)


def remove_unfinished(build_dir: str, since: int) -> None:
    """Outputs written by a command that didn't succeed. Ninja's log may vouch for an older one."""
    logged = logged_outputs(build_dir)
    unfinished = [
        output
        for output, finished in logged.items()
        if finished < since <= _modified(f"{build_dir}/{output}")
    ]
    remove_outputs(build_dir, unfinished)


def remove_future_outputs(build_dir: str, now: int) -> None:
    """What was built while the clock was ahead would look newer than any edit."""
    early = [
        output
        for output, finished in logged_outputs(build_dir).items()
        if max(finished, _modified(f"{build_dir}/{output}")) > now
    ]
    if early:
        warn("some built files, or their inputs, are dated in the future; building them again")
    remove_outputs(build_dir, early)
    with contextlib.suppress(OSError):
        os.utime(f"{build_dir}/{layout.NINJA_LOG}")


def date_log_by_its_entries(build_dir: str) -> None:
    """Ninja 1.11 logs the date of an input from the future, and then ignores edits until then."""
    log = f"{build_dir}/{layout.NINJA_LOG}"
    latest = max(logged_outputs(build_dir).values(), default=0)
    if latest > _modified(log):
        with contextlib.suppress(OSError):
            os.utime(log, ns=(latest, latest))


def _modified(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
