"""Which names a project's files include, since only those headers need carrying over."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from recipe_build.base.files import text_or_empty
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.state.layout import is_build_folder

_MENTION = re.compile(
    r"""^[ \t]*#?[ \t]*include[ \t]*([<"'])([^>"'\n]+)|\b(\w+_EXPORTS)\b""",
    re.MULTILINE | re.IGNORECASE,
)


class Includes:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` has the place of each, and the file that holds its text."""
        self.names: set[str] = set()  # Also each macro like NAME_EXPORTS.
        self.beside: dict[str, list[str]] = {}  # By file, the names that it seeks beside itself.
        for path, holder in files.items():
            for mark, name, macro in _MENTION.findall(text_or_empty(holder)):
                self.names.add(name or macro)
                if mark in ('"', "'"):
                    self.beside.setdefault(path, []).append(name)

    def neighbours(self, path: str, folder: str = "") -> Iterable[tuple[str, str]]:
        """Each name, and what it is beside the file, or would be if that were in `folder`."""
        folder = folder or os.path.dirname(path)
        return ((n, os.path.normpath(os.path.join(folder, n))) for n in self.beside.get(path, ()))


def is_code(path: str) -> bool:
    return LANGUAGE_OF.get(os.path.splitext(path)[1], "link") != "link"


def code_below(top: str) -> Iterator[str]:
    """The sources and headers below a folder, outside any other build folder."""
    for folder, subfolders, names in os.walk(top):
        if folder != top and is_build_folder(folder):
            subfolders.clear()
            continue
        subfolders[:] = sorted(n for n in subfolders if n != "CMakeFiles" and not n.startswith("."))
        for name in sorted(names):
            if is_code(name) and not name.endswith(".mod") and os.path.isfile(f"{folder}/{name}"):
                yield f"{folder}/{name}"
