"""The folders, links and copies that only CMake's first run made, as under `if(NOT EXISTS …)`."""

import filecmp
import os
from collections.abc import Collection, Iterator

from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import group_by
from recipe_build.base.files import is_within


def untraced(model: CMakeModel, known: Collection[str]) -> tuple[set[str], dict[str, str]]:
    """The folders, and the original of each link and copy."""
    top = model.build_dir
    if is_within(model.source_dir, top):
        return set(), {}
    entries = list(_entries(top, known))
    folders = {entry.path for entry in entries if entry.is_dir(follow_symlinks=False)}
    links = {
        entry.path: os.path.normpath(os.path.join(entry.path, "..", os.readlink(entry)))
        for entry in entries
        if entry.is_symlink()
    }
    copies = {at: to for at, to in links.items() if os.path.exists(to) and not is_within(to, top)}
    # What a test wrote may equal its reference, and must not be handed to the next run.
    marks = [entry for entry in entries if entry.name == "cmake_install.cmake"]
    configured = min((mark.stat().st_mtime_ns for mark in marks), default=0)
    files = (entry for entry in entries if entry.is_file(follow_symlinks=False))
    early = (f for f in files if f.stat().st_size and f.stat().st_ctime_ns <= configured)
    by_name = group_by((file.path for file in early), os.path.basename)
    for source in _entries(model.source_dir, {top, *known}):
        for path in by_name.get(source.name, ()) if source.is_file() else ():
            if filecmp.cmp(path, source.path, shallow=False):
                copies.setdefault(path, source.path)
    return folders, copies


def _entries(folder: str, passed_over: Collection[str]) -> Iterator[os.DirEntry[str]]:
    entries = os.scandir(folder) if os.access(folder, os.R_OK | os.X_OK) else ()
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.path not in passed_over and entry.name[0] != "." and entry.name != "CMakeFiles":
            yield entry
            is_other_build = os.path.exists(f"{entry.path}/CMakeCache.txt")
            if entry.is_dir(follow_symlinks=False) and not is_other_build:
                yield from _entries(entry.path, passed_over)
