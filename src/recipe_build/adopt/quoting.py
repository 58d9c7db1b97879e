"""How names, strings and comments are written in a recipe."""

import re
import textwrap
from collections.abc import Collection

from recipe_build.language import schema
from recipe_build.syntax.tree import RESERVED

# What the text that is written relies on, and so must not shadow.
BUILT_IN = frozenset(
    {*schema.PREDEFINED, *schema.STATEMENTS, "path", "target", "glob", "upper", "lower"}
)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "{": "{{", "}": "}}", "\r": ""}


def is_bare(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in RESERVED


def escaped(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)


def quoted(text: str) -> str:
    return f'"{escaped(text)}"'


def literal(text: str) -> str:
    """A raw string where that is easier to read."""
    raw = re.search(r'[\\"{}]', text) and "'" not in text and text.isprintable()
    return f"'{text}'" if raw else quoted(text)


def free_name(wish: str, taken: Collection[str]) -> str:
    """A bare name like `wish`."""
    stem = re.sub(r"\W+", "_", wish, flags=re.ASCII).strip("_") or "unnamed"
    stem = f"_{stem}" if stem[0].isdigit() else stem
    names = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(taken) + 4))
    return next(
        name for name in names if is_bare(name) and name not in BUILT_IN and name not in taken
    )


def comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    lines = textwrap.wrap(printable, 98, break_long_words=False, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
