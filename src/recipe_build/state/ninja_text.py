"""Escaping for Ninja files, and for the shell commands in them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII).fullmatch

# Ninja has no escape for `|`, but takes it from a variable.
PRELUDE = "bar = |\n"
# Nor can a line break stand in a Ninja file, so a command that holds one has the shell make it.
_LINE_BREAKS = "LF=$$(printf '\\n.'); LF=$${LF%.}; CR=$$(printf '\\r'); "


def path(text: str) -> str:
    return text.replace("$", "$$").replace(" ", "$ ").replace(":", "$:").replace("|", "${bar}")


def each(texts: Collection[str]) -> Iterable[str]:
    whole = "".join(texts)
    needs_escape = "$" in whole or " " in whole or ":" in whole or "|" in whole
    return map(path, texts) if needs_escape else texts


def paths(texts: Collection[str]) -> str:
    return " ".join(each(texts))


def word(text: str) -> str:
    """One argument: quoted for the shell first, then escaped for Ninja."""
    if _PLAIN_WORD(text):
        return text
    quoted = "'" + text.replace("'", "'\\''").replace("$", "$$") + "'"
    return quoted.replace("\n", "'\"$$LF\"'").replace("\r", "'\"$$CR\"'")


def command(words: Iterable[str]) -> str:
    """Join words that are escaped already."""
    line = " ".join(words)
    return _LINE_BREAKS + line if '"$$LF"' in line or '"$$CR"' in line else line
