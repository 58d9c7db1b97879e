"""Write a long list of files as a pattern, where it is all of a folder's files of that kind."""

import os
import re
from typing import NamedTuple

from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.quoting import quoted

SEVERAL = "\1"  # Starts an item that is a list itself.

_PLAIN_FILE = re.compile(r'"((?:[\w .+@-]+/)*)\w[\w .+@-]*(\.\w+)"')
_FEWEST = 6
_SHORT_ENOUGH = 80  # For a line of its own.


def use_globs(entry: Entry, root: str) -> None:
    for key in ("sources", "files"):
        items = entry.items(key)
        groups: dict[tuple[str, str], list[str]] = {}
        for found in filter(None, map(_PLAIN_FILE.fullmatch, items)):
            groups.setdefault((found[1], found[2]), []).append(found[0])
        whole, filtered = _Glob([], [], []), _Glob([], [], [])
        for (folder, suffix), files in groups.items():
            left_out = _left_out(root, folder, suffix, files) if len(files) >= _FEWEST else None
            own = _Glob([quoted(f"{folder}*{suffix}")], left_out or [], files)
            if left_out == []:
                whole = whole.joined(own)
            elif left_out and own.is_worth_it and filtered.joined(own).is_exact:
                filtered = filtered.joined(own)
        if globs := [each for each in (whole, filtered) if each.files]:
            gone = {file for each in globs for file in each.files}
            rest = [item for item in items if item not in gone]
            entry.settings[key] = [*(SEVERAL + each.text for each in globs), *rest]


class _Glob(NamedTuple):
    patterns: list[str]
    left_out: list[str]  # By their names alone.
    files: list[str]

    @property
    def text(self) -> str:
        call, names = f"glob({', '.join(self.patterns)})", ", ".join(map(quoted, self.left_out))
        return f"[f for f in {call} if f.name not in [{names}]]" if names else call

    @property
    def is_worth_it(self) -> bool:
        """A filter that takes several lines must spare many more."""
        factor = 2 if len(self.text) < _SHORT_ENOUGH else 5
        return len(self.text) * factor <= len(", ".join(self.files))

    @property
    def is_exact(self) -> bool:
        return {os.path.basename(file[1:-1]) for file in self.files}.isdisjoint(self.left_out)

    def joined(self, other: "_Glob") -> "_Glob":
        left_out = sorted({*self.left_out, *other.left_out})
        return _Glob(self.patterns + other.patterns, left_out, self.files + other.files)


def _left_out(root: str, folder: str, suffix: str, files: list[str]) -> list[str] | None:
    """What the pattern would match besides; None if it would miss one."""
    wanted = {os.path.basename(file[1:-1]) for file in files}
    place = os.path.join(root, folder)
    names = os.listdir(place) if os.path.isdir(place) else []
    matched = {n for n in names if n.endswith(suffix) and n[0] != "." and os.path.isfile(place + n)}
    return sorted(matched - wanted) if wanted <= matched else None
