"""What a file is, whatever its date: its bytes, and the links that lead to it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat

from recipe_build.base.inputs import Present
from recipe_build.state.ledger import ABSENT, Content

_LARGEST_READ = 64 << 20
_MOST_LINKS = 40  # As in Linux.
_THIN_MEMBER = re.compile(rb"(?m)^([^\0\n]+)/$")
_SCRIPT_INPUTS = re.compile(rb"(?m)^(?:INPUT|GROUP) *\(([^()]*(?:\([^()]*\)[^()]*)*)\)")
_HAS_INCLUDE = re.compile(rb"""__has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)""")


def _mentions(data: bytes) -> set[bytes]:
    """A thin archive's members, a linker script's inputs, or what `__has_include` asks for."""
    if data.startswith(b"!<thin>\n"):
        return set(_THIN_MEMBER.findall(data))
    if b"\0" in data:
        return set()
    inputs = b" ".join(_SCRIPT_INPUTS.findall(data)).replace(b"AS_NEEDED", b"")
    return {*re.findall(rb'[^\s,()"]+', inputs), *_HAS_INCLUDE.findall(data)}


class Examiner:
    """Looks at files, by their paths from a build folder. It reads each link once."""

    def __init__(self, build_dir: str) -> None:
        self._build_dir = build_dir
        self._links: dict[str, list[tuple[str, int]]] = {"/": [], build_dir: []}

    def content(self, path: str) -> Content:
        path = os.path.join(self._build_dir, path)
        try:
            status = os.stat(path)
        except OSError:
            return ABSENT
        links = "\0".join(text for text, _ in self._links_to(path))
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_READ:
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
                data = file.read()
                digest = hashlib.sha256(data).hexdigest()[:24]
                mode = "x" if status.st_mode & stat.S_IXUSR else ""
                return Content(digest + mode, links, sorted(map(os.fsdecode, _mentions(data))))
        return Content(Present.of(status), links)

    def changed_at(self, path: str) -> int:
        """When the file or a link to it last changed. No program can set this date back."""
        path = os.path.join(self._build_dir, path)
        try:
            return max([os.stat(path).st_ctime_ns, *(date for _, date in self._links_to(path))])
        except OSError:
            return 0

    def _links_to(self, path: str, followed: int = 0) -> list[tuple[str, int]]:
        """The text and the date of each link that is followed on the way to an absolute path."""
        if path not in self._links:
            folder = os.path.dirname(path)
            links = self._links_to(folder, followed) if folder != path else []
            if followed < _MOST_LINKS and os.path.islink(path):
                with contextlib.suppress(OSError):
                    text, date = os.readlink(path), os.lstat(path).st_ctime_ns
                    further = self._links_to(os.path.join(folder, text), followed + 1)
                    links = list(dict.fromkeys([*links, (text, date), *further]))
            self._links[path] = links
        return self._links[path]
