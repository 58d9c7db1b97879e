"""The formatter's view of a file: words, comments, and the places where a line may break."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from recipe_build.syntax import tree
from recipe_build.syntax.parser import tokens

_BLANK_LINE = re.compile(r"\n\s*\n")
_LEVELS = {"or": 1, "and": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}

Shape = Literal["block", "record", "list", "arguments", "clauses"]


class Comment(NamedTuple):
    text: str
    starts_line: bool
    after_blank: bool


class Item(NamedTuple):
    """One of the things in brackets or in a chain, and what the author put before it."""

    comments: tuple[Comment, ...]
    starts_line: bool
    after_blank: bool
    phrase: Phrase


class Brackets(NamedTuple):
    """`one_line` is the text without line breaks, or None if it must have some."""

    shape: Shape
    opener: str
    items: list[Item]
    end: Item
    closer: str
    one_line: str | None


class Chain(NamedTuple):
    """Operands, each but the first with its operator. Broken, they are indented by `step`."""

    items: list[Item]
    step: int
    one_line: str | None


Piece = str | Comment | Brackets | Chain
Phrase = list[Piece]


class _Token(NamedTuple):
    text: str
    start: int
    before: Item


def one_line(phrase: Phrase) -> str | None:
    texts = []
    for piece in phrase:
        if isinstance(piece, Comment):
            return None
        text = piece if isinstance(piece, str) else piece.one_line
        if text is None or "\n" in text:
            return None
        texts.append(text)
    return "".join(texts)


def is_broken(items: Iterable[Item]) -> bool:
    """Whether the author put a line break before any of these."""
    return any(item.starts_line or item.comments for item in items)


def comments_in(text: str) -> list[str]:
    return [token.rstrip() for token in tokens(text) if token.type == "COMMENT"]


def document_of(file: tree.Block) -> tuple[list[Item], Item]:
    """A file's statements, and the comments after the last."""
    reader = _Reader(file.span.source.text)
    return [reader.item(statement) for statement in file.statements], reader.lead()


def _tokens(text: str) -> Iterator[_Token]:
    """All but the commas, which the printer supplies, and then an empty token for the end."""
    comments: list[Comment] = []
    starts_line = after_blank = False
    for token in tokens(text):
        if token.type == "SPACE":
            starts_line |= "\n" in token or "\r" in token
            after_blank |= _BLANK_LINE.search(token) is not None
        elif token.type == "COMMENT":
            comments.append(Comment(token.rstrip(), starts_line, after_blank))
            starts_line = after_blank = False
        elif token.type != "COMMA":
            before = Item(tuple(comments), starts_line, after_blank, [])
            yield _Token(token.value, token.start_pos or 0, before)
            comments, starts_line, after_blank = [], False, False
    yield _Token("", len(text), Item(tuple(comments), False, False, []))


def _joined(items: Sequence[Item], separator: str) -> str | None:
    texts = [one_line(item.phrase) for item in items]
    return None if None in texts else separator.join(filter(None, texts))


def _chain(first: Phrase, rest: list[Item], step: int) -> Phrase:
    start = next(n for n, piece in enumerate(first) if not isinstance(piece, Comment))
    items = [Item((), False, False, first[start:]), *rest]
    text = None if is_broken(rest) else _joined(items, " ")
    return [*first[:start], Chain(items, step, text)] if rest else first


