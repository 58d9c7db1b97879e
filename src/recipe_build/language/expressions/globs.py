"""Match file patterns, and record each folder that is read."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterator

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.language.frames import Session
from recipe_build.state import layout


def matching_files(session: Session, pattern: str, folder: str) -> list[str]:
    """Absolute paths. As in a shell, a wildcard doesn't match a leading dot."""
    key = (pattern, folder)
    if key not in session.globs:
        start = "/" if pattern.startswith("/") else folder
        for own in (folder, session.project.root):
            # An interpolated path is text, even if a folder's name holds `[` or `*`.
            if is_within(pattern, own):
                start, pattern = own, pattern[len(own) :]
                break
        parts = _split_descents([part for part in pattern.split("/") if part not in ("", ".")])
        session.globs[key] = list(_match(session, start, parts or ["."]))
    return session.globs[key]


def _split_descents(parts: list[str]) -> list[str]:
    """Read `**.c` as `**/*.c`, and a final `**` as all files below."""
    split: list[str] = []
    for part in parts:
        if part.startswith("**"):
            split += [] if split[-1:] == ["**"] else ["**"]
            split += [part[1:]] if part != "**" else []
        else:
            split.append(part)
    return [*split, "*"] if split[-1:] == ["**"] else split


def _match(session: Session, folder: str, parts: list[str]) -> Iterator[str]:
    part, rest = parts[0], parts[1:]
    if not re.search(r"[*?\[]", part):
        path = os.path.normpath(os.path.join(folder, part))
        session.budget.spend(4)
        kind = session.request.inputs.kind(path)
        if rest and kind == "folder":
            yield from _match(session, path, rest)
        elif not rest and kind:
            yield path
        return
    if part == "**":
        yield from _match(session, folder, rest)
    for entry in _entries(session, folder):
        if entry.name.startswith(".") and not part.startswith("."):
            continue
        if not fnmatch.fnmatchcase(entry.name, part):
            continue
        if not entry.is_dir():
            if not rest:
                yield entry.path
        elif not rest:
            continue
        elif part != "**":
            yield from _match(session, entry.path, rest)
        elif not entry.is_symlink():  # A link could lead in a circle.
            yield from _match(session, entry.path, parts)


def _is_sought(session: Session, entry: os.DirEntry[str]) -> bool:
    try:
        return not _is_build_folder(session, entry.path) if entry.is_dir() else entry.is_file()
    except OSError:  # A link that leads to itself, or to a place that can't be read.
        return False


def _is_build_folder(session: Session, folder: str) -> bool:
    return folder == session.request.build_dir or layout.is_build_folder(folder)


def _entries(session: Session, folder: str) -> list[os.DirEntry[str]]:
    """Build folders are left out, unless a pattern names one without a wildcard."""
    entries = session.listings.get(folder)
    if entries is None:
        session.request.inputs.watch(folder)
        try:
            with os.scandir(folder) as listing:
                found = list(listing)
        except OSError as error:
            raise RecipeError(f"cannot list {shown_path(folder)}: {error.strerror}") from None
        session.budget.spend(len(found) + 40)
        entries = session.listings[folder] = [e for e in found if _is_sought(session, e)]
    session.budget.spend(len(entries) // 2 + 4)
    return entries
