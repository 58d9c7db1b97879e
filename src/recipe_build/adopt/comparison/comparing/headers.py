"""Follow each `#include` in both builds, and see whether it leads to the same file.

Conditions are not evaluated, so this may look at more headers than a compiler reads.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.differences import contrast
from recipe_build.adopt.comparison.model import Build, real_file
from recipe_build.base.files import text_or_empty

_INCLUDE = re.compile(r"""(?im)^[ \t]*#?[ \t]*include[ \t]*([<"'])([^>"'\n\0]+)""")

Folders = tuple[str, ...]


class Headers:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.text = functools.cache(text_or_empty)
        self._includes = functools.cache(lambda path: _INCLUDE.findall(self.text(path)))
        self.find = functools.cache(self._search)

    def compare(
        self,
        sources: Iterable[tuple[str, str]],
        their_folders: Folders,
        our_folders: Folders,
        read: set[str],
    ) -> Iterator[str]:
        """What differs for sources that are compiled alike. `read` gains CMake's files."""
        files, theirs, ours = self._files, self._files.theirs, self._files.ours
        pending = list(sources)
        seen = set(pending)
        while pending:
            includer, own_includer = pending.pop()
            read.add(theirs.original(includer))
            for mark, name in self._includes(theirs.original(includer)):
                header = self._header(theirs, name, mark, includer, their_folders)
                own = self._header(ours, name, mark, own_includer, our_folders)
                if not header or (header, own or name) in seen:
                    continue
                seen.add((header, own or name))
                if not own:
                    yield f"the recipe doesn't find {name} (CMake has {files.shown(header)})"
                elif not files.same(header, own):
                    yield contrast(name, files.shown(header), files.shown(own))
                elif theirs.holds(header):
                    pending.append((header, own))

    def mention(self, word: str, paths: Iterable[str]) -> bool:
        return any(word in self.text(path) for path in paths)

    def _header(
        self, build: Build, name: str, mark: str, includer: str, folders: Folders
    ) -> str | None:
        beside = self.find(build, name, (os.path.dirname(includer),)) if mark != "<" else None
        return beside or self.find(build, name, folders)

    def _search(self, build: Build, name: str, folders: Folders) -> str | None:
        """For the recipe, as in a fresh checkout."""
        found = filter(build.has, (real_file(folder, name) for folder in folders))
        if build is self._files.ours:
            found = filter(lambda path: not self._is_cmakes(path), found)
        return next(found, None)

    def _is_cmakes(self, path: str) -> bool:
        return self._files.theirs.is_source(path) and self._files.is_made_among_sources(path)
