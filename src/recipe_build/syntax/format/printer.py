"""Choose the formatter's line breaks, and write the lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from recipe_build.base.diagnostics import Source, Span
from recipe_build.syntax.format.document import (
    Brackets,
    Chain,
    Comment,
    Item,
    Phrase,
    Piece,
    is_broken,
    one_line,
)
from recipe_build.syntax.literals import raw_string

WIDTH = 100
# Breaking `{ … }` costs a line for each entry, which is too much for a few columns.
WIDTH_OF_BRACES = 105
INDENT = 2


def print_document(statements: list[Item], end: Item, newline: str) -> str:
    page = _Page(newline)
    page.rows(statements, end, 0, "block")
    page.start_line(0)
    return "".join(line + newline for line in page.lines)


def _width_until_break(phrase: Iterable[Piece], after: int) -> int:
    """How much of a phrase, and of the `after` columns that follow it, must join this line."""
    width = 0
    for piece in phrase:
        if isinstance(piece, Comment):
            return width
        if isinstance(piece, Chain):
            return width + _width_until_break(piece.items[0].phrase, 0)
        if isinstance(piece, Brackets) and piece.items:
            return width + 1
        text = piece if isinstance(piece, str) else piece.one_line or piece.opener
        width += len(text.partition("\n")[0])
    return width + after


def _from(phrase: Phrase, index: int) -> Iterator[Piece]:
    """Unlike a slice, this takes no longer in a long phrase."""
    return map(phrase.__getitem__, range(index, len(phrase)))


def _ends_in_collection(phrase: Phrase) -> bool:
    last = phrase[-1]
    return isinstance(last, Brackets) and last.opener in "[{" and bool(last.items)


def _is_plain(phrase: Phrase) -> bool:
    """Whether it reads well beside others on a filled line."""
    has_parts = any(
        isinstance(piece, Chain) or (isinstance(piece, Brackets) and piece.opener != "(")
        for piece in phrase
    )
    return not has_parts and "=" not in phrase


def _string_value(text: str) -> object:
    return raw_string(Span(Source("", text), 0, len(text))).value


class _Page:
    def __init__(self, newline: str) -> None:
        self.lines: list[str] = []
        self._newline = newline
        self._line = ""
        self._indent = 0

    def start_line(self, indent: int, blank: bool = False) -> None:
        if self._line.strip():
            self.lines.append(self._line.rstrip())
        if blank:
            self.lines.append("")
        self._line, self._indent = " " * indent, indent

    def _fits(self, text: str | None, after: int, width: int = WIDTH) -> bool:
        column = len(self._line) - self._line.rfind("\n") - 1
        return text is not None and column + len(text) + after <= width

    def _comment(self, comment: Comment, indent: int, may_skip_line: bool = False) -> None:
        if comment.starts_line or not self._line.strip():
            self.start_line(indent, comment.after_blank and may_skip_line)
            self._line += comment.text
        else:
            self._line = f"{self._line.rstrip()}  {comment.text}"
        self.start_line(indent)

    def rows(self, items: list[Item], end: Item, indent: int, shape: str) -> None:
        """The inside of broken brackets, or of a file."""
        comma = "" if shape in ("block", "clauses") else ","
        begun = False
        for row in [*self._grouped(items, indent, shape), [end]]:
            for comment in row[0].comments:
                self._comment(comment, indent, begun)
                begun |= comment.starts_line or indent == 0
            if row[0] is end:
                break
            self.start_line(indent, begun and row[0].after_blank)
            begun = True
            for item in row:
                self._phrase(item.phrase, indent, len(comma))
                self._line += comma + " "

    def _grouped(self, items: list[Item], indent: int, shape: str) -> list[list[Item]]:
        """Items by line: as the author grouped them, and filled where that is too wide."""
        if shape not in ("list", "arguments"):
            return [[item] for item in items]
        written: list[list[Item]] = []
        for item in items:
            if not written or is_broken([item]):
                written.append([])
            written[-1].append(item)
        room, rows = WIDTH - indent + 1, []
        for row in written:
            widths = [len(one_line(item.phrase) or " " * WIDTH) + 2 for item in row]
            fill = sum(widths) <= room or all(_is_plain(item.phrase) for item in row)
            used = room
            for item, width in zip(row, widths, strict=True):
                if used + width > room or not fill:
                    rows.append([item])
                    used = width
                else:
                    rows[-1].append(item)
                    used += width
        return rows

    def _phrase(self, phrase: Phrase, indent: int, after: int) -> None:
        text, last = one_line(phrase), phrase[-1]
        in_braces = isinstance(last, Brackets) and last.opener == "{"
        if text and self._fits(text, after, WIDTH_OF_BRACES if in_braces else WIDTH):
            self._line += text
            return
        for index, piece in enumerate(phrase):
            if isinstance(piece, Comment):
                following = next(p for p in _from(phrase, index) if not isinstance(p, Comment))
                is_block = isinstance(following, Brackets) and following.shape == "block"
                self._comment(piece, indent + (0 if is_block or following == "else" else INDENT))
            elif isinstance(piece, str):
                self._line += self._raw_string(piece) if "\n" in piece else piece
            elif isinstance(piece, Chain):
                self._chain(piece, indent, _width_until_break(_from(phrase, index + 1), after))
            else:
                self._brackets(piece, indent, _width_until_break(_from(phrase, index + 1), after))

    def _brackets(self, brackets: Brackets, indent: int, after: int) -> None:
        shape, opener, items, end, closer, text = brackets
        # A block gets here only if its statement is broken, and then all its branches break.
        if text and (not items or (shape != "block" and self._fits(text, after))):
            self._line += text
            return
        outer = indent if shape == "block" else self._indent
        self._line += opener
        if (head := self._before_last_argument(brackets)) is not None:
            self._line += head
            self._phrase(items[-1].phrase, outer, after + 1)
        else:
            self.rows(items, end, outer + INDENT, shape)
            self.start_line(outer)
        self._line += closer

    def _before_last_argument(self, brackets: Brackets) -> str | None:
        """The other arguments, if only a list or record at the end of a call need break."""
        if brackets.shape != "arguments" or is_broken([*brackets.items, brackets.end]):
            return None
        *others, last = (item.phrase for item in brackets.items)
        head = one_line([piece for phrase in others for piece in (*phrase, ", ")])
        if any(map(_ends_in_collection, others)) or not _ends_in_collection(last):
            return None
        return head if self._fits(head, _width_until_break(last, 0)) else None

    def _chain(self, chain: Chain, indent: int, after: int) -> None:
        first, *rest = chain.items
        if chain.one_line and self._fits(chain.one_line, after):
            self._line += chain.one_line
        elif is_broken(rest) or not self._breaks_inside(chain, indent):
            self._phrase(first.phrase, indent + chain.step, 0)
            for item in rest:
                for comment in item.comments:
                    self._comment(comment, indent + chain.step)
                self.start_line(indent + chain.step)
                self._phrase(item.phrase, indent + chain.step, after if item is rest[-1] else 0)
        else:
            joined = [piece for item in rest for piece in (" ", *item.phrase)]
            self._phrase(first.phrase + joined, indent, after)

    def _breaks_inside(self, chain: Chain, indent: int) -> bool:
        """Whether an operand's brackets break anyway, so that the operators can stay in line."""
        found = False
        for item in chain.items:
            text = one_line(item.phrase)
            if item is chain.items[0]:
                fits = self._fits(text, 0)
            else:
                fits = text is not None and indent + chain.step + len(text) <= WIDTH
            if not fits and any(isinstance(piece, Chain | Comment) for piece in item.phrase):
                return False
            found |= not fits and (text is None or not all(type(p) is str for p in item.phrase))
        return found

    def _raw_string(self, text: str) -> str:
        """Move a `'''` string along with its line, unless that would change its value."""
        value = _string_value(text)
        if not re.fullmatch(r"(?s)'''\r?\n.*\n[ \t]*'''", text) or not isinstance(value, str):
            return text
        margin = " " * self._indent
        lines = [line and margin + " " * INDENT + line for line in value.split("\n")[:-1]]
        moved = self._newline.join(["'''", *lines, margin + "'''"])
        return moved if _string_value(moved) == value else text
