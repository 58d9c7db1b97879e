"""Write a long list of files as a pattern, where it is all of a folder's files of that kind."""

import os
import re

from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.quoting import quoted

SEVERAL = "\1"  # Starts an item that is a list itself.

_PLAIN_FILE = re.compile(r'"((?:[\w .+@-]+/)*)\w[\w .+@-]*(\.\w+)"')
_FEWEST = 8
_LISTED_FOR_EACH_LEFT_OUT = 4


def use_globs(entry: Entry, root: str) -> None:
    for key in ("sources", "files"):
        items = entry.items(key)
        groups: dict[tuple[str, str], list[str]] = {}
        for found in filter(None, map(_PLAIN_FILE.fullmatch, items)):
            groups.setdefault((found[1], found[2]), []).append(found[0])
        whole, partial, gone = [], [], set()
        for (folder, suffix), files in groups.items():
            left_out = _left_out(root, folder, suffix, files) if len(files) >= _FEWEST else None
            if left_out is None or len(left_out) * _LISTED_FOR_EACH_LEFT_OUT > len(files):
                continue
            pattern = quoted(f"{folder}*{suffix}")
            if left_out:
                names = ", ".join(map(quoted, left_out))
                partial.append(f"[file for file in glob({pattern}) if file.name not in [{names}]]")
            else:
                whole.append(pattern)
            gone.update(files)
        if lists := [f"glob({', '.join(whole)})"] * bool(whole) + partial:
            rest = [item for item in items if item not in gone]
            entry.settings[key] = [*(SEVERAL + each for each in lists), *rest]


def _left_out(root: str, folder: str, suffix: str, files: list[str]) -> list[str] | None:
    """What the pattern would match besides; None if it would miss one."""
    wanted = {os.path.basename(file[1:-1]) for file in files}
    place = os.path.join(root, folder)
    names = os.listdir(place) if os.path.isdir(place) else []
    matched = {n for n in names if n.endswith(suffix) and n[0] != "." and os.path.isfile(place + n)}
    return sorted(matched - wanted) if wanted <= matched else None
