"""Run a command with a network or a host name of its own, in Linux namespaces.

Open MPI 5 needs both for simulated nodes: its daemons pass over any interface that is marked as
loopback, and it tells nodes apart by their names. The network leads nowhere, and goes away with its
last process. This file is run by its path, and imports nothing of recipe's.
"""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import struct
import sys

SUBNET = "203.0.113.0/24"  # Reserved for examples.
_ADDRESS = bytes([203, 0, 113, 1])
_INTERFACE = b"recipe0"
_CLONE_NEWUTS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x4000000, 0x10000000, 0x40000000
_SIOCSIFFLAGS, _SIOCSIFADDR, _SIOCBRADDBR = 0x8914, 0x8916, 0x89A0
_IFF_UP = 1

# The words to put before a command. The second is followed by the name.
WITH_NETWORK = (sys.executable, "-I", "-S", __file__, "network")
WITH_HOST_NAME = (*WITH_NETWORK[:-1], "host")


def _unshare(kind: int) -> None:
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    # Root needs no user namespace, and in one would lose its right to other users' files.
    if unshare(kind) == 0:
        return
    user, group = os.geteuid(), os.getegid()
    if unshare(_CLONE_NEWUSER | kind) != 0:
        number = ctypes.get_errno()
        at_limit = number == errno.ENOSPC  # Which has nothing to do with a disk.
        raise OSError(number, "the system allows no more" if at_limit else os.strerror(number))
    same = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in same.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def _add_interfaces() -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        # A bridge with no ports: it takes one call, and more kernels have it than have `dummy`.
        fcntl.ioctl(handle, _SIOCBRADDBR, struct.pack("16s", _INTERFACE))
        address = struct.pack("16sH2x4s16x", _INTERFACE, socket.AF_INET, _ADDRESS)
        fcntl.ioctl(handle, _SIOCSIFADDR, address)
        for name in (b"lo", _INTERFACE):
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", name, _IFF_UP))


def _run(what: str, command: list[str]) -> None:
    try:
        if what == "network":
            _unshare(_CLONE_NEWNET)
            _add_interfaces()
        else:
            _unshare(_CLONE_NEWUTS)
            socket.sethostname(command.pop(0))
    except OSError as error:
        sys.exit(f"recipe: no {what} namespace can be made: {error.strerror}")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"recipe: cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    _run(sys.argv[1], sys.argv[2:])
