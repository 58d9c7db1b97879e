"""Where a test's output, or a file that it wrote, first differs from what it should be."""

from __future__ import annotations

import codecs
import itertools
import os
from collections.abc import Sequence
from typing import NamedTuple

from attrs import frozen

from recipe_build.base.files import first_bytes
from recipe_build.run.comparing.lines import Rules, lines_of
from recipe_build.run.judging import numbers, output
from recipe_build.run.judging.numbers import Tolerance

_BLOCK = 1 << 20
_SNIFFED = 8000  # Bytes that tell a binary file, as for git.
_NO_LINE = (0, b"")


@frozen
class Product:
    """What a test made: its stdout, which is in a file for each rank, or one of its files."""

    paths: Sequence[str]
    file: str | None = None  # Its name in the working folder.

    def __str__(self) -> str:
        return self.file or "output"

    @property
    def is_binary(self) -> bool:
        return bool(self.file) and b"\0" in first_bytes(self.paths[0], _SNIFFED)


class Difference(NamedTuple):
    reason: str
    line: int = 0  # Of the product. Among several references, the nearest differs last.


def unfit(product: Product, rules: Rules) -> str | None:
    """Why it can agree with nothing, not even with a copy of itself."""
    if product.is_binary:
        return None
    has_text = False
    for number, line in lines_of(product.paths, Rules(None, rules.keep_lines, rules.ignore_lines)):
        has_text = has_text or not line.isspace()
        if (column := numbers.nan_column(line)) is not None:
            shown = output.excerpt(line, column)
            return f"{product} has NaN, which agrees with nothing, in line {number}: {shown}"
    if has_text:
        return None
    if rules.filters and any(map(os.path.getsize, product.paths)):
        return f"the filters leave nothing of {product} to compare"
    return f"{product} is empty, so there is nothing to compare"


def first_difference(
    reference: str, name: str, product: Product, rules: Rules
) -> Difference | None:
    """`name` is what to call the file `reference`."""
    if product.is_binary:
        return _first_different_byte(reference, name, product)
    if first_bytes(reference, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return Difference(f"{name} is UTF-16; save it as UTF-8")
    tolerance = rules.tolerance
    sides = lines_of([reference], rules), lines_of(product.paths, rules)
    for (number, wanted), (own_number, got) in itertools.zip_longest(*sides, fillvalue=_NO_LINE):
        if wanted == got:
            continue
        if wanted and got:
            if tolerance is None or not numbers.lines_agree(wanted, got, tolerance):
                how = _how_they_differ(wanted, got, tolerance)
                return Difference(f"{product} differs from {name}:{number}: {how}", own_number)
        elif got.strip():  # Blank lines at the end don't count.
            reason = f"{product} goes on after the end of {name}, with {output.excerpt(got, 0)}"
            return Difference(reason, own_number)
        elif wanted.strip():
            shown = output.excerpt(wanted, 0)
            return Difference(f"{product} ends before {name}:{number}, which has {shown}", number)
    return None


def _how_they_differ(wanted: bytes, got: bytes, tolerance: Tolerance | None) -> str:
    place = numbers.mismatch(wanted, got, tolerance or Tolerance()) or numbers.Mismatch(0, 0)
    same = 0 if place.error else _common_length(wanted[place.wanted :], got[place.got :])
    left, right = output.excerpt(wanted, place.wanted + same), output.excerpt(got, place.got + same)
    note = _encoding_note(wanted, got) or place.error
    return f"expected {left}, got {right}" + (f"; {note}" if note else "")


def _encoding_note(wanted: bytes, got: bytes) -> str | None:
    """The lines may look alike, and differ only in how the file was saved."""
    if b"\0" in wanted and b"\0" not in got:
        return "the file may be UTF-16"
    if wanted.decode(errors="ignore").encode() != wanted:
        return "the file is not UTF-8, and may be Latin-1"
    return None


def _first_different_byte(reference: str, name: str, product: Product) -> Difference | None:
    with open(reference, "rb") as wanted, open(product.paths[0], "rb") as got:
        offset = 0
        while (left := wanted.read(_BLOCK)) == (right := got.read(_BLOCK)):
            if not left:
                return None
            offset += len(left)
    offset += _common_length(left, right)
    return Difference(f"{product} is binary, and differs from {name} at byte {offset + 1:,}")


def _common_length(one: bytes, other: bytes) -> int:
    pairs = enumerate(itertools.zip_longest(one, other))
    return next((index for index, (a, b) in pairs if a != b), len(one))
