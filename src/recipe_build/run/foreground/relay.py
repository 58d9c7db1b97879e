"""A terminal for a rank's debugger, shown on the user's own.

A launcher starts ranks in sessions of their own, which can't share the user's terminal. So keys
are passed on as they are typed, and Ctrl-C is a key like any other.
"""

import contextlib
import os
import select
import termios
import threading
import tty
from collections.abc import Iterator

_BLOCK = 1 << 16
_TICK_SECONDS = 0.1


@contextlib.contextmanager
def relayed_terminal() -> Iterator[str]:
    """Gives its path. The user's terminal is left as it is until something is written there."""
    outer, inner = os.openpty()
    settings, over = termios.tcgetattr(0), threading.Event()
    termios.tcsetattr(inner, termios.TCSANOW, settings)
    termios.tcsetwinsize(inner, termios.tcgetwinsize(0))
    os.set_blocking(outer, False)
    thread = threading.Thread(target=_relay, args=[outer, over])
    thread.start()
    try:
        yield os.ttyname(inner)
    finally:
        over.set()
        thread.join()
        os.close(outer)
        os.close(inner)
        with contextlib.suppress(termios.error):  # It may have hung up.
            termios.tcsetattr(0, termios.TCSADRAIN, settings)


def _relay(outer: int, over: threading.Event) -> None:
    sources, typed = [outer], b""
    with contextlib.suppress(OSError, termios.error), open(1, "wb", closefd=False) as screen:
        while True:
            ready, has_room, _ = select.select(sources, [outer] * bool(typed), [], _TICK_SECONDS)
            termios.tcsetwinsize(outer, termios.tcgetwinsize(0))
            if outer in ready:
                if 0 not in sources:
                    tty.setraw(0, termios.TCSANOW)
                    sources.append(0)
                screen.write(os.read(outer, _BLOCK))
                screen.flush()
            elif over.is_set():
                return
            if has_room:
                typed = typed[os.write(outer, typed) :]
            if 0 in ready:
                typed += os.read(0, _BLOCK)
