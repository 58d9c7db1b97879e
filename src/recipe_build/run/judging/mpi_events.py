"""What a rank did with MPI, from the lines `EVENT PID VALUE` that its hooks and monitor wrote."""

import contextlib
import re
from collections import defaultdict

from attrs import frozen

_MONITOR = 0  # In place of a process, for what the monitor heard of PMI.


@frozen
class MpiUse:
    processes: int = 0  # How many started MPI.
    started: bool = False
    unfinalized: bool = False  # Whether a process started MPI and has not finalized it.
    starting: bool = False  # Whether one is still in MPI_Init.
    world_size: int | None = None  # The greatest that was seen, if any was.
    abort_code: int | None = None  # As an exit code.
    fatal: bool = False  # Whether the library itself ended the job.
    exit_code: int = 0  # As far as the hooks saw.
    spawned: bool = False
    strict: bool = False  # Whether the hooks of --mpi-strict took effect.
    stranger: bool = False  # Whether it spoke PMI to a launcher that doesn't.


def read_mpi_use(path: str) -> MpiUse:
    values: defaultdict[str, dict[int, int]] = defaultdict(dict)  # Event -> process -> value.
    with contextlib.suppress(FileNotFoundError), open(path, errors="replace") as file:
        for event, pid, value in re.findall(r"^(\w+) (\d+) (-?\d+)\n", file.read(), re.MULTILINE):
            values[event][int(pid)] = int(value)
    parents = values["init"]
    # The hooks know better than the monitor. A child of an MPI process, such as a death test, may
    # start MPI for itself, and is its parent's to judge.
    hooked = {pid for pid in parents if pid != _MONITOR}
    ranks = {pid for pid in hooked if parents[pid] not in hooked} or set(parents)
    aborts = [code % 256 for pid, code in values["abort"].items() if pid in ranks]
    return MpiUse(
        processes=len(ranks),
        started=bool(ranks),
        unfinalized=not ranks.issubset(values["finalize"]),
        starting=not hooked.issubset(values["size"]),
        world_size=max(values["size"].values(), default=0) or None,
        abort_code=aborts[0] if aborts else None,
        fatal=not ranks.isdisjoint(values["fatal"]),
        exit_code=max((code % 256 for code in values["exit"].values()), default=0),
        spawned=bool(values["spawn"]),
        strict=bool(values["strict"]),
        stranger=bool(values["stranger"]),
    )
