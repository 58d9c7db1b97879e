"""A script's `mpiexec`: `client.py SOCKET ARGUMENT…`.

It starts what the runner tells it to, with the script's own output, and exits with the status that
the runner finds. This file is run by its path, and imports nothing of recipe's.
"""

import contextlib
import json
import os
import signal
import socket
import stat
import subprocess
import sys
import threading


def _variables() -> dict[str, str]:
    """As they were given. Python itself may have added LC_CTYPE since."""
    with open("/proc/self/environ", "rb") as file:
        entries = map(os.fsdecode, file.read().split(b"\0"))
    return dict(entry.partition("=")[::2] for entry in entries if "=" in entry)


def _has_input() -> bool:
    return sys.stdin is not None and not stat.S_ISCHR(os.fstat(0).st_mode)


def _copy_input(path: str) -> None:
    with contextlib.suppress(BrokenPipeError), open(path, "wb") as copy:
        while block := os.read(0, 1 << 16):
            copy.write(block)
            copy.flush()


def _main(address: str, *arguments: str) -> int:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    answers = connection.makefile("rb")

    def tell(message: object) -> None:
        connection.sendall(json.dumps(message).encode() + b"\n")

    tell([arguments, os.getcwd(), _variables(), _has_input()])
    order = json.loads(answers.readline())
    if "refusal" in order:
        print(f"recipe: {order['refusal']}", file=sys.stderr)
        return 1
    if "as_written" in order:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvpe(order["as_written"][0], order["as_written"], order["env"])
    if order["stdin"] and os.path.isfile(order["stdin"]):
        _copy_input(order["stdin"])
    elif order["stdin"]:
        threading.Thread(target=_copy_input, args=[order["stdin"]], daemon=True).start()
    # Hydra passes the end of its input on to the first node, and dies if that has finished.
    endless, _ = os.pipe()
    launcher = subprocess.Popen(order["command"], env=order["env"], stdin=endless, close_fds=False)
    tell(launcher.pid)
    tell(launcher.wait())
    return int(answers.readline())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(_main(*sys.argv[1:]))
    except (OSError, ValueError) as error:
        sys.exit(f"recipe: this test's mpiexec cannot start the job: {error}")
