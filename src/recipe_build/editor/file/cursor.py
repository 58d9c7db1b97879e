"""What is being typed at a place, judged from the tokens before it."""

import re
from collections import deque
from itertools import pairwise
from typing import NamedTuple

from recipe_build.editor.file.index import Owner
from recipe_build.editor.file.tokens import Level, Token, open_levels, tokens

_CLOSED = re.compile(r"""'''[\s\S]*'''|'[^']*'|"(?:[^"\\]|\\.)*["]""")
_IN_QUOTES = re.compile(r"\\.|\{\{|\{(?:'[^']*'?|[^}])*(?P<closed>\})?")


class Cursor(NamedTuple):
    """`start` is where the word, or the text of the string, begins; `levels` are open there."""

    start: int
    levels: list[Level]
    in_string: bool

    def starts_statement(self, text: str) -> bool:
        line = text[text.rfind("\n", 0, self.start) + 1 : self.start]
        word = Token("word", "_", self.start, self.start, starts_line=not line.strip())
        return self.levels[-1].holds_statements and self.levels[-1].begins_statement(word)

    def statement(self) -> list[Token]:
        return next(level for level in reversed(self.levels) if level.holds_statements).current

    def owner(self, at_top: Owner | None) -> Owner | None:
        for outer, level in reversed(list(pairwise(self.levels))):
            kind, name = [*(token.text for token in outer.current[:2]), ""][:2]
            if level.holds_statements and kind not in ("for", "if"):
                return Owner.if_known(kind, name)
        return at_top

    def call(self) -> tuple[str, list[Token]] | None:
        """The innermost function or template that is being called, and its arguments so far."""
        for outer, level in reversed(list(pairwise(self.levels))):
            before = outer.current[-3:-1]
            if level.holds_statements:
                break
            if outer.current[-1].text == "(" and before and before[-1].kind == "word":
                is_definition = before[0].text == "template"
                return None if is_definition else (before[-1].text, level.current)
        return None


def cursor_at(text: str, offset: int, start: int = 0) -> Cursor | None:
    """None in a comment."""
    last = next(iter(deque(tokens(text, start, offset), maxlen=1)), None)
    if last is None or last.end < offset or last.kind == "sign":
        return Cursor(offset, open_levels(text, offset, start), False)
    if last.kind == "comment":
        return None
    if last.kind != "string":
        return Cursor(last.start, open_levels(text, last.start, start), False)
    if _CLOSED.fullmatch(last.text):
        return Cursor(offset, open_levels(text, offset, start), False)
    levels = open_levels(text, last.start, start)
    parts = list(_IN_QUOTES.finditer(last.text)) if last.text[0] == '"' else []
    if not parts or parts[-1]["closed"] or parts[-1][0][0] != "{" or parts[-1][0] == "{{":
        return Cursor(last.start + 1, levels, True)
    brace = last.start + parts[-1].start()
    inner = cursor_at(text, offset, brace + 1)
    if inner is None:
        return None
    levels[-1].current.append(Token("sign", "{", brace, brace + 1, False))
    inner.levels[0].holds_statements = False
    return inner._replace(levels=levels + inner.levels)
