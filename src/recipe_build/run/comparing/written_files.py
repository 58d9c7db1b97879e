"""Tell the files that an attempt wrote from those that were in its folder before it."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterable

_CLOCK_STEP_NS = 2_000_000_000  # Some file systems date files to the second, or to two.


class WrittenFiles:
    """Made once the folder is filled, and before the test starts."""

    def __init__(self, folder: str, names: Iterable[str]) -> None:
        self._folder = folder
        self._before = {name: _stamp_to_outdate(self.path(name)) for name in names}

    def path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def paths(self) -> list[str]:
        return [*map(self.path, self._before)]

    def lack(self, name: str) -> str | None:
        """Why it is no result of this attempt."""
        stamp = _stamp(self.path(name))
        if stamp is None:
            return f"it wrote no file {name}"
        if stamp == self._before[name]:
            return f"it did not write {name}, which was there before it started"
        return None


def _stamp_to_outdate(path: str) -> tuple[int, int, int] | None:
    """A file that is only just written is dated back, or the next write might not change that."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and time.time_ns() - status.st_mtime_ns < _CLOCK_STEP_NS:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - _CLOCK_STEP_NS))
    return _stamp(path)


def _stamp(path: str) -> tuple[int, int, int] | None:
    # Opened, since NFS may otherwise answer with what it knew before another node wrote.
    with contextlib.suppress(OSError):
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        status = os.fstat(file)
        os.close(file)
        if stat.S_ISREG(status.st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None
