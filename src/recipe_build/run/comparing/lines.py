"""The lines of a file that take part in a comparison, in bounded memory."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from recipe_build.base.watchdog import watchdog
from recipe_build.run.judging.numbers import NUMBER, Tolerance
from recipe_build.run.judging.output import REGEX_SECONDS, SlowRegexError
from recipe_build.state.manifest import Test

Line = tuple[int, bytes]  # Its number and its text. A long one comes in pieces with one number.

_LONGEST_PIECE = 2 << 20
_BATCH = 1 << 18  # Bytes of lines that a filter is given at once.
_NUMBERS_A_PIECE = 2000
_LONGEST_NUMBER = 200


@frozen
class Rules:
    """How a test's results are compared."""

    tolerance: Tolerance | None = None  # Without one, numbers are text like any other.
    keep_lines: Sequence[str] = ()
    ignore_lines: Sequence[str] = ()

    @classmethod
    def of(cls, test: Test) -> Rules:
        is_stated = test.tolerance is not None or test.abs_tolerance is not None
        tolerance = Tolerance(test.tolerance or 0, test.abs_tolerance or 0) if is_stated else None
        return cls(tolerance, test.keep_lines, test.ignore_lines)

    @property
    def filters(self) -> bool:
        return bool(self.keep_lines or self.ignore_lines)


def lines_of(paths: Iterable[str], rules: Rules) -> Iterator[Line]:
    """Those of the files, one after the other. Each ends in a bare newline, in its last piece."""
    lines = _numbered(paths)
    if rules.filters:
        lines = _filtered(lines, rules)
    return _cut_after_numbers(lines) if rules.tolerance is not None else lines


def _numbered(paths: Iterable[str]) -> Iterator[Line]:
    number = 1
    for path in paths:
        with open(path, "rb") as file:
            if file.read(3) != codecs.BOM_UTF8:
                file.seek(0)
            while line := file.readline(_LONGEST_PIECE):
                if line.endswith(b"\r\n"):
                    line = line[:-2] + b"\n"
                elif not line.endswith(b"\n"):
                    if file.peek(1):
                        yield number, line
                        continue
                    line += b"\n"
                yield number, line
                number += 1


def _filtered(lines: Iterator[Line], rules: Rules) -> Iterator[Line]:
    """A line that comes in pieces is kept or dropped by its first."""
    last, is_kept = 0, False
    for batch in _batches(lines):
        texts = [text.decode(errors="replace").removesuffix("\n") for _, text in batch]
        kept = _matching(rules.keep_lines, texts) if rules.keep_lines else range(len(texts))
        ignored = _matching(rules.ignore_lines, texts)
        for index, line in enumerate(batch):
            if line[0] != last:
                last, is_kept = line[0], index in kept and index not in ignored
            if is_kept:
                yield line


def _batches(lines: Iterator[Line]) -> Iterator[list[Line]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line[1])
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    yield batch


def _matching(patterns: Sequence[str], texts: Sequence[str]) -> set[int]:
    found: set[int] = set()
    for pattern in patterns:
        matches = map(re.compile(pattern).search, texts)
        with watchdog(_matching, REGEX_SECONDS, SlowRegexError(pattern)):
            found.update(itertools.compress(itertools.count(), matches))
    return found


def _cut_after_numbers(lines: Iterator[Line]) -> Iterator[Line]:
    """Long lines that agree are cut at the same numbers, however wide those are in each."""
    rest = b""
    for line in lines:
        number, text = line
        if not rest and len(text) < _NUMBERS_A_PIECE:
            yield line
            continue
        rest, start, has_ended = rest + text, 0, text.endswith(b"\n")
        cuts = itertools.islice(NUMBER.finditer(rest), _NUMBERS_A_PIECE - 1, None, _NUMBERS_A_PIECE)
        for match in cuts:
            if has_ended or match.end() < len(rest) - _LONGEST_NUMBER:
                yield number, rest[start : match.end()]
                start = match.end()
        rest = rest[start:]
        if has_ended or len(rest) > 2 * _LONGEST_PIECE:
            yield number, rest
            rest = b""
