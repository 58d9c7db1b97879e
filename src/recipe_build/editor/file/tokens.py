"""Read any text as tokens and open brackets, for the moments when it doesn't parse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*)
    |(?P<string>'''[\s\S]*?(?:'''|\Z)|'[^'\r\n]*'?|"(?:[^"\\\r\n]+|\\.?)*"?)
    |(?P<number>[0-9][\w.]*(?:(?<=[eE])[-+][0-9]+)?)
    |(?P<word>\w+)
    |(?P<sign>[-+=!<>]=|[^ \t\f\r\n])""",
    re.VERBOSE,
)
_WANTS_MORE = {*"=+-*/%<>?:.([", "+=", "==", "!=", "<=", ">="}
_WANTS_MORE |= {"let", "for", "in", "if", "template", "and", "or", "not"}
_CONTINUES = {*"=+-*/%<>?:.([{", "+=", "==", "!=", "<=", ">=", "in", "else", "and", "or", "not"}
_OPENERS = {"}": "{", "]": "[", ")": "("}


class Token(NamedTuple):
    kind: str  # comment, string, number, word or sign.
    text: str
    start: int
    end: int
    starts_line: bool


def tokens(text: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """A string that lacks its closing quote ends with its line."""
    previous = start
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        starts_line = previous == 0 or text.find("\n", previous, match.start()) >= 0
        yield Token(match.lastgroup or "", match[0], match.start(), match.end(), starts_line)
        previous = match.end()


@dataclass
class Level:
    """The file, or a bracket that is still open."""

    opener: Token | None
    holds_statements: bool
    # The tokens at this level: of the last statement, or since the bracket.
    current: list[Token] = field(default_factory=list)

    def wants_more(self) -> bool:
        """Whether the last token must be followed by a value or a name."""
        last = self.current[-1].text if self.current else ""
        return last in _WANTS_MORE or (last == "," and self.current[0].text == "for")

    def begins_statement(self, token: Token) -> bool:
        if not self.current:
            return True
        last = self.current[-1]
        if self.wants_more() or last.text == "else" or token.text in _CONTINUES:
            return False
        if self.current[0].text in ("for", "if", "template") and last.text != "}":
            return False
        if token.starts_line or last.text in (",", "}"):
            return token.text != ","
        return token.kind == "word" and len(self.current) > 1


def open_levels(text: str, end: int, start: int = 0) -> list[Level]:
    """What is open at `end`, outermost first. `start` is where a statement starts."""
    levels = [Level(None, holds_statements=True)]
    for token in tokens(text, start, end):
        if token.kind == "comment":
            continue
        if token.text in _OPENERS:
            _close(levels, _OPENERS[token.text])
        level = levels[-1]
        is_block = token.text == "{" and level.holds_statements and not level.wants_more()
        if level.holds_statements and token.text not in _OPENERS and level.begins_statement(token):
            level.current = []
        level.current.append(token)
        if token.text in _OPENERS.values():
            levels.append(Level(token, is_block))
    return levels


def _close(levels: list[Level], opener: str) -> None:
    """A closer also ends unclosed brackets inside its own, but never reaches out of a block."""
    for depth in range(len(levels) - 1, max(0, len(levels) - 20), -1):
        found = levels[depth].opener
        if found and found.text == opener:
            del levels[depth:]
            return
        if levels[depth].holds_statements:
            return
