"""Read and parse recipe files, parsing each text only once."""

from __future__ import annotations

import contextlib
import pickle

from recipe_build.base import limits, release
from recipe_build.base.diagnostics import Source
from recipe_build.base.files import read_text, write_atomically
from recipe_build.syntax import tree

_FORMAT = (2, release.VERSION)


class Loader:
    """Keeps each file's tree with its text, in memory and, given a file, between commands."""

    def __init__(self, cache_file: str | None = None) -> None:
        self._cache_file = cache_file
        self._frozen = self._stored()  # Each file apart, so that an edit pickles only that one.
        self._trees: dict[str, tree.Block] = {}
        self._changed = False

    def __call__(self, path: str) -> tree.Block:
        text = read_text(path, limits.FILE_BYTES, wait=False)
        block = self._trees.get(path) or self._thawed(path)
        if block is None or block.span.source.text != text:
            from recipe_build.syntax.parser import parse  # Not needed if all trees are kept.

            block = parse(Source(path, text))
            self._frozen.pop(path, None)
            self._changed = True
        self._trees[path] = block
        return block

    def _thawed(self, path: str) -> tree.Block | None:
        try:
            block: tree.Block = pickle.loads(self._frozen[path])
        except Exception:  # It is absent or damaged.
            return None
        return block

    def save(self) -> None:
        if self._cache_file and self._changed:
            frozen = {}
            for path, block in self._trees.items():
                with contextlib.suppress(RecursionError):  # Such a file is parsed each time.
                    frozen[path] = self._frozen.get(path) or pickle.dumps(block)
            write_atomically(self._cache_file, pickle.dumps((_FORMAT, frozen)))

    def _stored(self) -> dict[str, bytes]:
        if self._cache_file is None:
            return {}
        try:
            with open(self._cache_file, "rb") as file:
                written_by, trees = pickle.load(file)
        except Exception:  # Unpickling a damaged file can raise anything.
            return {}
        return trees if written_by == _FORMAT else {}
