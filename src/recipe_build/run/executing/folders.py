"""Where a test's log and working folder are, whatever its name, and how the folder is filled."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Mapping

from recipe_build.state import layout

_PLAIN = re.compile(r"[a-z0-9_][a-z0-9_.+-]{0,99}")


def file_name(test_name: str) -> str:
    """A name that no other test gets, even where the file system ignores case."""
    if _PLAIN.fullmatch(test_name):
        return test_name
    digest = hashlib.sha256(test_name.encode(errors="backslashreplace")).hexdigest()[:12]
    readable = re.sub(r"[^A-Za-z0-9_.+-]+", "_", test_name).lstrip(".-")[:80]
    return f"{readable}@{digest}"


def make_empty(path: str) -> None:
    with contextlib.suppress(OSError):
        if not os.path.islink(path) and not os.listdir(path):
            return
    remove(path)
    os.mkdir(path)


def remove(path: str) -> None:
    """Delete whatever is there, also what a test made read-only. Links aren't followed."""
    with contextlib.suppress(OSError):
        os.rmdir(path)
        return
    if os.path.islink(path) or not os.path.isdir(path):
        with contextlib.suppress(OSError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        _make_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def _make_writable(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _make_writable(entry.path)


def copy_data(data: Mapping[str, str], folder: str, build_dir: str) -> None:
    """Copy files and folders in. Links become copies, so a test can't change the originals."""
    for name, source in data.items():
        destination = os.path.normpath(os.path.join(folder, name))
        if not os.path.join(destination, "").startswith(os.path.join(folder, "")):
            raise ValueError(f"the data name `{name}` leads out of the working folder")
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        if _is_program(source, build_dir):
            remove(destination)  # Another test may have put it in a scratch folder.
            os.symlink(source, destination)  # A copy would not find its shared libraries.
        else:
            _copy(source, destination, avoid=os.path.realpath(os.path.dirname(folder)))


def _is_program(path: str, build_dir: str) -> bool:
    """Whether it is an executable of the build folder, or of one of its presets."""
    folders = rf"{re.escape(build_dir)}(/{layout.PRESETS}/[^/]+)?/{layout.PROGRAMS}"
    return bool(re.fullmatch(folders, os.path.dirname(path)))


def _copy(source: str, destination: str, avoid: str) -> None:
    if os.path.islink(destination):  # Never write through the link to a program.
        os.unlink(destination)
    if not os.path.isdir(source):
        shutil.copyfile(source, destination)
        os.chmod(destination, os.stat(source).st_mode & 0o777 | 0o200)
    elif os.path.realpath(source) != avoid:  # Data that holds the working folders has no end.
        os.makedirs(destination, exist_ok=True)
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(destination, name), avoid)


def make_temporary_root() -> str:
    """A private folder whose path is short and plain: MPI puts sockets there, and splits it."""
    name = f"recipe-{os.urandom(5).hex()}"
    preferred = os.environ.get("TMPDIR", "")
    if re.fullmatch(r"/[\w./-]{1,30}", preferred, re.ASCII):
        with contextlib.suppress(OSError):
            os.mkdir(path := os.path.join(preferred, name), 0o700)
            return path
    os.mkdir(path := os.path.join("/tmp", name), 0o700)
    return path
