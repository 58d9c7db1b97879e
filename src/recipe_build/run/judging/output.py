"""Search a test's output in bounded memory, and quote from it."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import first_bytes
from recipe_build.base.watchdog import watchdog

REGEX_SECONDS = 5  # For one pattern on one window.
_WINDOW = 2 << 20
_OVERLAP = 64 << 10  # A match may be this long and still be found across two windows.
_WIDEST_QUOTE = 70


class SlowRegexError(Exception):
    """A regular expression backtracks without end on this output."""


READING_ERRORS = (re.error, SlowRegexError, OSError, RecipeError)


def trouble(error: Exception) -> str:
    """One of `READING_ERRORS`, as the reason for a failure."""
    if isinstance(error, re.error):
        return f"`{error.pattern!s}` is not a regular expression: {error}"
    if isinstance(error, OSError):
        return f"cannot read {shown_path(str(error.filename))}: {error.strerror}"
    if isinstance(error, RecipeError):
        return error.diagnostics[0].message
    return f"`{error}` takes more than {REGEX_SECONDS} s on this output; simplify it"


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


def last_match(pattern: str, path: str) -> re.Match[str] | None:
    regex, last = re.compile(pattern, re.MULTILINE), None
    for text in _windows(path):
        with watchdog(last_match, REGEX_SECONDS, SlowRegexError(pattern)):
            last = next(iter(deque(regex.finditer(text), maxlen=1)), last)
    return last


def matches(regex: re.Pattern[str], path: str) -> Iterator[re.Match[str]]:
    """For one of recipe's own patterns. A match near the edge of a window comes twice."""
    with contextlib.suppress(FileNotFoundError):
        for text in _windows(path):
            yield from regex.finditer(text)


def first_line(path: str) -> str:
    return first_bytes(path, 4096).decode(errors="replace").strip().partition("\n")[0][:200]


def last_line(path: str) -> str:
    return last_bytes(path, 4096).decode(errors="replace").strip().rpartition("\n")[2][:200]


def last_bytes(path: str, count: int) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - count))
        return file.read(count)
    return b""


def both_ends(path: str) -> str:
    """All of a file, or the start and the end of a long one. It ends with a newline."""
    data = first_bytes(path, _WINDOW)
    if len(data) == _WINDOW:
        data = data[: _WINDOW // 2] + b"\n" + last_bytes(path, _WINDOW // 2)
    return _text(data).removesuffix("\n") + "\n"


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


def excerpt(line: bytes, column: int) -> str:
    start = max(0, column - _WIDEST_QUOTE // 2) if len(line) > _WIDEST_QUOTE else 0
    text = line[start : start + 4 * _WIDEST_QUOTE].decode(errors="replace").rstrip("\n")
    return _quote("..." * bool(start) + text)


def _quote(text: str) -> str:
    return f"`{text[:_WIDEST_QUOTE]}{'...' * (len(text) > _WIDEST_QUOTE)}`"
