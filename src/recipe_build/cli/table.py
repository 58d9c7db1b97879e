"""Plain columns, for listings that people read and pipe."""

from __future__ import annotations

from collections.abc import Sequence

_WIDEST = 44  # One long cell must not push every row's next column out.


def print_table(rows: Sequence[Sequence[str]]) -> None:
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    widths = [max((len(c) for c in column if len(c) <= _WIDEST), default=0) for column in columns]
    for row in zip(*columns, strict=True):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
