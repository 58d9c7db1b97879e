"""End a built-in function that doesn't, such as `matches` with a regex that backtracks forever."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

from recipe_build.language import functions, limits

_SECONDS = 1  # Of processor time, so that a busy machine changes nothing.


@contextlib.contextmanager
def watchdog() -> Iterator[None]:
    """The regex engine attends to signals, which makes them the one way to stop it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    last: FrameType | None = None
    fired = False

    def look(number: int, frame: FrameType | None) -> None:
        nonlocal last, fired
        if frame and frame.f_code.co_filename == functions.__file__ and (frame is last or fired):
            fired = True
            raise limits.LimitError("this call takes too many seconds", _SECONDS)
        last = frame

    previous = signal.signal(signal.SIGVTALRM, look)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS / 2, _SECONDS / 2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
