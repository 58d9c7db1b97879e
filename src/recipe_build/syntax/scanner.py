"""Feed the parser its tokens from one pattern, which is quicker than Lark's own lexer.

It takes its terminals from the grammar, and gives up at the first mistake: Lark's lexer then reads
the text again, and says where that is.
"""

from __future__ import annotations

import re
from typing import Any

from lark import Lark, Token, UnexpectedInput


class Scanner:
    def __init__(self, lark: Lark) -> None:
        self._lark = lark
        terminals = sorted(lark.terminals, key=lambda terminal: -terminal.priority)
        patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
        ignored = "|".join(patterns.pop(name) for name in lark.lexer_conf.ignore)
        named = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
        self._matches = re.compile(f"(?:{ignored})*+(?:{named}|\\Z|(?P<mistake>))").finditer

    def parse(self, text: str, start: str) -> Any:
        parser: Any = self._lark.parse_interactive("", start)
        feed = parser.parser_state.feed_token
        try:
            for match in self._matches(text):
                kind = match.lastgroup
                if kind is None:
                    return feed(Token("$END", ""), True)
                first, end = match.span(kind)
                if kind == "KIND" and kind not in parser.choices():
                    kind = "NAME"
                feed(Token(kind, text[first:end], first, None, None, None, None, end))
        except UnexpectedInput:
            pass
        return self._lark.parse(text, start)
