"""Copy what tests write from pipes to files.

A test that had the file itself would truncate it by opening /dev/stderr, and its failed writes
would go unseen. A thread does the copying, so that no test waits for a runner that is busy.
"""

import os
import select
import signal
import threading
import time
from collections.abc import Callable

_BLOCK = 1 << 20  # The most that a pipe holds, unless root has changed that.
_MOST_HELD = 16 << 20
_TRICKLE, _PAUSE_SECONDS = 1 << 10, 0.01


class Stream:
    """One pipe and its file. What a full disk refuses is held, and offered again."""

    def __init__(self, pipe: int, path: str) -> None:
        self.pipe: int | None = pipe  # None once it is closed.
        self.loss: str | None = None  # Why some output is not in the file.
        self.is_awaited = False  # Whether the runner is to be woken at its end.
        self._path = path
        self._held = bytearray()

    def add(self, data: bytes, *, last: bool = False) -> None:
        self._held += data
        try:
            while self._held:
                # Not kept open, since descriptors limit how many tests can run.
                file = os.open(self._path, os.O_WRONLY | os.O_APPEND)
                try:
                    del self._held[: os.write(file, self._held)]
                finally:
                    os.close(file)
        except OSError as error:
            if last or len(self._held) > _MOST_HELD or not self._held:
                self.loss = error.strerror
                self._held.clear()


class Capture:
    def __init__(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        self._streams: dict[int, Stream] = {}
        self._lock = threading.Lock()
        self._epoll = select.epoll()
        self._stop = os.eventfd(0)
        self._epoll.register(self._stop, select.EPOLLIN)
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    @property
    def open_pipes(self) -> int:
        return len(self._streams)

    def open(self, path: str) -> tuple[Stream, int]:
        """Make the file empty. Gives its stream, and the end to write to, which the caller owns."""
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666))
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        with self._lock:
            stream = self._streams[reader] = Stream(reader, path)
            self._epoll.register(reader, select.EPOLLIN)
        return stream, writer

    def has_ended(self, stream: Stream) -> bool:
        """Whether no process can write any more. If some can, `wake` is called when none can."""
        with self._lock:
            self._read(stream)
            self._read(stream)  # The first may have found data, and not the end behind it.
            stream.is_awaited = True
            return stream.pipe is None

    def flush(self, stream: Stream, *, close: bool) -> None:
        """Bring the file up to date, or else set `loss`."""
        with self._lock:
            stream.is_awaited = False
            self._read(stream)
            stream.add(b"", last=True)
            if close:
                self._close(stream)

    def close(self) -> None:
        os.eventfd_write(self._stop, 1)
        self._thread.join()
        for stream in list(self._streams.values()):
            self.flush(stream, close=True)
        self._epoll.close()
        os.close(self._stop)

    def _copy(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        while True:
            busy = False
            for pipe, _ in self._epoll.poll():
                if pipe == self._stop:
                    return
                with self._lock:
                    if stream := self._streams.get(pipe):
                        busy |= self._read(stream) > _TRICKLE
            if not busy:  # To wake for each line of each short test would slow the runner down.
                time.sleep(_PAUSE_SECONDS)

    def _read(self, stream: Stream) -> int:
        if stream.pipe is None:
            return 0
        try:
            data = os.read(stream.pipe, _BLOCK)
        except BlockingIOError:
            return 0
        if data:
            stream.add(data)
        else:
            self._close(stream)
            if stream.is_awaited:
                self._wake()
        return len(data)

    def _close(self, stream: Stream) -> None:
        if stream.pipe is not None:
            del self._streams[stream.pipe]
            self._epoll.unregister(stream.pipe)
            os.close(stream.pipe)
            stream.pipe = None
