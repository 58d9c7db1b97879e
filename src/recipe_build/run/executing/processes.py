"""Start processes and wait for them in one event loop, and see to it that none outlives the run."""

import contextlib
import ctypes
import os
import resource
import secrets
import select
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Self

import psutil

from recipe_build.base import files
from recipe_build.run.executing import cleanup, folders
from recipe_build.run.executing.capture import Capture, Stream
from recipe_build.run.executing.cleanup import SHARED_MEMORY, TAG

_PR_SET_CHILD_SUBREAPER = 36
# Descriptors. Each pipe is counted twice, since a test that is being stopped needs one more.
_USUAL_LIMIT, _RUNNERS_OWN, _OF_A_DEBUGGER, _MOST_DEBUGGERS = 1024, 16, 8, 8
# Its input ends only if the runner dies without a word.
_GUARDIAN = 'read -r line || exec "$@"'


class Supervisor:
    """While it is open, SIGINT, SIGTERM and SIGHUP only set `interrupted`."""

    def __init__(self, shared_folder: str) -> None:
        self.interrupted = False
        self.tag = str(10**9 + secrets.randbelow(8 * 10**9))
        # Exists as long as the run does, for processes on other machines to see.
        self.lease = os.path.join(shared_folder, f".run-{self.tag}")
        self.temporary_root = ""
        self._running: dict[int, bool] = {}  # Each process -> whether it is `kill_only`.
        self._attached = 0
        self._exit = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._catch_signals(stack)
            self._null = _closed_later(stack, os.open(os.devnull, os.O_RDWR))
            self._silence, _ = (_closed_later(stack, end) for end in os.pipe())
            self.temporary_root = folders.make_temporary_root()
            stack.callback(folders.remove, self.temporary_root)
            self._older_memory = os.listdir(SHARED_MEMORY) if os.path.isdir(SHARED_MEMORY) else []
            self._strangers = _children()
            adopt_orphans(True)
            stack.callback(adopt_orphans, False)
            self.capture = Capture(lambda: os.kill(os.getpid(), signal.SIGCHLD))
            stack.callback(self.capture.close)
            self._start_guardian()
            stack.callback(folders.remove, self.lease)
            self._share_out_descriptors()
            stack.callback(self._leave_nothing)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    @property
    def has_descriptors(self) -> bool:
        """Whether there are enough to start one more test."""
        return self.capture.open_pipes < self._most_pipes

    def tag_of(self, serial: int) -> str:
        return f"{self.tag}{serial:09}"

    def spawn(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        tag: str,
        outputs: Sequence[str],
        *,
        endless_input: bool,
        kill_only: bool,
        stdin: str | None = None,
        attached: bool = False,
    ) -> tuple[int, list[Stream]]:
        """Start a process in a session of its own, so that Ctrl-C reaches only the runner.

        Its stdout is copied to the first file of `outputs` and its stderr to the last, and it has
        nothing to read but the file `stdin`. If `kill_only`, it is never sent SIGTERM. With no
        `outputs` it writes to the runner's. If `attached`, it has its input and its Ctrl-C too.
        """
        streams, ends = [], [0 if attached else self._silence if endless_input else self._null]
        ends += [] if outputs else [1, 2]
        with contextlib.ExitStack() as stack, cleanup.passing_on(tag):
            if stdin:
                ends[0] = stack.enter_context(open(stdin, "rb")).fileno()
            for path in dict.fromkeys(outputs):
                stream, writer = self.capture.open(path)
                streams.append(stream)
                ends.append(_closed_later(stack, writer))
            pid = _spawn(command, {**env, TAG: tag}, ends, cwd, not attached)
        self._running[pid] = kill_only
        self._attached = pid if attached else self._attached
        return pid, streams

    def wait(self, seconds: float, others: Sequence[int] = ()) -> list[tuple[int, int]]:
        """Processes that have ended, with their exit codes: negative for a signal. May be none.

        It also returns once one of the descriptors in `others` can be read.
        """
        poll = select.poll()
        for descriptor in (self._wakeup, *others):
            poll.register(descriptor, select.POLLIN)
        if self._wakeup in dict(poll.poll(min(max(seconds, 0), 3600) * 1000)):
            os.read(self._wakeup, 4096)
        ended = [found for pid in self._running if (found := os.waitpid(pid, os.WNOHANG))[0]]
        for pid, _ in ended:
            del self._running[pid]
        self._reap_orphans()
        return [(pid, os.waitstatus_to_exitcode(status)) for pid, status in ended]

    def stop(self, tag: str, roots: Collection[int] = (), everywhere: bool = False) -> None:
        """End every process that carries a tag or descends from `roots`. Safe in any thread."""
        kill_only = [pid for pid in roots if self._running.get(pid)]
        cleanup.stop(tag, roots, everywhere, self._older_memory, kill_only)

    def stop_all(self) -> None:
        self.stop(self.tag, list(self._running))

    def _share_out_descriptors(self) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        limit = max(soft, min(hard, _USUAL_LIMIT))  # A launcher needs several for each rank.
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
        free = limit - len(os.listdir("/proc/self/fd")) - _RUNNERS_OWN
        debuggers = max(1, min(_MOST_DEBUGGERS, free // 8 // _OF_A_DEBUGGER))
        self.debuggers = threading.Semaphore(debuggers)
        self._most_pipes = (free - debuggers * _OF_A_DEBUGGER) // 2

    def _reap_orphans(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while child := _ended_child():
                if child in self._running or child in self._strangers:
                    return
                os.waitpid(child, 0)

    def _catch_signals(self, stack: contextlib.ExitStack) -> None:
        def interrupt(number: int, _: object) -> None:
            if number != signal.SIGINT or self._attached not in self._running:
                self.interrupted = True

        self._wakeup, writer = (_closed_later(stack, end) for end in os.pipe())
        os.set_blocking(writer, False)
        stack.callback(
            signal.set_wakeup_fd, signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        )
        # Only a signal with a handler wakes the loop.
        stack.callback(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, lambda *_: 0))
        if signal.getsignal(signal.SIGQUIT) == signal.SIG_IGN:  # Tests would inherit that.
            signal.signal(signal.SIGQUIT, lambda *_: 0)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                stack.callback(signal.signal, number, signal.signal(number, interrupt))

    def _start_guardian(self) -> None:
        older = os.path.join(self.temporary_root, "older-memory")
        files.write_atomically(older, "\0".join(self._older_memory))
        reader, self._lifeline = os.pipe()
        sweep = [sys.executable, "-Pm", cleanup.__name__, self.tag, self.temporary_root, self.lease]
        command = ["/bin/sh", "-c", _GUARDIAN, "recipe-guardian", *sweep]
        self._guardian = _spawn(command, os.environ, (reader, self._null))
        os.close(reader)

    def _leave_nothing(self) -> None:
        if self._running:
            self.stop_all()
        with contextlib.suppress(OSError):
            os.write(self._lifeline, b"\n")
        os.close(self._lifeline)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._guardian, 0)
        self._running.clear()
        self._reap_orphans()
        if left := _children() - self._strangers:
            self.stop(self.tag, left)
            self._reap_orphans()


def _spawn(
    command: Sequence[str],
    env: Mapping[str, str],
    streams: Sequence[int],
    cwd: str | None = None,
    own_session: bool = True,
) -> int:
    process = subprocess.Popen(
        command,
        executable=shutil.which(command[0]),  # By the runner's PATH, not the test's.
        env=env,
        cwd=cwd,
        stdin=streams[0],
        stdout=streams[1],
        stderr=streams[-1],
        close_fds=False,
        start_new_session=own_session,
    )
    process.returncode = 0  # Or else subprocess would reap it, and take its exit status.
    return process.pid


def _closed_later(stack: contextlib.ExitStack, descriptor: int) -> int:
    stack.callback(os.close, descriptor)
    return descriptor


def _ended_child() -> int | None:
    found = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    return found.si_pid if found else None


def _children() -> set[int]:
    """This process's children. Having none, which is usual, costs one system call to learn."""
    try:
        _ended_child()
    except ChildProcessError:
        return set()
    return {child.pid for child in psutil.Process().children()}


def adopt_orphans(enabled: bool) -> None:
    """Become the parent of descendants that lose theirs."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (enabled, 0, 0, 0)))
