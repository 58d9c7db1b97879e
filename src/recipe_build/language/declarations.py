"""What evaluation makes: declarations that remember where each of their values was set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from recipe_build.base import limits
from recipe_build.base.diagnostics import Diagnostic, Note, RecipeError, Source, Span
from recipe_build.syntax import tree

# Both are linked lists, newest first, so that the cells of a matrix share what they have in common.
Trace = tuple[tree.For | tree.Call, "Trace"] | None
History = tuple[tree.Assign, Any, "History"] | None

TARGET_KINDS = ("executable", "library", "command", "configure")


class Declaration:
    """`attributes` holds checked values, and lacks what is unset or unknown.

    `unsure` is the place from which it depends on an unknown value, if it does.
    """

    __slots__ = (
        "attributes",
        "axes",
        "complete",
        "cost",
        "folder",
        "history",
        "kind",
        "name",
        "node",
        "parent",
        "public",
        "source_blocks",
        "trace",
        "unsure",
    )

    cost: int  # Of `defaults` only: the steps that starting from it takes.

    def __init__(
        self,
        kind: str,
        name: str,
        node: tree.Declare | None = None,
        folder: str = "",
        axes: Mapping[str, str] = {},
        trace: Trace = None,
        parent: Declaration | None = None,
    ) -> None:
        self.kind = kind
        self.name = name
        self.node = node
        self.folder = folder
        self.axes = axes
        self.trace = trace
        self.attributes: dict[str, Any] = {}
        self.history: History = None
        self.parent = parent
        self.public: Declaration | None = None
        self.source_blocks: tuple[Declaration, ...] = ()
        self.unsure: Span | None = None
        self.complete = False

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    def start_from(self, defaults: Declaration) -> None:
        self.attributes = dict(defaults.attributes)
        self.history = defaults.history
        self.unsure = self.unsure or defaults.unsure
        if defaults.public:
            self.public = Declaration("public", self.name, defaults.public.node, self.folder)
            self.public.parent = self
            self.public.start_from(defaults.public)

    @property
    def span(self) -> Span | None:
        """Its name in the text. A built-in profile has none."""
        return self.node and (self.node.name or self.node.kind).span

    def assignments(self, key: str) -> Iterator[tuple[tree.Assign, Any]]:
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
            items = value.values() if isinstance(value, dict) else value
            for place, each in enumerate(items if isinstance(value, list | dict) else ()):
                if each == item or item in getattr(each, "parts", ()):
                    listed = written.items if isinstance(written, tree.List) else ()
                    return (listed[place] if len(listed) == len(value) else written).span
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


class Mistakes:
    """Reports what is wrong with many declarations, until going on would only repeat it."""

    def __init__(self, project: Evaluation) -> None:
        self._project = project
        self._count = 0

    def enough_after(self, error: RecipeError) -> bool:
        self._project.report(error)
        self._count += 1
        return isinstance(error, limits.LimitError) or self._count >= limits.ERRORS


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


class Option(NamedTuple):
    """Something that `-D` can set: an option, or the switch of a device, package or program."""

    declaration: Declaration
    type: str
    value: Any
    default: Any
    given: bool


class Evaluation:
    """All that a recipe declares, in the order of declaration."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.header = Declaration("project", "")
        self.profile = Declaration("profile", "")
        self.options: dict[str, Option] = {}
        self.declared: dict[str, dict[str, Declaration]] = {}
        self.targets = self.named("target")
        self.tests = self.named("test")
        self.profiles = self.named("profile")
        self.needs: dict[Declaration, list[Declaration]] = {}  # What each one names; not tests.
        self.order: list[Declaration] = []  # The targets and what they name, each after its needs.
        self.sources: dict[str, Source] = {}
        self.diagnostics: list[Diagnostic] = []
        self.printed: list[str] = []
        self.partial = False  # A file wasn't read, so any name may be bound.
        self.lacks_names = False  # Something may be declared under a name that isn't known.
        self.discarded_defaults: dict[Span, Declaration] = {}  # Each `=` that drops a default list.
        self._reported: set[object] = set()

    def named(self, group: str) -> dict[str, Declaration]:
        """Declarations by name. The group is `target`, or any other kind."""
        return self.declared.setdefault(group, {})

    def report(self, problem: RecipeError | Diagnostic) -> None:
        """Keep one error and one warning for each place: a matrix would repeat them."""
        for found in problem.diagnostics if isinstance(problem, RecipeError) else [problem]:
            span = found.span
            place = (span.source.path, span.start, span.end) if span else found.message
            if found.severity == "warning" and len(self.diagnostics) >= limits.WARNINGS:
                continue
            if (place, found.severity) not in self._reported:
                self._reported.add((place, found.severity))
                self.diagnostics.append(found)

    def warn(self, problem: RecipeError) -> None:
        for found in problem.diagnostics:
            self.report(found._replace(severity="warning"))

    @property
    def errors(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "error"]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "warning"]

    def raise_errors(self) -> None:
        if self.errors:
            raise RecipeError.of(self.errors)
