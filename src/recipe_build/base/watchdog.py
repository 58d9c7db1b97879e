"""End a search by a user's regular expression that would backtrack forever."""

import contextlib
import signal
from collections.abc import Callable, Iterator
from types import FrameType

_TICK = 0.1  # Of processor time, so that a busy machine changes nothing.


@contextlib.contextmanager
def watchdog(function: Callable[..., object], seconds: float, error: Exception) -> Iterator[None]:
    """Raise `error` in `function`, once its calls have taken this long in all.

    The regex engine attends to signals, which makes them the one way to stop it.
    """

    def look(number: int, frame: FrameType | None) -> None:
        nonlocal seconds
        if frame and frame.f_code is function.__code__:
            seconds -= _TICK
            if seconds < 0:
                raise error

    with contextlib.ExitStack() as undo:
        with contextlib.suppress(ValueError):  # Only the main thread gets signals.
            undo.callback(signal.signal, signal.SIGVTALRM, signal.signal(signal.SIGVTALRM, look))
            undo.callback(signal.setitimer, signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
        yield
