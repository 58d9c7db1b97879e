"""Connect a test's ranks to the runner's own input and output, past their launcher.

A launcher gives ranks pipes, and passes input on in its own way or not at all. So on this machine
a rank opens the terminal itself. Ranks elsewhere write through the launcher, and have no input.
"""

import contextlib
import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence

from recipe_build.run.foreground import Foreground
from recipe_build.run.foreground.relay import relayed_terminal
from recipe_build.state.manifest import Test

_RANK = '"${_RECIPE_RANK:-0}"'


@contextlib.contextmanager
def connected(test: Test, debugger: Sequence[str], rank: int) -> Iterator[Foreground]:
    """`debugger` goes before the program of `rank`, unless it is empty."""
    if not test.ranks or not (test.launch or debugger):
        yield Foreground(test.name, debugger, is_attached=True, passes_output=True)
        return
    with contextlib.ExitStack() as held:
        folder = held.enter_context(tempfile.TemporaryDirectory(prefix="recipe-"))
        status = f"{folder}/status" if debugger else None
        is_relayed = bool(debugger) and os.isatty(0) and os.isatty(1)
        if is_relayed:
            terminal = shlex.quote(held.enter_context(relayed_terminal()))
            # Only as its controlling terminal can it bring Ctrl-C to the debugger.
            lines, start = [f"exec >{terminal} 2>&1"], f"<>{terminal} setsid -c "
        else:
            lines, start = _redirections(folder, test, rank), ""
        if status:
            own = f'{start}{shlex.join(debugger)} "$@"; echo $? >{shlex.quote(status)}; exit'
            lines.append(f"if [ {_RANK} = {rank} ]; then {own}; fi")
        script = "\n".join([*lines, 'exec "$@"'])
        wrap = ["/bin/sh", "-c", script, "recipe"]
        yield Foreground(test.name, wrap, False, not is_relayed, status)


def _redirections(folder: str, test: Test, rank: int) -> list[str]:
    """A rank that can't see `folder` is on another machine."""
    here = f"[ ! -d {shlex.quote(folder)} ]"
    lines = [
        f"{here} || exec {number}>{shlex.quote(name)}"
        for number in (1, 2)
        if (name := _terminal(number)) and test.launch
    ]
    if rank or not test.stdin:
        source = _terminal(0) or _fed_pipe(f"{folder}/input")
        lines.append(f"{here} || [ {_RANK} != {rank} ] || exec <{shlex.quote(source)}")
    return lines


def _terminal(descriptor: int) -> str | None:
    """Its path, if it is one that can be opened again: after `su`, it is another user's."""
    with contextlib.suppress(OSError):
        name = os.ttyname(descriptor)
        return name if os.access(name, os.R_OK | os.W_OK) else None
    return None


def _fed_pipe(path: str) -> str:
    def feed() -> None:
        with (
            contextlib.suppress(OSError),
            open(path, "wb", buffering=0) as pipe,
            open(0, "rb", buffering=0, closefd=False) as source,
        ):
            shutil.copyfileobj(source, pipe)

    os.mkfifo(path)
    threading.Thread(target=feed, daemon=True).start()
    return path
