"""Read numbers as C, C++, Fortran and Python print them, and compare lines that hold some."""

from __future__ import annotations

import decimal
import re
import sys
from decimal import Decimal
from typing import NamedTuple

_MANTISSA = rb"(?:\d+\.?\d*|\.\d+)"
# Fortran's fields may touch, as in 0.1E+010.2E+01, so an exponent leaves the next its first digit.
_EXPONENT = rb"(?:\d{2,9}(?!\.\d)|\d{1,9})"
_FORMS = (
    rb"0x(?:[0-9a-f]+\.?[0-9a-f]*)p[-+]?\d{1,5}",
    rb"%b(?:[ed][-+]?|q[-+])%b" % (_MANTISSA, _EXPONENT),
    # Fortran drops the letter before an exponent above 99: 0.1000+101. Zero never has one.
    rb"(?=[0.]{0,40}[1-9])(?:\d+\.\d*|\.\d+)[-+][1-9]\d{2,3}(?!\.?\d)",
    _MANTISSA,
    rb"(?<![a-z_])inf(?:inity)?(?![a-z_])",
)
NUMBER = re.compile(rb"(?=[-+.\di])([-+]?(?:%b))" % b"|".join(_FORMS), re.IGNORECASE)
# Also in fields that touch, with IBM's Q for quiet, and as Python's imaginary part.
_NAN = re.compile(rb"(?<![a-z_])(?:nan[qj]?){1,99}(?![a-z_])")
_START_OF_EXPONENT = re.compile(r"[dq]|(?<=[\d.])(?=[-+])")
# Floats won't do: quadruple precision has more digits, and reaches 1E+4932.
_ARITHMETIC = decimal.Context(prec=50, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_ROUNDING, _TINIEST = 8 * sys.float_info.epsilon, sys.float_info.min


class Tolerance(NamedTuple):
    """Two numbers agree if they are within either. `relative` is a part of the larger one."""

    relative: float = 0
    absolute: float = 0

    def allows(self, a: Decimal, b: Decimal) -> bool:
        if a.is_infinite() or b.is_infinite():
            return a == b
        with decimal.localcontext(_ARITHMETIC):
            relative = Decimal(str(self.relative)) * max(abs(a), abs(b))
            return abs(a - b) <= max(relative, Decimal(str(self.absolute)))

    def plainly_allows(self, one: bytes, other: bytes) -> bool:
        """Whether floats can read both, and show that they agree however those were rounded."""
        try:
            a, b = float(one), float(other)
        except ValueError:
            return False
        size = max(abs(a), abs(b))
        return abs(a - b) + size * _ROUNDING + _TINIEST < max(self.relative * size, self.absolute)


class Mismatch(NamedTuple):
    """Where two lines differ, as a column in each."""

    wanted: int
    got: int
    error: str | None = None  # If it is in a number.


def lines_agree(wanted: bytes, got: bytes, tolerance: Tolerance) -> bool:
    # Most large outputs are columns or CSV, whose fields are much quicker to find than numbers.
    separator = b"," if b"," in wanted else None
    left, right = wanted.split(separator), got.split(separator)
    if len(left) == len(right) and b"_" not in wanted and b"_" not in got:  # Python reads `1_0`.
        pairs = zip(left, right, strict=True)
        if all(a == b or tolerance.plainly_allows(a, b) for a, b in pairs):
            return True
    return mismatch(wanted, got, tolerance) is None


def mismatch(wanted: bytes, got: bytes, tolerance: Tolerance) -> Mismatch | None:
    left, right = NUMBER.split(wanted), NUMBER.split(got)  # Texts and numbers, in turn.
    for index, (a, b) in enumerate(zip(left, right, strict=False)):
        if a == b:
            continue
        if index % 2 == 0:
            if a.split() != b.split():  # Columns shift with the width of their numbers.
                return _at(index, left, right)
        elif not (tolerance.plainly_allows(a, b) or tolerance.allows(value_of(a), value_of(b))):
            error = f"{_shown(a)} and {_shown(b)} differ{by_how_much(value_of(a), value_of(b))}"
            return _at(index, left, right)._replace(error=error)
    return None if len(left) == len(right) else _at(min(len(left), len(right)), left, right)


def _at(index: int, left: list[bytes], right: list[bytes]) -> Mismatch:
    return Mismatch(sum(map(len, left[:index])), sum(map(len, right[:index])))


def _shown(number: bytes) -> str:
    return number[:48].decode() + "..." * (len(number) > 48)


def by_how_much(a: Decimal, b: Decimal) -> str:
    """` by 0.1 (relative 0.091)`, of two numbers that aren't equal."""
    if a.is_infinite() or b.is_infinite():
        return ""
    with decimal.localcontext(_ARITHMETIC):
        errors = (abs(a - b), abs(a - b) / max(abs(a), abs(b)))
    return " by {} (relative {})".format(
        *(f"{float(e):.3g}" if _fits(e) else f"{e:.3g}" for e in errors)
    )


def _fits(number: Decimal) -> bool:
    return abs(number.adjusted()) < sys.float_info.max_10_exp


def nan_column(line: bytes) -> int | None:
    match = b"nan" in (line := line.lower()) and _NAN.search(line)
    return match.start() if match else None


def value_of(number: bytes) -> Decimal:
    """Of a match of `NUMBER`."""
    text = number.decode().lower()
    if "x" in text:
        digits, _, exponent = text.partition("p")
        whole, _, fraction = digits.partition(".")
        with decimal.localcontext(_ARITHMETIC):
            return int(whole + fraction, 16) * Decimal(2) ** (int(exponent) - 4 * len(fraction))
    return Decimal(_START_OF_EXPONENT.sub("e", text, count=1))
