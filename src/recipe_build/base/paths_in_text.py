"""Find what may be paths in text that is meant for another program."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator

from recipe_build.base.files import is_within

_SEPARATOR = re.compile(r"""[\s,:;="'`<>|&()\[\]{}@]""")
_SHELL_WORD = re.compile(r""""([^"]*)"|'([^']*)'|((?:\\.|[^\s"'])+)""")
_PATTERN = re.compile(r"[*?$]")
_NEVER_THE_SAME = ("/dev", "/proc", "/sys")


@functools.cache
def paths_in(text: str, project_dir: str, cwd: str | None = None) -> list[str]:
    """All that could be a path in an argument, a list of paths, a flag or a line of shell.

    They are absolute, and needn't exist. Relative ones count only if there is a `cwd`.
    """
    paths = []
    for name in dict.fromkeys(filter(None, _candidates(text, project_dir))):
        if "\0" in name or not (cwd or name.startswith("/")):
            continue
        path = os.path.normpath(os.path.join(cwd or "", name))
        if path.strip("/") and not any(is_within(path, folder) for folder in _NEVER_THE_SAME):
            paths.append(path)
    return paths


def _candidates(text: str, project_dir: str) -> Iterator[str]:
    words = ["".join(groups) for groups in _SHELL_WORD.findall(text)]
    for word in (text, *(re.sub(r"\\(.)", r"\1", word) for word in words)):
        yield from (word, word.partition("=")[2], *word.split(":"))
    # The project's own path may hold any separator.
    for piece in _SEPARATOR.split(text.replace(project_dir, "/\0")):
        start = 2 if re.match(r"-[A-Za-z]", piece) else 0  # As in -I/usr/include.
        if pattern := _PATTERN.search(piece):  # It may stand for anything in its folder.
            piece = os.path.dirname(piece[: pattern.start()])
        yield piece[start:].replace("/\0", project_dir)
        if "/\0" in piece:
            yield project_dir + piece.rpartition("/\0")[2]
