"""Digests of files and folders, kept from one run to the next."""

from __future__ import annotations

import hashlib
import itertools
import os
import stat
from collections.abc import Iterator

from recipe_build.base import inputs
from recipe_build.base.files import is_within
from recipe_build.state import layout

MISSING = ""
_LARGEST_READ = 128 << 20  # A larger file counts by its date and size.
_SAMPLE_SIZE = 2000
# They change by themselves, and a test that is given a folder must not depend on its own logs.
_BOOKKEEPING = frozenset((".git", "__pycache__", "CMakeFiles", "Testing", "recipe-ctest"))


def digest_of(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


class Contents:
    """`digests` (path -> stamp, digest) saves reading a file again. Each is looked at once."""

    def __init__(self, digests: dict[str, tuple[str, str]], build_dir: str) -> None:
        self._digests = digests
        self._unread = {build_dir, f"{build_dir}/{layout.TESTING}", f"{build_dir}/{layout.PRIVATE}"}
        self._files: dict[str, str] = {}
        self._folders: dict[str, str] = {}
        self._samples: dict[str, str] = {}
        self._entries: dict[str, set[str]] = {}

    def take_in_new_files(self) -> None:
        """Look again for what wasn't there. What was, keeps the digest that it had then."""
        self._files = {path: digest for path, digest in self._files.items() if digest != MISSING}
        self._folders.clear()

    def forget_below(self, folder: str) -> None:
        for known in (self._files, self._folders):
            for path in [path for path in known if is_within(path, folder)]:
                del known[path]

    def file(self, path: str) -> str:
        if path not in self._files:
            self._files[path] = self._read(path)
        return self._files[path]

    def folder(self, path: str) -> str:
        if path not in self._folders:
            entries = self._entries.setdefault(path, set())
            entries.update(self._walk(path))
            self._folders[path] = digest_of([(each, self.file(each)) for each in sorted(entries)])
        return self._folders[path]

    def sample(self, path: str) -> str:
        """For a folder that may be any size, such as /usr: the stamps of its first entries."""
        if path not in self._samples:
            entries = itertools.islice(self._walk(path), _SAMPLE_SIZE)
            self._samples[path] = digest_of([(each, inputs.stamp(each)) for each in entries])
        return self._samples[path]

    def _walk(self, top: str) -> Iterator[str]:
        """It follows links, as a test would."""
        visited = set()
        for folder, subfolders, names in os.walk(top, followlinks=True):
            if (real := os.path.realpath(folder)) in visited:
                subfolders.clear()
                continue
            visited.add(real)
            subfolders[:] = sorted(name for name in subfolders if self._counts(folder, name))
            yield from (os.path.join(folder, name) for name in (*sorted(names), *subfolders))

    def _counts(self, parent: str, name: str) -> bool:
        path = os.path.join(parent, name)
        return not (name in _BOOKKEEPING or path in self._unread or layout.is_build_folder(path))

    def _read(self, path: str) -> str:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                return MISSING
            known = self._digests.get(path)
            if not known or known[0] != inputs.stamp(path):
                settled = inputs.settled_stamp(path)
                digest: str = inputs.stamp(path)
                if status.st_size <= _LARGEST_READ:
                    with open(path, "rb") as file:
                        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
                known = self._digests[path] = (settled, digest)
        except (OSError, ValueError):
            return MISSING
        return known[1] + "x" * bool(status.st_mode & stat.S_IXUSR)
