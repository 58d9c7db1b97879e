"""The state of an evaluation: what is shared by all of it, and what belongs to one block."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError, Span
from recipe_build.base.inputs import Inputs
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.questions import Host
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.origin import Trace, context_notes
from recipe_build.model.values import Unknown, Value
from recipe_build.syntax import tree


class Request(NamedTuple):
    """All that an evaluation takes from outside."""

    host: Host
    inputs: Inputs
    load: Callable[[str], tree.Block]  # Reads and parses the file at an absolute path.
    settings: Mapping[str, Setting] = {}
    profile: str | None = None
    build_dir: str | None = None  # Globs never enter it.
    # For editors: go on after `error()`, see each value that a name is bound to, and supply the
    # step that runs a file, so that work can be kept between keystrokes.
    keep_going: bool = False
    observe: Callable[[tree.Name, Value], None] | None = None
    compile: Callable[[tree.Block], Step] | None = None
    # For pipelines: the folder that all machines share. Other files and all variables are unknown.
    checkout: str | None = None
    # For reading the presets, which choose the options and the profile: those are unknown.
    for_presets: bool = False


class Stop(Exception):
    """Ends the evaluation. The reason is already reported."""


class SharedBlock(NamedTuple):
    """A test's block as it ran in one cell of a matrix, for the cells that read the same values."""

    first: Declaration
    spec: specs.Test
    cost: int  # In steps.
    read: object  # Holds those values, so that their identities stay theirs.


class Session:
    def __init__(self, evaluation: Evaluation, request: Request) -> None:
        self.evaluation = evaluation
        self.project = evaluation.project
        self.request = request
        self.host = request.host
        self.budget = limits.Budget(limits.STEPS, "too many evaluation steps")
        self.mistakes = 0  # With each repeat.
        self.globals: dict[str, Value] = {}  # Predefined names, and those that headers bind.
        self.global_places: dict[str, Span] = {}
        self.compiled_files: dict[str, Step] = {}
        self.shared_tests: dict[Step, dict[object, SharedBlock]] = defaultdict(dict)
        self.open_files: list[str] = []
        self.open_templates: list[int] = []
        self.regexes: dict[str, re.Pattern[str]] = {}
        self.listings: dict[str, list[os.DirEntry[str]]] = {}
        self.globs: dict[tuple[str, str], list[str]] = {}


class Binding(NamedTuple):
    span: Span
    role: Literal["let", "template", "loop variable", "parameter"]
    unit: object  # The template call or folder that bound it.


class Frame:
    """Where a statement runs. A block that binds names gets its own copy of the tables."""

    __slots__ = (
        "axes",
        "bindings",
        "defaults",
        "folder",
        "names",
        "owner",
        "session",
        "trace",
        "unit",
        "unsure",
    )

    def __init__(self, session: Session) -> None:
        self.session = session
        self.folder = session.project.root
        self.names: dict[str, Value] = {}
        self.bindings: dict[str, Binding] = {}
        self.unit: object = None
        self.defaults: Mapping[str, Declaration] = {}
        self.axes: dict[str, str] = {}
        self.trace: Trace = None
        self.owner: Declaration | None = None  # Whose attributes are being set.
        self.unsure: Span | None = None  # A condition that may not hold on the way here.

    def child(self, own_names: bool = False) -> Frame:
        child = Frame.__new__(Frame)
        child.session = self.session
        child.folder = self.folder
        if own_names:
            child.names, child.bindings = dict(self.names), dict(self.bindings)
            self.session.budget.left -= len(self.names) // 64
        else:
            child.names, child.bindings = self.names, self.bindings
        child.unit = self.unit
        child.defaults = self.defaults
        child.axes = self.axes
        child.trace = self.trace
        child.owner = self.owner
        child.unsure = self.unsure
        return child

    def in_doubt(self, condition: Span) -> Frame:
        """For what runs only if an unknown condition holds."""
        maybe = self.child()
        maybe.unsure = condition
        return maybe

    def enter(self, site: tree.Call) -> Frame:
        """For the template or file that a call runs."""
        session = self.session
        session.budget.spend(4)
        if len(session.open_files) + len(session.open_templates) > limits.CALL_DEPTH:
            message = "too many includes and calls inside each other"
            raise limits.LimitError(message, limits.CALL_DEPTH)
        inner = self.child()
        inner.trace = (site, self.trace)
        return inner

    def report(self, error: RecipeError, node: tree.Statement | tree.Axis) -> None:
        """Note a statement's mistake, and what is in doubt because the statement was cut short."""
        session, project = self.session, self.session.project
        project.log.report(error.at(node.span, context_notes(self.axes, self.trace)))
        session.mistakes += 1
        enough = (
            len(project.log.errors) >= limits.ERRORS or session.mistakes > limits.REPEATED_ERRORS
        )
        if isinstance(error, limits.LimitError) or enough:
            raise Stop
        if self.owner:
            self.owner.unsure = node.span
        elif type(node) is not tree.Let:
            project.lacks_names = True

    def bind(self, name: tree.Name, value: Value, role: Literal["let", "template"]) -> None:
        """A template or a folder may reuse its callers' names, but none of its own."""
        earlier = self.bindings.get(name.text)
        place = earlier.span if earlier and earlier.unit is self.unit else None
        if place is None and not isinstance(self.unit, tree.Call):
            place = self.session.global_places.get(name.text)
        if place:
            raise bound_twice(name, place)
        self.names[name.text] = value
        self.bindings[name.text] = Binding(name.span, role, self.unit)

    def observe(self, name: tree.Name, value: Value) -> None:
        if observe := self.session.request.observe:
            observe(name, value)


Step = Callable[[Frame], object]
Evaluate = Callable[[Frame], Value]
EvaluateText = Callable[[Frame], str | Unknown]
EvaluateCondition = Callable[[Frame], bool | Unknown]
Compile = Callable[[tree.Expression], Evaluate]


def binds_names(block: tree.Block) -> bool:
    return any(
        type(node) in (tree.Let, tree.Template)
        or (type(node) is tree.Call and node.name.text == "include")
        for node in block.statements
    )


def bound_twice(name: tree.Name, first: Span, help: str | None = None) -> RecipeError:
    if first == name.span:
        help = "this line runs more than once; is its file included twice?"
    return RecipeError(
        f"`{name.text}` is bound twice",
        name.span,
        help=help or "bindings never change; pick another name",
        notes=[Note("first bound here", first)] if first != name.span else [],
    )
