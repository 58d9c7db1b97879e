"""Write the files that a test needs as its `data`."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.adopt.quoting import quoted


class Contents(NamedTuple):
    """In terms of CMake's paths. A file that is sought in another place has the path of that."""

    cwd: str
    files: dict[str, str]  # What stands for each.


def top_folder(tests: Sequence[Contents]) -> str:
    """The one that tests' shared folder stands for. A `data` name can't be `.` or lead up."""
    paths = [path for contents in tests for path in contents.files]
    return os.path.commonpath([*map(os.path.dirname, paths), *(each.cwd for each in tests)])


def data_of(contents: Contents, top: str) -> list[str] | dict[str, str]:
    data = _with_whole_folders({os.path.relpath(p, top): f for p, f in contents.files.items()})
    plain = all(
        "/" not in name and re.search(rf'["/]{re.escape(name)}"\)?$', file)
        for name, file in data.items()
    )
    return list(data.values()) if plain else data


def _with_whole_folders(data: dict[str, str]) -> dict[str, str]:
    """Several files from one folder of the sources become that folder."""
    by_entry: dict[str, dict[str, str]] = {}
    for name, file in data.items():
        by_entry.setdefault(name.partition("/")[0], {})[name] = file
    found: dict[str, str] = {}
    for entry, files in by_entry.items():
        origins = {
            file.replace(quoted(name)[len(entry) + 1 :], '"') for name, file in files.items()
        }
        found |= {entry: min(origins)} if len(origins) == 1 < len(files) else files
    return found
