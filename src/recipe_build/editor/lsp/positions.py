"""Offsets in a text as the protocol's lines and code units, and back.

pygls also ends lines at form feeds and U+2028, which editors don't.
"""

import functools
import re
from bisect import bisect_right

from lsprotocol import types

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Lines:
    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        self._codec, self._unit = _CODECS[encoding]
        breaks = [match.span() for match in re.finditer(r"\r\n?|\n", text)]
        self._starts = [0, *(end for _, end in breaks)]
        self._ends = [*(start for start, _ in breaks), len(text)]
        self._is_ascii = text.isascii()

    def width(self, start: int, end: int) -> int:
        if self._is_ascii:
            return end - start
        return len(self._text[start:end].encode(self._codec, "surrogatepass")) // self._unit

    def position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        return types.Position(line, self.width(self._starts[line], min(offset, self._ends[line])))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def offset(self, position: types.Position) -> int:
        """A position beyond a line, or beyond the text, means its end."""
        if position.line >= len(self._starts):
            return len(self._text)
        start = self._starts[position.line]
        offsets = range(start, self._ends[position.line] + 1)
        after = bisect_right(offsets, position.character, key=lambda end: self.width(start, end))
        return offsets[after - 1]


lines_of = functools.lru_cache(maxsize=64)(Lines)
