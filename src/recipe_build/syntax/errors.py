"""Turn the place where the parser stopped into an error that names the likely cause."""

from __future__ import annotations

import re
import unicodedata

from lark import Token, UnexpectedCharacters, UnexpectedToken

from recipe_build.base.diagnostics import Cause, Note, RecipeError, Source, Span, character_name
from recipe_build.syntax.literals import USE_A_RAW_STRING
from recipe_build.syntax.tree import RESERVED

_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_FOREIGN = {
    "&&": "write `and`",
    "||": "write `or`",
    "!": "write `not`",
    ";": "statements need no separator",
    "//": "a comment starts with `#`",
    "/*": "a comment starts with `#`",
    "-=": "there is only `=` and `+=`; filter with `[x for x in xs if …]`",
    "$": "a name stands alone, without `$`; in a string, write {name}",
    "`": "a string takes straight quotes, \"…\" or '…'",
}
_ONE_LINE_STRING = re.compile(r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'(?!'')[^'\n]*'""")
_WORD = re.compile(r"[\w.]+|&&|\|\||//|/\*|[-+=!<>]=|\S|\s")


def syntax_error(source: Source, stop: UnexpectedCharacters | UnexpectedToken) -> RecipeError:
    expected = stop.expected if isinstance(stop, UnexpectedToken) else stop.allowed
    opener = _innermost_opener(source, stop.state.value_stack)
    if isinstance(stop, UnexpectedToken) and stop.token.type == "$END":
        if opener:
            message = f"this `{opener.text}` is never closed"
            return RecipeError(message, opener, cause=Cause.UNCLOSED_BRACKET)
        last = len(source.text.rstrip())
        message = f"expected {_wanted(expected, None)}, but the file ends"
        return RecipeError(message, Span(source, last, last))
    start = stop.pos_in_stream or 0
    word = _WORD.match(source.text, start)
    span = Span(source, start, word.end() if word else start)
    return _bad_character(span) or _unexpected(span, expected, opener)


def not_an_expression(inside: Span) -> RecipeError:
    """For the text between a string's braces."""
    braces = Span(inside.source, inside.start - 1, inside.end + 1)
    return RecipeError(f"`{braces.text}` is not an expression", braces, help=USE_A_RAW_STRING)


def _innermost_opener(source: Source, parser_stack: list[object]) -> Span | None:
    still_open: list[int] = []
    for token in (part for part in parser_stack if isinstance(part, Token)):
        if token.value in _CLOSERS:
            still_open.append(token.start_pos or 0)
        elif token.value in _CLOSERS.values():
            still_open.pop()
    return Span(source, still_open[-1], still_open[-1] + 1) if still_open else None


def _bad_character(span: Span) -> RecipeError | None:
    first = span.text[:1]
    rest = span.source.text[span.start :]
    if first and first in "\"'" and not _ONE_LINE_STRING.match(rest):
        if rest.startswith("'''") and "'''" in rest[3:]:
            return None
        return RecipeError("this string is never closed", span, help="only '''…''' spans lines")
    if not first or first.isalnum() or (first.isascii() and first.isprintable()):
        return None
    straight = {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "–": "-", "−": "-"}.get(first)
    replacement = " " if first.isspace() else straight
    elsewhere = "it can stand only in a string"
    if unicodedata.category(first).startswith("M"):
        elsewhere = "a bare name can't hold a combining mark; a declaration's name can, in quotes"
    advice = "a plain space" if first.isspace() else f"a plain `{straight}`"
    return RecipeError(
        f"unexpected character {character_name(first)}",
        span,
        help=f"replace it with {advice}" if replacement else elsewhere,
        replacement=replacement,
    )


def _unexpected(span: Span, expected: set[str], opener: Span | None) -> RecipeError:
    word, text = span.text, span.source.text
    line_so_far = text[text.rfind("\n", 0, span.start) + 1 : span.start]
    found = "a string" if word in "\"'" else f"`{word}`"
    if branch := re.search(r"\}\s*(elif|elseif|elsif)\b[^{}]*\Z", text[: span.start][-400:]):
        start = span.start - len(branch[0]) + branch[0].index(branch[1])
        place = Span(span.source, start, start + len(branch[1]))
        message = f"there is no `{branch[1]}`"
        return RecipeError(message, place, help="write `else if`", replacement="else if")
    names_only = "NAME" in expected and not expected & {"NUMBER", "KIND", "COMPARE"}
    if word in RESERVED and (names_only or word in ("import", "as", "fn")):
        return RecipeError(f"`{word}` is a reserved word", span, help="pick another name")
    notes = []
    if opener and (word in _CLOSERS.values() or opener.text != "{") and opener.line != span.line:
        notes.append(Note(f"inside this `{opener.text}`", opener))
    return RecipeError(
        f"expected {_wanted(expected, opener)}, found {found}",
        span,
        help=_advice(word, line_so_far, expected, opener),
        notes=notes,
    )


def _wanted(expected: set[str], opener: Span | None) -> str:
    closer = _CLOSERS[opener.text] if opener else None
    if "NUMBER" in expected:
        return "a value"
    if "ASSIGN" in expected and "COMPARE" not in expected:
        return "`=`"
    if closer in ("]", ")") and "COMMA" in expected:
        return f"`,` or `{closer}`"
    if "COMPARE" in expected:
        return "an operator, `{` or the next statement"
    if "KIND" in expected:
        return "a statement"
    choices = {"NAME": "a name", "IN": "`in`", "LBRACE": "`{`", "LPAREN": "`(`", "COLON": "`:`"}
    return next((text for name, text in choices.items() if name in expected), "something else")


def _advice(word: str, line_so_far: str, expected: set[str], opener: Span | None) -> str | None:
    if word in _FOREIGN:
        return _FOREIGN[word]
    if line_so_far.endswith("/") and word in "/*":
        return _FOREIGN["//"]
    if word[0] in "-./+0123456789" and re.fullmatch(r"\s*\w+\s+\w*", line_so_far):
        return "a name with other characters than letters, digits and `_` goes in quotes"
    if word[0].isdigit() and word.count(".") > 1:
        return f'a version is a string: "{word}"'
    if word == ":" and re.search(r"[=(\[,]\s*\d+$", line_so_far):
        return 'a process map is a string: "4:2"'
    if word == "," and "IN" in expected:
        return "an axis has one variable; a record gives its keys, and `record[key]` each value"
    if word == ":":
        return "attributes and record fields are written `key = value`"
    if word == "=" and re.match(r"[\s}]*(if|else if|for)\b", line_so_far):
        return "compare with `==`"
    if word == "if" and opener and opener.text != "{":
        return "a conditional value is written `condition ? a : b`"
    if word == "for" and opener and opener.text == "[":
        return "several axes share one `for`: `[x for a in xs, b in ys]`"
    if word in ("<", ">", "<=", ">=", "==", "!=") and "AND" in expected:
        return "comparisons don't chain: join them with `and`"
    return None
