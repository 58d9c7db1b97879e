"""Reading text as people save it, and writing files so that a crash loses nothing."""

from __future__ import annotations

import codecs
import contextlib
import fcntl
import mmap
import os
import stat
import sys
from collections.abc import Container, Iterable, Iterator, Mapping

from recipe_build.base.diagnostics import RecipeError, Source, Span, shown_path

_SMALL_FILE = 16_384


def decode(data: bytes, path: str) -> str:
    """UTF-8 text without its BOM. Any other encoding is an error that names the cause."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise RecipeError(
            "this file is UTF-16 or binary, not UTF-8 text",
            Span(Source(path, ""), 0, 0),
            help="save it as UTF-8",
        )
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        start = len(data[: error.start].decode())
        raise RecipeError(
            f"byte 0x{data[error.start]:02x} is not UTF-8; the file may be Latin-1 or Windows-1252",
            Span(Source(path, data.decode(errors="replace")), start, start + 1),
            help="save it as UTF-8",
        ) from None


def read_text(path: str, limit: int | None = None, wait: bool = True) -> str:
    """The text of a user's file, of at most `limit` bytes. Without `wait`, a pipe is refused."""
    return decode(read_bytes(path, limit, wait), path)


def read_bytes(path: str, limit: int | None = None, wait: bool = True) -> bytes:
    try:
        with open(path, "rb", opener=None if wait else _open_plain_file) as file:
            # Asking for the whole limit at once would allocate it, for each small file.
            data = file.read(_SMALL_FILE) or b""
            if len(data) == _SMALL_FILE:
                data += file.read(-1 if limit is None else max(0, limit + 1 - _SMALL_FILE))
    except OSError as error:
        raise RecipeError(f"cannot read {shown_path(path)}: {error.strerror}") from None
    if limit is not None and len(data) > limit:
        raise RecipeError(f"{shown_path(path)} is larger than the limit of {limit:,} bytes")
    return data


def text_or_empty(path: str) -> str:
    """A file's text, whatever its bytes; empty if it can't be read."""
    with (
        contextlib.suppress(OSError),
        open(path, encoding="utf-8", errors="surrogateescape") as file,
    ):
        return file.read()
    return ""


def first_bytes(path: str, count: int) -> bytes:
    """Empty if the file can't be read."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(count)
    return b""


def holds_bytes(path: str, wanted: bytes) -> bool:
    """False if the file can't be read."""
    with (
        contextlib.suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(wanted) >= 0
    return False


def _open_plain_file(path: str, flags: int) -> int:
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
        raise OSError(0, "it is a pipe, socket or device, not a file")
    return os.open(path, flags | os.O_NONBLOCK)


def write_atomically(
    path: str, content: str | bytes | Iterable[str | bytes], sync: bool = False
) -> None:
    """Replace a file in one step, keeping its mode. `sync` also makes it survive a power cut."""
    pieces = [content] if isinstance(content, str | bytes) else content
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(temporary, "wb") as file:
            for piece in pieces:
                file.write(_encoded(piece))
            if sync:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(path).st_mode)
        os.replace(temporary, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            raise RecipeError(f"cannot write {shown_path(path)}: {error.strerror}") from None
        raise


def write_output(path: str, content: str | bytes) -> None:
    """Write a file that the user named. A link, pipe or device is written to, not replaced."""
    if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
        try:
            sys.stdout.flush()  # It may be /dev/stdout.
            with open(path, "wb") as file:
                file.write(_encoded(content))
        except OSError as error:
            raise RecipeError(f"cannot write {shown_path(path)}: {error.strerror}") from None
    else:
        write_atomically(path, content)


def write_if_changed(path: str, content: str | bytes, sync: bool = False) -> bool:
    """Write a file unless it has this content already, so that its time means something."""
    data = _encoded(content)
    with contextlib.suppress(OSError), open(path, "rb") as file:
        if file.read(len(data) + 1) == data:
            return False
    write_atomically(path, data, sync)
    return True


def _encoded(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode(errors="surrogateescape")


def is_within(path: str, folder: str) -> bool:
    """Whether a normalised absolute path is the folder or lies below it."""
    return path == folder or path.startswith(folder and folder.removesuffix(os.sep) + os.sep)


def is_within_any(path: str, folders: Container[str]) -> bool:
    """The same for a set of folders, in a time that doesn't grow with it."""
    while path not in folders:
        path, name = os.path.split(path)
        if not name:
            return False
    return True


def working_folder() -> str:
    """The process's own, or if that was deleted, the place where the shell says that it was."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", "/")


def home_folder(environment: Mapping[str, str]) -> str:
    return environment.get("HOME") or os.path.expanduser("~")


def expand_home(path: str, environment: Mapping[str, str]) -> str:
    is_own = path.partition("/")[0] == "~"
    return home_folder(environment) + path[1:] if is_own else os.path.expanduser(path)


def user_cache_folder(environment: Mapping[str, str] = os.environ) -> str:
    """Where results that serve all of a user's projects are kept."""
    base = environment.get("XDG_CACHE_HOME") or f"{home_folder(environment)}/.cache"
    return os.path.join(base, "recipe")


@contextlib.contextmanager
def locked(
    path: str,
    shared: bool = False,
    wait: bool = True,
    holder: str = "another recipe command",
    inherited: bool = False,
) -> Iterator[bool]:
    """Hold a lock, saying so if that takes waiting. Without `wait`, yields whether it got it.

    An `inherited` lock is also held by each program that is started meanwhile, until that ends.
    """
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    while True:
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
        with open(path, "a+b", buffering=0) as file:
            os.set_inheritable(file.fileno(), inherited)
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                held = True
            except BlockingIOError:
                held = wait
                if wait:
                    _announce_wait(path, holder)
                    fcntl.flock(file, mode)
                    if not os.fstat(file.fileno()).st_nlink:
                        continue  # It was cleaned away, and later commands will lock a new one.
            except OSError:
                held = True  # Some cluster file systems are mounted without locks.
            yield held
            return


def _announce_wait(path: str, holder: str) -> None:
    import psutil  # Slow to import, and only a command that waits needs it.

    path = os.path.realpath(path)
    others = [
        process.pid
        for process in psutil.process_iter(["open_files"])
        if process.pid != os.getpid()
        and any(f.path == path for f in process.info["open_files"] or ())
    ]
    if any(parent.pid in others for parent in psutil.Process().parents()):
        raise RecipeError(
            "this command would wait forever for the recipe command that started it",
            help="a `command` or test that runs recipe needs a build folder of its own: add -B",
        )
    known = f" (process {', '.join(map(str, others[:5]))})" if others else ""
    print(f"waiting for {holder} in this build folder{known}", file=sys.stderr)
