"""Start processes and wait for them in one event loop, and see to it that none outlives the run."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Self

from recipe_build.base import files
from recipe_build.run.executing import folders

TAG = "_RECIPE_TEST"
SHARED_MEMORY = "/dev/shm"
_LOG_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_PR_SET_CHILD_SUBREAPER = 36
_RESET_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT)  # Python or a shell ignores them.
# Its input ends only if the runner dies without a word.
_GUARDIAN = 'read -r line || exec "$@"'


class Supervisor:
    """While it is open, SIGINT, SIGTERM and SIGHUP only set `interrupted`."""

    def __init__(self) -> None:
        self.interrupted = False
        self.tag = os.urandom(8).hex() + "."
        self.temporary_root = ""
        self._watched: dict[int, int] = {}  # A pidfd -> its process.
        self._polled: set[int] = set()  # Where there are no pidfds.
        self._running: dict[int, bool] = {}  # Each process -> whether it is `kill_only`.
        self._exit = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._catch_signals(stack)
            self._null = _closed_later(stack, os.open(os.devnull, os.O_RDWR))
            self._silence, _ = (_closed_later(stack, end) for end in os.pipe())
            self._home = os.getcwd()
            self.temporary_root = folders.make_temporary_root()
            stack.callback(folders.remove, self.temporary_root)
            self._older_memory = os.listdir(SHARED_MEMORY) if os.path.isdir(SHARED_MEMORY) else []
            self._strangers = _children()
            self._adopts = _adopt_orphans(True)
            stack.callback(_adopt_orphans, False)
            self._start_guardian()
            stack.callback(self._leave_nothing)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def spawn(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        output: str,
        errors: str | None,
        *,
        endless_input: bool,
        kill_only: bool,
    ) -> int:
        """Start a process in a session of its own, so that Ctrl-C reaches only the runner.

        It writes to the files `output` and `errors`, and has nothing to read. If `kill_only`, it is
        never sent SIGTERM.
        """
        streams = []
        try:
            for path in filter(None, (output, errors)):
                streams.append(os.open(path, _LOG_FLAGS, 0o666))
            os.chdir(cwd)  # Python's posix_spawn can't, and is much quicker than subprocess.
            source = self._silence if endless_input else self._null
            pid = _spawn(command, env, (source, streams[0], streams[-1]))
        finally:
            for stream in streams:
                os.close(stream)
            with contextlib.suppress(OSError):
                os.chdir(self._home)
        self._running[pid] = kill_only
        try:
            pidfd = os.pidfd_open(pid)
        except (AttributeError, OSError):
            signal.signal(signal.SIGCHLD, lambda *_: None)  # Only a handled signal wakes the loop.
            self._polled.add(pid)
        else:
            self._watched[pidfd] = pid
            self._poll.register(pidfd, select.POLLIN)
        return pid

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        """Processes that have ended, with their exit codes: negative for a signal. May be none."""
        ended = self._reap_polled()
        for descriptor, _ in self._poll.poll(0 if ended else min(max(seconds, 0), 3600) * 1000):
            if descriptor in self._watched:
                pid = self._watched.pop(descriptor)
                self._poll.unregister(descriptor)
                os.close(descriptor)
                ended.append(os.waitpid(pid, 0))
            else:
                os.read(descriptor, 4096)
        ended += self._reap_polled()
        for pid, _ in ended:
            del self._running[pid]
        self._reap_orphans()
        return [(pid, os.waitstatus_to_exitcode(status)) for pid, status in ended]

    def stop(self, tag: str, roots: Collection[int] = ()) -> None:
        """End every process that carries a tag or descends from `roots`. Safe in any thread."""
        from recipe_build.run.executing import cleanup

        kill_only = [pid for pid in roots if self._running.get(pid)]
        cleanup.stop(tag, roots, not self._adopts, self._older_memory, kill_only)

    def stop_all(self) -> None:
        self.stop(self.tag, list(self._running))

    def _reap_polled(self) -> list[tuple[int, int]]:
        if not self._polled:
            return []
        ended = [found for pid in self._polled if (found := os.waitpid(pid, os.WNOHANG))[0]]
        self._polled.difference_update(pid for pid, _ in ended)
        return ended

    def _reap_orphans(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while self._adopts and (child := _ended_child()):
                if child in self._running or child in self._strangers:
                    return
                os.waitpid(child, 0)

    def _catch_signals(self, stack: contextlib.ExitStack) -> None:
        def interrupt(*_: object) -> None:
            self.interrupted = True

        reader, writer = (_closed_later(stack, end) for end in os.pipe())
        os.set_blocking(writer, False)
        self._poll = select.poll()
        self._poll.register(reader, select.POLLIN)
        stack.callback(
            signal.set_wakeup_fd, signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        )
        # Exit codes are lost if SIGCHLD came to us ignored.
        stack.callback(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, signal.SIG_DFL))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                stack.callback(signal.signal, number, signal.signal(number, interrupt))

    def _start_guardian(self) -> None:
        older = os.path.join(self.temporary_root, "older-memory")
        files.write_atomically(older, "\0".join(self._older_memory))
        reader, self._lifeline = os.pipe()
        sweep = [sys.executable, "-Pm", f"{__package__}.cleanup", self.tag, self.temporary_root]
        command = ["/bin/sh", "-c", _GUARDIAN, "recipe-guardian", *sweep]
        self._guardian = _spawn(command, os.environ, (reader, self._null, self._null))
        os.close(reader)

    def _leave_nothing(self) -> None:
        if self._running:
            self.stop_all()
        with contextlib.suppress(OSError):
            os.write(self._lifeline, b"\n")
        os.close(self._lifeline)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._guardian, 0)
        for pidfd in self._watched:
            os.close(pidfd)
        self._running.clear()
        self._reap_orphans()
        if (left := _children() - self._strangers) or not self._adopts:
            self.stop(self.tag, left)
            self._reap_orphans()


def _spawn(command: Sequence[str], env: Mapping[str, str], streams: Sequence[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, number) for number, source in enumerate(streams)]
    try:
        return os.posix_spawnp(
            command[0], [*command], env, file_actions=actions, setsid=True, setsigdef=_RESET_SIGNALS
        )
    except NotImplementedError:  # A Python built for an old C library, as conda-forge's is.
        return _spawn_with_subprocess(command, env, streams)


def _spawn_with_subprocess(
    command: Sequence[str], env: Mapping[str, str], streams: Sequence[int]
) -> int:
    import shutil
    import subprocess

    stdin, stdout, stderr = streams
    process = subprocess.Popen(
        command,
        executable=shutil.which(command[0]),  # By the runner's PATH, as posix_spawnp does.
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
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
    except AttributeError:
        pass
    import psutil

    return {child.pid for child in psutil.Process().children()}


def _adopt_orphans(enabled: bool) -> bool:
    """Become the parent of descendants that lose theirs, on Linux. Returns whether that worked."""
    try:
        import ctypes

        arguments = map(ctypes.c_ulong, (enabled, 0, 0, 0))
        return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *arguments) == 0)
    except (ImportError, AttributeError, OSError):
        return False
