"""Compare lines whose numbers may differ a little, as C and Fortran print them."""

from __future__ import annotations

import decimal
import re
from decimal import Decimal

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
_NUMBER = re.compile(rb"([-+]?(?:%b))" % b"|".join(_FORMS), re.IGNORECASE)
_START_OF_EXPONENT = re.compile(r"[dq]|(?<=[\d.])(?=[-+])")
# Floats won't do: quadruple precision has more digits, and reaches 1E+4932.
_ARITHMETIC = decimal.Context(prec=50, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def lines_agree(wanted: bytes, got: bytes, tolerance: float) -> bool:
    left, right = _NUMBER.split(wanted), _NUMBER.split(got)
    with decimal.localcontext(_ARITHMETIC):
        return (
            len(left) == len(right)
            # Columns shift with the width of their numbers.
            and all(a.split() == b.split() for a, b in zip(left[::2], right[::2], strict=True))
            and all(
                a == b or _is_close(_value(a), _value(b), Decimal(str(tolerance)))
                for a, b in zip(left[1::2], right[1::2], strict=True)
            )
        )


def _is_close(a: Decimal, b: Decimal, tolerance: Decimal) -> bool:
    if a.is_infinite() or b.is_infinite():
        return a == b
    return abs(a - b) <= tolerance * max(abs(a), abs(b))


def _value(number: bytes) -> Decimal:
    text = number.decode().lower()
    if "x" in text:
        digits, _, exponent = text.partition("p")
        whole, _, fraction = digits.partition(".")
        return int(whole + fraction, 16) * Decimal(2) ** (int(exponent) - 4 * len(fraction))
    return Decimal(_START_OF_EXPONENT.sub("e", text, count=1))
