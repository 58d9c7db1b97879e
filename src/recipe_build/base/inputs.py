"""What a result was computed from, so that it can be redone when any of that changes."""

from __future__ import annotations

import enum
import os
import stat
import time
import zlib
from collections.abc import Mapping

_CLOCK_TICK = 0.012  # File times advance in ticks of up to 10 ms.


class Present(str):
    """Text that changes whenever a file, or a folder's list of entries, does."""

    __slots__ = ()

    @classmethod
    def of(cls, status: os.stat_result) -> Present:
        times = f"{status.st_mtime_ns:x}.{status.st_ctime_ns:x}"
        return cls(f"{times}.{status.st_size:x}.{status.st_ino:x}")


class NoStamp(enum.StrEnum):
    MISSING = ""
    UNSETTLED = "unsettled"  # It could change again unnoticed, so it equals no later stamp.


Stamp = Present | NoStamp  # Each case is text, and is stored as it is.


def stamp(path: str) -> Stamp:
    try:
        return Present.of(os.stat(path))
    except (OSError, ValueError):
        return NoStamp.MISSING


def settled_stamp(path: str) -> Stamp:
    """A stamp that a further change within the same tick of the clock couldn't also have."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return NoStamp.MISSING
    age = time.time() - status.st_ctime
    if status.st_ctime_ns % 1_000_000_000 == 0 and 0 <= age < 2:
        return NoStamp.UNSETTLED  # This file system counts in whole seconds.
    if 0 <= age < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)
    return Present.of(status)


def kind_of(path: str) -> str:
    """`folder`, `program`, `file`, or empty if there is nothing."""
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return ""
    return "folder" if stat.S_ISDIR(mode) else "program" if mode & 0o111 else "file"


class Inputs:
    """Records the files, folders and variables that are read through it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.stamps: dict[str, Stamp] = {}
        self.kinds: dict[str, str] = {}
        self.variables: dict[str, str | None] = {}
        self.digests: dict[str, str | None] = {}

    def watch(self, path: str) -> None:
        """Depend on a file's content, or on a folder's entries. Call it before reading."""
        if path not in self.stamps:
            self.stamps[path] = settled_stamp(path)

    def kind(self, path: str) -> str:
        """Depend only on what kind of thing is at a path, as `kind_of` names it."""
        found = self.kinds.get(path)
        if found is None:
            found = self.kinds[path] = kind_of(path)
        return found

    def getenv(self, name: str) -> str | None:
        value = self.variables[name] = self.environment.get(name)
        return value

    def watch_variable(self, name: str) -> str | None:
        """Like `getenv` for one that is another program's, and whose value is not ours to keep."""
        self.digests[name] = _digest(value := self.environment.get(name))
        return value

    def record(self) -> Record:
        files: Record = {"stamps": self.stamps, "kinds": self.kinds}
        return {**files, "variables": self.variables, "digests": self.digests}

    def merge(self, record: Record) -> None:
        """Also depend on all that another result did."""
        self.stamps = {**record["stamps"], **self.stamps}  # type: ignore[dict-item]
        self.kinds.update(record["kinds"])  # type: ignore[arg-type]
        self.variables.update(record["variables"])
        self.digests.update(record["digests"])


def _digest(value: str | None) -> str | None:
    """Enough to see a change. An idle build has no time to load a real hash."""
    return value and f"{zlib.crc32(os.fsencode(value)):08x}"


Record = Mapping[str, Mapping[str, str | None]]


def first_change(record: Record, environment: Mapping[str, str]) -> str | None:
    """A variable or path that is no longer as recorded, or None if all are."""
    for name, value in record["variables"].items():
        if environment.get(name) != value:
            return f"${name}"
    for name, value in record.get("digests", {}).items():
        if _digest(environment.get(name)) != value:
            return f"${name}"
    for path, value in record["stamps"].items():
        if stamp(path) != value:
            return path
    for path, value in record["kinds"].items():
        if kind_of(path) != value:
            return path
    return None
