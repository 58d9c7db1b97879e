"""Search a test's output, and compare it with a file, in bounded memory."""

from __future__ import annotations

import codecs
import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import first_bytes
from recipe_build.base.watchdog import watchdog
from recipe_build.run.judging.numbers import lines_agree

REGEX_SECONDS = 5  # For one pattern on one window.
_WINDOW = 2 << 20
_OVERLAP = 64 << 10  # A match may be this long and still be found across two windows.
_WIDEST_QUOTE = 70


class SlowRegexError(Exception):
    """A regular expression backtracks without end on this output."""


def search(patterns: Sequence[str], paths: Iterable[str]) -> dict[str, str]:
    """The line where each pattern first matches, if it does. `^` and `$` match at every line."""
    pending = {pattern: re.compile(pattern, re.MULTILINE) for pattern in patterns}
    found = {}
    for text in itertools.chain.from_iterable(map(_windows, paths)):
        for pattern, regex in list(pending.items()):
            with watchdog(search, REGEX_SECONDS, SlowRegexError(pattern)):
                match = regex.search(text)
            if match:
                start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 30)
                found[pattern] = _quote(text[start : start + 200].partition("\n")[0])
                del pending[pattern]
        if not pending:
            break
    return found


def matches(regex: re.Pattern[str], path: str) -> Iterator[re.Match[str]]:
    """For one of recipe's own patterns. A match near the edge of a window comes twice."""
    with contextlib.suppress(FileNotFoundError):
        for text in _windows(path):
            yield from regex.finditer(text)


def first_line(path: str) -> str:
    return first_bytes(path, 4096).decode(errors="replace").strip().partition("\n")[0][:200]


def last_line(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 4096))
        return file.read(4096).decode(errors="replace").strip().rpartition("\n")[2][:200]
    return ""


def first_difference(expected: str, paths: Iterable[str], tolerance: float | None) -> str | None:
    """Where the output in `paths` first differs from the file `expected`."""
    name = shown_path(expected)
    with open(expected, "rb") as file:
        start = file.read(4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return f"{name} is UTF-16; save it as UTF-8"
    number = 1
    printed = itertools.chain.from_iterable(map(_lines, paths))
    for wanted, got in itertools.zip_longest(_lines(expected), printed):
        if wanted != got and not _agree(wanted, got, tolerance):
            if wanted is None:
                return f"output goes on after the end of {name}, with {_excerpt(got, 0)}"
            if got is None:
                return f"output ends before {name}:{number}, which has {_excerpt(wanted, 0)}"
            pairs = enumerate(itertools.zip_longest(wanted, got))
            column = next(index for index, (a, b) in pairs if a != b)
            return (
                f"output differs from {name}:{number}: "
                f"expected {_excerpt(wanted, column)}, got {_excerpt(got, column)}"
                + _encoding_note(wanted, got)
            )
        number += (wanted or b"").endswith(b"\n")
    return None


def _encoding_note(wanted: bytes, got: bytes) -> str:
    """The lines may look alike, and differ only in how the file was saved."""
    if b"\0" in wanted and b"\0" not in got:
        return "; the file may be UTF-16"
    if wanted.decode(errors="ignore").encode() != wanted:
        return "; the file is not UTF-8, and may be Latin-1"
    return ""


def _windows(path: str) -> Iterator[str]:
    """Overlapping parts of a file, cut at the ends of lines where it has any."""
    with open(path, "rb") as file:
        data = file.read(_WINDOW)
        while more := file.read(_WINDOW):
            end = data.rfind(b"\n", -_OVERLAP)
            end = len(data) if end < 0 else end
            yield _text(data[:end])
            back = end - _OVERLAP
            data = data[data.rfind(b"\n", back - _OVERLAP, back) + 1 or back :] + more
        yield _text(data)


def _text(data: bytes) -> str:
    return data.replace(b"\r\n", b"\n").decode(errors="replace")


def _lines(path: str) -> Iterator[bytes]:
    """Lines that end in a bare newline. A very long one comes in pieces, of which the last does."""
    with open(path, "rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while line := file.readline(_WINDOW):
            if line.endswith(b"\r\n"):
                yield line[:-2] + b"\n"
            else:
                yield line if line.endswith(b"\n") or file.peek(1) else line + b"\n"


def _agree(wanted: bytes | None, got: bytes | None, tolerance: float | None) -> bool:
    if wanted is None or got is None:
        return not (wanted or got or b"").strip()  # Blank lines at the end.
    return tolerance is not None and lines_agree(wanted, got, tolerance)


def _excerpt(line: bytes, column: int) -> str:
    start = max(0, column - _WIDEST_QUOTE // 2) if len(line) > _WIDEST_QUOTE else 0
    text = line[start : start + 4 * _WIDEST_QUOTE].decode(errors="replace").rstrip("\n")
    return _quote("..." * bool(start) + text)


def _quote(text: str) -> str:
    return f"`{text[:_WIDEST_QUOTE]}{'...' * (len(text) > _WIDEST_QUOTE)}`"
