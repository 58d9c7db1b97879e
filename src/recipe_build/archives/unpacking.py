"""Unpack an archive. Whatever it holds, nothing is written outside the folder."""

import contextlib
import gzip
import os
import shutil
import tarfile
import zlib
from collections.abc import Callable
from typing import IO

from recipe_build.archives import index
from recipe_build.base.diagnostics import RecipeError
from recipe_build.state import layout

_LARGEST_SCRIPT = 1 << 20


def is_archive(path: str) -> bool:
    """Whether it starts like one. An empty file does, as `mktemp` leaves it."""
    with contextlib.suppress(gzip.BadGzipFile, zlib.error, EOFError), gzip.open(path) as stream:
        return index.INDEX.encode().startswith(stream.read(len(index.INDEX)))
    return False


def unpack(path: str, folder: str) -> None:
    """`folder` must not exist yet."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            _unpack(tar, folder)
            while stream.read(1 << 20):  # The checksum is at the very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        message = f"cannot unpack {path}: it is cut off, damaged, or not an archive"
        raise RecipeError(message, help="`recipe archive -o FILE` writes one") from None
    except ValueError as error:
        raise RecipeError(f"cannot unpack {path}: {error}") from None


def _unpack(tar: tarfile.TarFile, folder: str) -> None:
    members = iter(tar)
    first = next(members, None)
    if not first or first.name != index.INDEX or not (content := tar.extractfile(first)):
        raise ValueError("`recipe archive` didn't write it")
    text = content.read()
    relocated = index.relocation(index.read_index(text), folder)
    os.makedirs(f"{folder}/{index.BUILD}")
    with open(f"{folder}/{index.INDEX}", "xb") as file:
        file.write(text)
    for member in members:
        parts = member.name.split("/")
        is_inside = parts[0] in (index.BUILD, index.SOURCE, index.OUTSIDE) and ".." not in parts
        is_near_link = member.issym() and "/" not in member.linkname and member.linkname != ".."
        if not is_inside or not (member.isreg() or member.isdir() or is_near_link):
            raise ValueError(f"{member.name!r} is not a plain file inside it")
        target = os.path.join(folder, member.name)
        os.makedirs(target if member.isdir() else os.path.dirname(target), exist_ok=True)
        if member.issym():
            os.symlink(member.linkname, target)
        elif content := tar.extractfile(member):
            # A configured script names programs by the paths that they had where it was made.
            is_generated = parts[0] == index.BUILD and layout.GENERATED in parts
            is_script = is_generated and member.size <= _LARGEST_SCRIPT
            _write(content, target, relocated if is_script else None)
            os.chmod(target, member.mode & 0o755 | 0o600)


def _write(content: IO[bytes], target: str, relocated: Callable[[str], str] | None) -> None:
    with open(target, "xb") as file:
        if relocated is None:
            shutil.copyfileobj(content, file)
        else:
            data = content.read()
            file.write(data if b"\0" in data else os.fsencode(relocated(os.fsdecode(data))))
