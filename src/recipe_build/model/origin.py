"""Where a declaration and each of its values were written, so that any stage can place an error."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from recipe_build.base.diagnostics import Note, RecipeError, Span
from recipe_build.model.attribute_types import Converted, JobPart
from recipe_build.model.values import Declared, Spliced
from recipe_build.syntax import tree

# Both are linked lists, newest first, so that the cells of a matrix share what they have in common.
Trace = tuple[tree.For | tree.Call, "Trace"] | None
History = tuple[tree.Assign, Converted, "History"] | None


class Origin(Declared):
    """`unsure` is the place from which the declaration depends on an unknown value, if it does."""

    __slots__ = ("axes", "folder", "history", "node", "trace", "unsure")

    def __init__(
        self,
        kind: str,
        name: str,
        node: tree.Declare | None = None,
        folder: str = "",
        axes: Mapping[str, str] = {},
        trace: Trace = None,
    ) -> None:
        self.kind = kind
        self.name = name
        self.node = node
        self.folder = folder
        self.axes = axes
        self.trace = trace
        self.history: History = None
        self.unsure: Span | None = None

    @property
    def stated(self) -> Collection[str]:
        """The attributes that the recipe gives a value, in the order in which it does."""
        return ()

    @property
    def span(self) -> Span | None:
        """Its name in the text. What is built in has none."""
        return self.node and (self.node.name or self.node.kind).span

    def assignments(self, key: str) -> Iterator[tuple[tree.Assign, Converted]]:
        """The statements that gave an attribute its value, newest first, with what each added."""
        entry = self.history
        while entry:
            node, value, entry = entry
            if node.key.text == key:
                yield node, value
                if not node.extends:
                    return

    def sets_itself(self, key: str) -> bool:
        """Whether its own text sets an attribute outright: not defaults, a template or a branch."""
        body = self.node.body.statements if self.node and self.node.body else ()
        return not set(map(id, body)).isdisjoint(id(node) for node, _ in self.assignments(key))

    def span_of(self, key: str, item: object = None) -> Span | None:
        """Where an attribute was set or, given one of its items, where that was."""
        for node, value in self.assignments(key):
            written = node.value
            if item is None or item is value:
                return written.span
            if not isinstance(value, list | dict):
                continue
            for index, each in enumerate(value.values() if isinstance(value, dict) else value):
                is_spliced_in = isinstance(each, Spliced) and item in each.parts
                if each == item or is_spliced_in or (type(each) is JobPart and item in each.run):
                    listed = written.items if isinstance(written, tree.List) else ()
                    return (listed[index] if len(listed) == len(value) else written).span
        return self.span

    def context(self) -> list[Note]:
        return context_notes(self.axes, self.trace)

    def locate(self, error: RecipeError, key: str = "", item: object = None) -> RecipeError:
        """Place an error at this declaration, or at one of its attributes."""
        return error.at(self.span_of(key, item), self.context())

    def error(
        self, message: str, key: str = "", item: object = None, help: str | None = None
    ) -> RecipeError:
        return self.locate(RecipeError(message, help=help), key, item)


class Place(NamedTuple):
    """One attribute of a declaration or, with no key, its name."""

    origin: Origin
    key: str = ""

    def span(self, item: object = None) -> Span | None:
        return self.origin.span_of(self.key, item)

    def error(self, message: str, item: object = None, help: str | None = None) -> RecipeError:
        return self.origin.error(message, self.key, item, help)


def axes_text(axes: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in axes.items())


def trace_nodes(trace: Trace) -> Iterator[tree.For | tree.Call]:
    """The loops, template calls and includes that led somewhere, innermost first."""
    while trace:
        node, trace = trace
        yield node


def context_notes(axes: Mapping[str, str], trace: Trace) -> list[Note]:
    notes = [Note(f"with {axes_text(axes)}")] if axes else []
    for node in trace_nodes(trace):
        if isinstance(node, tree.Call):
            name = node.name.text
            place = "included from" if name == "include" else f"in `{name}`, called from"
            notes.append(Note(f"{place} {node.span}", is_template_call=name != "include"))
    return notes if len(notes) <= 10 else [*notes[:6], Note("…"), *notes[-3:]]
