"""End all the processes of a test, and delete the shared memory that they leave.

Ranks leave their process group, and daemons their parent, so each also carries a tag: a number
that starts with its run's. It is in the environment, which launchers pass on, and in the limit on
file locks, which Linux ignores and `env -i` leaves alone. Run as a program, this cleans up after a
runner that was killed.
"""

import contextlib
import os
import resource
import signal
import sys
import time
from collections.abc import Collection, Iterable, Iterator

import psutil

from recipe_build.run.executing import folders

TAG = "_RECIPE_TEST"
SHARED_MEMORY = "/dev/shm"
_GRACE_SECONDS = 2.0  # For a launcher to end its ranks on other machines.
_KILL_SECONDS = 5.0


@contextlib.contextmanager
def passing_on(tag: str) -> Iterator[None]:
    """Processes that are started meanwhile get the tag as their limit."""
    limits = resource.getrlimit(psutil.RLIMIT_LOCKS)
    with contextlib.suppress(ValueError):  # There is a hard limit.
        resource.setrlimit(psutil.RLIMIT_LOCKS, (int(tag), limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(psutil.RLIMIT_LOCKS, limits)


def find(tag: str, roots: Collection[int], everywhere: bool) -> list[psutil.Process]:
    """The live processes whose tag starts with `tag`, `roots`, and the descendants of both."""
    me = psutil.Process()
    candidates = list(psutil.process_iter()) if everywhere else me.children(recursive=True)
    children: dict[int, list[psutil.Process]] = {}
    found = []
    for process in candidates:
        with contextlib.suppress(psutil.Error, OSError):
            if process != me and process.uids().real == os.getuid() and _is_alive(process):
                children.setdefault(process.ppid(), []).append(process)
                if process.pid in roots or _has_tag(process, tag):
                    found.append(process)
    for process in found:
        found += children.pop(process.pid, [])
    return list(dict.fromkeys(found))


def stop(
    tag: str,
    roots: Collection[int],
    everywhere: bool,
    older_memory: Collection[str] | None,
    kill_only: Collection[int] = (),
) -> None:
    """Ask those processes to end, then make them. Files in `older_memory` aren't theirs."""
    processes = find(tag, roots, everywhere)
    memory = set() if older_memory is None else _shared_memory(processes) - set(older_memory)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(signal.SIGKILL if process.pid in kill_only else signal.SIGTERM)
    _wait(processes, _GRACE_SECONDS)
    deadline = time.monotonic() + _KILL_SECONDS
    while processes and time.monotonic() < deadline:  # Again, for those forked meanwhile.
        survivors = [process.pid for process in processes if _is_alive(process)]
        processes = find(tag, survivors, everywhere)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        _wait(processes, 1)
    for name in memory:
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(SHARED_MEMORY, name))


def _has_tag(process: psutil.Process, tag: str) -> bool:
    with contextlib.suppress(psutil.Error):
        limit = str(process.rlimit(psutil.RLIMIT_LOCKS)[0])
        if limit.startswith(tag):
            return True
    return process.environ().get(TAG, "").startswith(tag)


def _wait(processes: list[psutil.Process], seconds: float) -> None:
    # psutil's own wait would reap them, and take their exit status from the supervisor.
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    try:
        if not process.is_running():
            return False
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False


def _shared_memory(processes: Iterable[psutil.Process]) -> set[str]:
    paths = set()
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            paths |= {file.path for file in process.open_files()}
            paths |= {mapping.path for mapping in process.memory_maps()}
    return {os.path.basename(path) for path in paths if os.path.dirname(path) == SHARED_MEMORY}


if __name__ == "__main__":
    run_tag, temporary_root, lease = sys.argv[1:]
    try:
        with open(os.path.join(temporary_root, "older-memory"), errors="surrogateescape") as names:
            older: list[str] | None = names.read().split("\0")
    except OSError:
        older = None
    folders.remove(lease)
    stop(run_tag, (), everywhere=True, older_memory=older)
    folders.remove(temporary_root)
