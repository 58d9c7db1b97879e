"""Places in source text, errors and warnings, and how they are shown."""

import enum
import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

_WIDEST_EXCERPT = 160
_LONGEST_MESSAGE = 20_000
_MOST_COMPARED = 100  # Candidates for a misspelt name, and characters of that name.


class Source(NamedTuple):
    """A file's absolute path and decoded text."""

    path: str
    text: str


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{shown_path(self.source.path)}:{self.line}:{self.column}"


class Note(NamedTuple):
    """Context for a diagnostic, with a second place if it has one."""

    message: str
    span: Span | None = None
    is_template_call: bool = False  # It names a call that led to the diagnostic.


class Cause(enum.Enum):
    """The few kinds of diagnostic that the editor or a run of presets must tell from all others."""

    NOT_INSTALLED = enum.auto()  # This machine lacks a compiler, MPI library or module.
    UNCLOSED_BRACKET = enum.auto()
    UNUSED_NAME = enum.auto()
    WRONG_RECIPE_VERSION = enum.auto()


class Diagnostic(NamedTuple):
    """An error or a warning. `replacement` is text that would fix it in place of the span."""

    message: str
    span: Span | None = None
    help: str | None = None
    notes: tuple[Note, ...] = ()
    severity: Literal["error", "warning"] = "error"
    replacement: str | None = None
    cause: Cause | None = None

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span else ""
        lines = [f"{place}{self.severity}: {_cut(self.message)}", *_excerpt(self.span)]
        for note in self.notes:
            where = f"{note.span}: " if note.span else ""
            lines += [f"  note: {where}{_cut(note.message)}", *_excerpt(note.span)]
        if self.help:
            lines.append(f"  help: {_cut(self.help)}")
        return "\n".join(lines)


class RecipeError(Exception):
    """One or more mistakes in a recipe, its surroundings or the command line (exit status 2)."""

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        *,
        help: str | None = None,
        notes: Iterable[Note] = (),
        replacement: str | None = None,
        cause: Cause | None = None,
    ) -> None:
        super().__init__(message)
        self.diagnostics = [
            Diagnostic(message, span, help, tuple(notes), "error", replacement, cause)
        ]

    @classmethod
    def of(cls, diagnostics: Sequence[Diagnostic]) -> Self:
        error = cls(diagnostics[0].message)
        error.diagnostics = list(diagnostics)
        return error

    def at(self, span: Span | None, notes: Iterable[Note] = ()) -> Self:
        """Give a place to an error that was raised without one, and add context."""
        context = tuple(notes)
        self.diagnostics = [
            d._replace(span=d.span or span, notes=context + d.notes) for d in self.diagnostics
        ]
        return self

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def warn(message: str) -> None:
    """Print a warning that has no place in a recipe."""
    print(Diagnostic(message, severity="warning"), file=sys.stderr)


def nearest(name: str, candidates: Iterable[str], count: int = 1) -> list[str]:
    """The candidates that `name` is most likely a misspelling of."""
    import difflib  # Only a mistake needs it, and every command imports this module.

    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    name, likely = name.lower(), list(by_lower_case)
    if len(name) > 2 * _MOST_COMPARED:
        return []
    if len(likely) > 4 * _MOST_COMPARED:  # One slip leaves either the start or the end alike.
        backwards = _neighbours(name[::-1], [candidate[::-1] for candidate in likely])
        likely = list({*_neighbours(name, likely), *(text[::-1] for text in backwards)})
    return [by_lower_case[m] for m in difflib.get_close_matches(name, likely, count)]


def _neighbours(name: str, candidates: list[str]) -> list[str]:
    ordered = sorted([name, *candidates])
    place = ordered.index(name)
    del ordered[place]
    return ordered[max(0, place - _MOST_COMPARED) : place + _MOST_COMPARED]


def unknown_name(
    message: str,
    name: str,
    candidates: Iterable[str],
    span: Span | None = None,
    otherwise: str | None = None,
) -> RecipeError:
    """An error that suggests the nearest candidate, or else gives the help in `otherwise`."""
    for match in nearest(name, candidates):
        fix = span.text.replace(name, match) if span and name and name in span.text else None
        return RecipeError(message, span, help=f"did you mean `{match}`?", replacement=fix)
    return RecipeError(message, span, help=otherwise)


def counted(count: int, noun: str) -> str:
    """`1 test`, `2 tests`, `3 libraries`."""
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def character_name(character: str) -> str:
    """`U+00A0 (no-break space)`, for one that can't be seen or told from another."""
    if "\udc80" <= character <= "\udcff":
        return f"0x{ord(character) - 0xDC00:02x} (a byte that is not UTF-8)"
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'a control character').lower()})"


def shown_path(path: str) -> str:
    """A path as users would type it: relative when it is below the working folder."""
    try:
        return path.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:
        return path


def _cut(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} … {text[-half:]}"


def _excerpt(span: Span | None) -> list[str]:
    if span is None:
        return []
    from rich.cells import cell_len  # Here, since an idle build must not load rich.

    text = span.source.text
    first = text.rfind("\n", 0, span.start) + 1
    last = text.find("\n", span.start)
    last = len(text) if last < 0 else last
    if last - first > _WIDEST_EXCERPT:
        first = max(first, span.start - _WIDEST_EXCERPT // 2)
        last = min(last, first + _WIDEST_EXCERPT)
    before = _printable(text[first : span.start])
    marked = _printable(text[span.start : min(span.end, last)])
    number = f"{span.line:>4}"
    return [
        f"{number} | {_printable(text[first:last])}".rstrip(),
        f"{' ' * len(number)} | {' ' * cell_len(before)}{'^' * max(1, cell_len(marked))}",
    ]


def _printable(text: str) -> str:
    text = text.replace("\t", "    ").replace("\r", "")
    return "".join(c if c.isprintable() else "?" for c in text)
