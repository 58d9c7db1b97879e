"""Unpack a tar or zip archive, and refuse one that would reach outside its folder."""

import lzma
import os
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError, lzma.LZMAError, zlib.error)


class _Member(NamedTuple):
    name: str
    mode: int  # With its type.
    content: Callable[[], IO[bytes] | None]
    link: str = ""


def unpack(archive: IO[bytes], folder: str) -> str:
    """Gives the top of the sources, which is the archive's one folder if it has no more.

    Links come last, so that nothing is written through one. All files get the same date, so that
    none looks out of date to the package's own rules.
    """
    root, now = os.path.realpath(folder), time.time()
    links: list[_Member] = []
    try:
        for member in _members(archive):
            path = _inside(root, member.name, member.name)
            if stat.S_ISLNK(member.mode):
                links.append(member)
            elif stat.S_ISDIR(member.mode):
                os.makedirs(path, exist_ok=True)
            else:
                _write(member, path)
                os.utime(path, (now, now))
    except _DAMAGE as error:
        raise RecipeError(f"it is not a whole tar or zip archive: {error}") from None
    for member in links:
        parent = _inside(root, os.path.dirname(member.name), member.name)
        os.makedirs(parent, exist_ok=True)
        os.symlink(member.link, os.path.join(parent, os.path.basename(member.name)))
    for member in links:
        _inside(root, member.name, member.name)
    entries = [f"{root}/{name}" for name in os.listdir(root)]
    is_wrapped = len(entries) == 1 and stat.S_ISDIR(os.lstat(entries[0]).st_mode)
    return entries[0] if is_wrapped else root


def _inside(root: str, name: str, member: str) -> str:
    path = os.path.realpath(os.path.join(root, name))
    if not is_within(path, root):
        raise RecipeError(f"the archive's {member!r} leads outside its folder")
    return path


def _write(member: _Member, path: str) -> None:
    content = member.content()
    if content is None:
        raise RecipeError(f"the archive's {member.name!r} is a device or a pipe")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with content, open(path, "wb") as file:
        shutil.copyfileobj(content, file)
    os.chmod(path, 0o755 if member.mode & stat.S_IXUSR else 0o644)


def _members(archive: IO[bytes]) -> Iterator[_Member]:
    archive.seek(0)
    is_zip = archive.read(2) == b"PK"
    archive.seek(0)
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                mode = stat.S_IFDIR if info.is_dir() else info.external_attr >> 16
                link = os.fsdecode(zipped.read(info)) if stat.S_ISLNK(mode) else ""
                yield _Member(info.filename, mode, partial(zipped.open, info), link)
        return
    with tarfile.open(fileobj=archive) as tar:
        for each in tar:
            kind = stat.S_IFLNK if each.issym() else stat.S_IFDIR if each.isdir() else stat.S_IFREG
            mode = kind | stat.S_IMODE(each.mode)
            yield _Member(each.name, mode, partial(tar.extractfile, each), each.linkname)
