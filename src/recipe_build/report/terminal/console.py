"""Writing to a terminal or a pipe, within what it can show."""

import contextlib
import os
from collections import Counter
from typing import TextIO

from recipe_build.report.result_kinds import BY_URGENCY, ResultKind, tally
from recipe_build.report.text import one_line

_PIPED_WIDTH = 100
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


class Console:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
        self.colour = (self.interactive or forced) and not os.environ.get("NO_COLOR")
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        symbols = "".join(kind.mark for kind in BY_URGENCY) + "×│━"
        self.unicode = self.encodable(symbols) == symbols

    @property
    def width(self) -> int:
        with contextlib.suppress(KeyError, ValueError):
            return max(20, int(os.environ["COLUMNS"]))
        with contextlib.suppress(OSError, ValueError):
            return max(20, os.get_terminal_size(self.stream.fileno()).columns or _PIPED_WIDTH)
        return _PIPED_WIDTH

    def encodable(self, text: str) -> str:
        return text.encode(self._encoding, "backslashreplace").decode(self._encoding)

    def label(self, text: str) -> str:
        """A user's text exactly as it will be written, so that it can be measured."""
        return self.encodable(one_line(text))

    def paint(self, text: str, *styles: str) -> str:
        if not (self.colour and text and styles):
            return text
        return f"\x1b[{';'.join(str(_CODES[style]) for style in styles)}m{text}\x1b[0m"

    def mark(self, kind: ResultKind) -> str:
        return self.paint(kind.mark if self.unicode else kind.ascii_mark, kind.colour)

    def counts(self, counts: Counter[ResultKind]) -> str:
        """`5 passed, 0 failed`."""
        return ", ".join(
            self.paint(f"{count} {kind.name}", *([kind.colour] if count else []))
            for kind, count in tally(counts)
        )

    def quoted(self, text: str) -> str:
        """Lines of a log, set off so that they can't pass for the report's own."""
        gutter = self.paint("  │ " if self.unicode else "  | ", "dim")
        return gutter + text.replace("\n", "\n" + gutter)

    def print_or_raise(self, *lines: str) -> None:
        self.stream.write(self.encodable("\n".join(lines) + "\n"))
        self.stream.flush()

    def print(self, *lines: str) -> None:
        try:
            self.print_or_raise(*lines)
        except OSError:
            # The reader has gone. The tests must still be cleaned up, and the files written.
            with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
