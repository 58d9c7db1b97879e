"""Get a tree and several errors from text that doesn't parse.

Each statement that the parser refuses is overwritten with spaces, so all others keep their places.
"""

import re
from typing import NamedTuple

from recipe_build.base.diagnostics import Cause, Diagnostic, RecipeError, Source, Span
from recipe_build.editor.file.tokens import Level, Token, open_levels, tokens
from recipe_build.syntax import tree
from recipe_build.syntax.parser import parse

_MOST_REPAIRS = 20
_MOST_REREAD = 1_000_000  # Characters.
_STATEMENT = re.compile(
    r"(?!(?:in|else|and|or|not|true|false|none|import|as|fn)\b)"
    r"""[^\W\d]\w*[ \t]*(\+=|=(?!=)|[({"']|[ \t]\w)"""
)
_UNINDENTED = re.compile(r"^\w", re.MULTILINE)
_INDENT = re.compile(r"[ \t]*")


class Parsed(NamedTuple):
    """The tree's spans lie in the repaired text; those of the errors, in the real one."""

    block: tree.Block
    errors: list[Diagnostic]
    damage: list[tuple[int, int]]  # The top-level statements that needed a repair.


def parse_tolerantly(source: Source) -> Parsed:
    text = source.text
    errors: list[Diagnostic] = []
    holes: list[tuple[int, int]] = []
    for attempt in range(1, _MOST_REPAIRS + 3):
        try:
            block = parse(Source(source.path, text))
            return Parsed(block, errors, _widened(holes, block))
        except RecipeError as error:
            found = error.diagnostics[0]
        place = found.span.start if found.span else 0
        levels = _levels_at_end(found, text)
        if levels and not levels[-1].wants_more():
            start = end = len(text)
            text += "\n" + "}" * (len(levels) - 1)  # They come last, so no place moves.
        else:
            start, end = _damaged_statement(text, len(text) if levels else place)
            if attempt > _MOST_REPAIRS or attempt * len(text) > _MOST_REREAD:
                outermost = open_levels(text, start + 1)[0].current
                start, end = outermost[0].start if outermost else 0, len(text)
            text = text[:start] + re.sub(r"[^\n]", " ", text[start:end]) + text[end:]
        if source.text.startswith("}", start):  # Its block was lost or closed early, further up.
            start = max(
                (word.start() for word in _UNINDENTED.finditer(source.text, 0, start)), default=0
            )
        # A statement that fails because of a repair in it is no new mistake.
        if place <= len(source.text) and not any(start <= a < end for a, _ in holes):
            errors.append(_placed_in(source, found))
        holes.append((start, end))
    return Parsed(tree.Block(Span(source, 0, len(source.text)), ()), errors, [(0, len(text))])


def _levels_at_end(found: Diagnostic, text: str) -> list[Level]:
    """What is open at the end of the text, if the error is that it ends inside a block."""
    if found.cause is not Cause.UNCLOSED_BRACKET or found.span is None:
        return []
    levels = open_levels(text, len(text))
    opener = levels[-1].opener
    is_block = levels[-1].holds_statements and opener and opener.start == found.span.start
    return levels if is_block else []


def _damaged_statement(text: str, place: int) -> tuple[int, int]:
    """From the start of the statement that is wrong at `place`, to the start of the next."""
    culprit = next((token for token in tokens(text) if token.end > place), None)
    place = culprit.start if culprit else place
    levels = open_levels(text, place)
    level = next(level for level in reversed(levels) if level.holds_statements)
    start = level.current[0].start if level.current else place
    if culprit and level is levels[-1] and _stands_alone(culprit, level, text):
        start = place
    return start, _next_statement(text, start, place, nested=level.opener is not None)


def _stands_alone(culprit: Token, level: Level, text: str) -> bool:
    """Whether a token is rubbish between statements, and not a sign that the last is unfinished."""
    if _STATEMENT.match(text, culprit.start) or (culprit.text == "}" and level.opener):
        return False
    return level.begins_statement(culprit)


def _indent(text: str, place: int) -> int:
    match = _INDENT.match(text, text.rfind("\n", 0, place) + 1)
    return len(match[0]) if match else 0


def _next_statement(text: str, start: int, place: int, nested: bool) -> int:
    """Indentation decides, since the damaged statement's brackets may not match."""
    indent, line_of_error, braces = _indent(text, start), text.rfind("\n", 0, place), 0
    for token in tokens(text, start):
        if token.start > max(start, line_of_error):
            own = _indent(text, token.start) if token.starts_line else indent + 1
            closes_outer = nested and (own < indent or (braces == 0 and token.start >= place))
            if token.text == "}" and closes_outer:
                return token.start
            if own <= indent and _STATEMENT.match(text, token.start):
                return token.start
        braces += {"{": 1, "}": -1}.get(token.text, 0)
    return len(text)


def _placed_in(source: Source, found: Diagnostic) -> Diagnostic:
    def moved(span: Span | None) -> Span | None:
        return span and span._replace(source=source)

    notes = tuple(note._replace(span=moved(note.span)) for note in found.notes)
    return found._replace(span=moved(found.span), notes=notes)


def _widened(holes: list[tuple[int, int]], block: tree.Block) -> list[tuple[int, int]]:
    around = [
        (node.span.start, node.span.end)
        for start, _ in holes
        for node in block.statements
        if node.span.start <= start < node.span.end
    ]
    return sorted(holes + around)
