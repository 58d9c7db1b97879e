"""Laying out text that may hold colours and wide characters."""

from collections.abc import Sequence

from attrs import frozen
from rich.cells import cell_len


@frozen
class Styled:
    """Text, and the columns that it takes."""

    text: str = ""
    width: int = 0

    def padded(self, to: int) -> str:
        return self.text + " " * (to - self.width)


def side_by_side(strips: Sequence[Sequence[Styled]], gap: int) -> list[Styled]:
    widths = [max(text.width for text in strip) for strip in strips]
    total = sum(widths) + gap * (len(widths) - 1)
    return [
        Styled((" " * gap).join(map(Styled.padded, line, widths)), total)
        for line in zip(*strips, strict=True)
    ]


def flowed(items: Sequence[Styled], limit: int, gap: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        last = lines[-1]
        if last.width + gap + item.width <= limit:
            lines[-1] = Styled(last.text + " " * gap + item.text, last.width + gap + item.width)
        else:
            lines.append(item)
    return [line.text for line in lines]


def shortened(text: str, limit: int) -> str:
    """Without its middle: paths differ at their end, and names often at their start."""
    keep = limit - 2
    short = text
    while cell_len(short) > limit:
        short = text[: keep // 3] + ".." + text[len(text) - (keep - keep // 3) :]
        keep -= 1
    return short
