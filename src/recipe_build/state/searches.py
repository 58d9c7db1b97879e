"""Where a header or a library could appear, so that a command would find it in place of another."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from recipe_build.base.inputs import Stamp, settled_stamp


class HeaderSearch(NamedTuple):
    """A depfile has neither the name that an `#include` wrote nor the order of the search.

    So any ending of a header's path counts as its name, and any folder as coming first.
    """

    folders: set[str]  # The include path, and the folder of each file that was read.
    headers: set[str]  # The paths that were found, and the names that were asked about.

    def survey(self, build_dir: str) -> tuple[dict[str, Stamp], set[str]]:
        """The folders whose entries matter, and the files in them that have a header's name."""
        names = {os.path.basename(header) for header in self.headers}
        subfolders = set(_stretches({os.path.dirname(header) for header in self.headers}))
        stamps: dict[str, Stamp] = {}
        namesakes: set[str] = set()
        waiting = [(folder, "") for folder in self.folders]
        while waiting:
            folder, below = waiting.pop()
            absolute = os.path.join(build_dir, folder)
            stamps.setdefault(folder, settled_stamp(absolute))
            with contextlib.suppress(OSError):
                for entry in os.listdir(absolute):
                    if entry in names:
                        namesakes.add(os.path.join(folder, entry))
                    if below + entry in subfolders:
                        waiting.append((os.path.join(folder, entry), f"{below}{entry}/"))
        return stamps, namesakes


class Candidates:
    """Files that a search might find, indexed so that asking costs no more than the search has."""

    def __init__(self, paths: Iterable[str]) -> None:
        # By a file's own name, then by each folder above it: its name from there, and its path.
        self.by_name: dict[str, dict[str, list[tuple[str, str]]]] = {}
        for path in paths:
            folder, name = os.path.split(path)
            by_folder = self.by_name.setdefault(name, {})
            while folder.strip("/"):
                by_folder.setdefault(folder, []).append((f"/{name}", path))
                folder, inner = os.path.split(folder)
                name = f"{inner}/{name}"

    def found_by(self, search: HeaderSearch) -> Iterator[str]:
        """Those that have the name of one of its headers, in one of its folders."""
        for header in search.headers:
            if by_folder := self.by_name.get(os.path.basename(header)):
                for folder in by_folder.keys() & search.folders:
                    for ending, path in by_folder[folder]:
                        if f"/{header}".endswith(ending):
                            yield path


def library_places(names: Iterable[str], folders: Collection[str]) -> set[str]:
    """Each path at which a linker may look for these `-lNAME` flags and files."""
    files = []
    for name in names:
        if name.startswith("-l") and not name.startswith("-l:"):
            files += [f"lib{name[2:]}.so", f"lib{name[2:]}.a"]
        else:
            files.append(name.removeprefix("-l:"))
    return {os.path.join(folder, file) for folder in folders for file in files}


def _stretches(folders: Iterable[str]) -> Iterator[str]:
    """From `a/b`: `a`, `a/b` and `b`. A header's name may start with any of them."""
    for folder in folders:
        parts = folder.split("/")
        for start in range(len(parts)):
            yield from ("/".join(parts[start : end + 1]) for end in range(start, len(parts)))