class _Reader:
    """Walks the tree and the tokens side by side."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(_tokens(text))

    def lead(self) -> Item:
        """Take what stands before the next token, as an item that is still empty."""
        token = self._tokens[0]
        self._tokens[0] = token._replace(before=Item((), False, False, []))
        return token.before

    def item(self, node: tree.Node) -> Item:
        return self.lead()._replace(phrase=self._phrase(node))

    def _word(self) -> Phrase:
        token = self._tokens.popleft()
        return [*token.before.comments, token.text]

    def _words_before(self, node: tree.Node) -> Phrase:
        phrase: Phrase = []
        while self._tokens[0].start < node.span.start:
            phrase += [*self._word(), " "]
        return phrase

    def _phrase(self, node: tree.Node, step: int = 2) -> Phrase:
        match node:
            case tree.Literal() | tree.Interpolation() | tree.Name():
                return self._word()
            case tree.Field(_, subject):
                is_number = isinstance(subject, tree.Literal) and subject.span.text[0].isdigit()
                return [*self._phrase(subject), *" " * is_number, *self._word(), *self._word()]
            case tree.Index(_, subject, key):
                return self._phrase(subject) + self._brackets("clauses", [key])
            case tree.Call(_, _, arguments):
                return self._word() + self._brackets("arguments", arguments)
            case tree.Unary(_, "-", operand):
                return self._word() + self._phrase(operand)
            case tree.Binary(_, _, operator) if operator in _LEVELS:
                return self._operations(node, step)
            case tree.Conditional():
                return self._conditional(node, step)
            case tree.Group(_, inner):
                return self._brackets("clauses", [inner])
            case tree.List(_, items):
                return self._brackets("list", items)
            case tree.Record(_, entries):
                return self._brackets("record", entries)
            case tree.Block(_, statements):
                return self._brackets("block", statements)
            case tree.Comprehension():
                return self._comprehension(node)
            case tree.For(_, axes, None, body):
                return [*self._axes(axes, 4), " ", *self._phrase(body)]
            case tree.For(_, axes, condition, body) if condition:
                header = _chain(self._axes(axes, 0), [self._clause(condition)], 4)
                return [*header, " ", *self._phrase(body)]
            case tree.Template(_, _, parameters, body):
                header = [*self._word(), " ", *self._word()]
                return [*header, *self._brackets("arguments", parameters), " ", *self._phrase(body)]
        phrase: Phrase = []
        children = list(tree.children(node))
        while isinstance(children[-1], tree.If):  # An `else if` chain may be very long.
            children += tree.children(children.pop())
        for child in children:
            words = self._words_before(child)
            phrase += [" ", *words] if phrase else words
            phrase += self._phrase(child, 4 if isinstance(node, tree.If) else 2)
        return phrase

    def _clause(self, node: tree.Node) -> Item:
        """An operator or keyword and its operand. A break after the first moves before it."""
        before, word, after = self.lead(), self._word(), self.lead()
        return Item(
            before.comments + after.comments,
            before.starts_line or after.starts_line,
            False,
            [*word, " ", *self._phrase(node)],
        )

    def _operations(self, node: tree.Binary, step: int) -> Phrase:
        first: tree.Expression = node
        rest = []
        while isinstance(first, tree.Binary):
            if _LEVELS.get(first.operator) != _LEVELS[node.operator]:
                break
            rest.append(first.right)
            first = first.left
        return _chain(self._phrase(first), [self._clause(right) for right in rest[::-1]], step)

    def _conditional(self, node: tree.Conditional, step: int) -> Phrase:
        first, rest = self._phrase(node.condition), []
        while isinstance(node.otherwise, tree.Conditional):
            rest += [self._clause(node.then), self._clause(node.otherwise.condition)]
            node = node.otherwise
        return _chain(first, [*rest, self._clause(node.then), self._clause(node.otherwise)], step)

    def _axes(self, axes: Sequence[tree.Axis], step: int) -> Phrase:
        first = self._words_before(axes[0]) + self._phrase(axes[0])
        rest = [self.item(axis) for axis in axes[1:]]
        for phrase in [first, *(item.phrase for item in rest)][:-1]:
            phrase.append(",")
        return _chain(first, rest, step)

    def _comprehension(self, node: tree.Comprehension) -> Phrase:
        opening = self._word()
        items = [self.item(node.item), self.lead()._replace(phrase=self._axes(node.axes, 4))]
        if node.condition:
            items.append(self._clause(node.condition))
        return self._close("clauses", opening, items)

    def _brackets(self, shape: Shape, nodes: Sequence[tree.Node]) -> Phrase:
        opening = self._word()
        return self._close(shape, opening, [self.item(node) for node in nodes])

    def _close(self, shape: Shape, opening: Phrase, items: list[Item]) -> Phrase:
        end, closer, opener = self.lead(), self._tokens.popleft().text, str(opening[-1])
        if not items:
            end = end._replace(starts_line=False)
        inside = _joined(items, " " if shape == "clauses" else ", ")
        text = None
        if inside is not None and not is_broken([*items, end]):
            text = f"{{ {inside} }}" if opener == "{" and items else opener + inside + closer
        return [*opening[:-1], Brackets(shape, opener, items, end, closer, text)]
