"""What a piece of a recipe can read from outside, in a form that two runs can be compared by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.frames import Frame
from recipe_build.lint.checks import parts_of
from recipe_build.model.values import Decimal, Lazy, Template, Value

_MOST_COMPARED = 2000


@dataclass(eq=False, slots=True)
class Given:
    """Each run makes its declarations anew, so `likeness` has only what can be read of them."""

    likeness: list[object]
    declarations: list[Declaration]
    defaults: object  # Keeps alive the nodes whose identities are in `likeness`.


def given_to(names: Iterable[str], frame: Frame) -> Given | None:
    """For text that mentions only these names. None if it can't be compared."""
    session = frame.session
    likeness: list[object] = [*frame.axes.items(), not frame.unsure]
    pending: list[Value] = []
    for name in names:
        if name in frame.names:
            likeness += frame.bindings[name].role, name in session.global_places
            pending += name, frame.names[name]
        elif name in session.globals:
            likeness += None, name in session.global_places
            pending += name, session.globals[name]
    for name, defaults in frame.defaults.items():
        for part in parts_of(defaults):
            likeness += name, not part.unsure, id(part.node), *_assignments(part)
            pending.append(part.attributes)
    declarations: dict[Declaration, int] = {}
    while pending:
        value = pending.pop()
        kind = type(value)
        if kind is Template or len(likeness) + len(pending) > _MOST_COMPARED:
            return None
        if kind is Declaration:
            number = declarations.setdefault(value, len(declarations))
            likeness += number, value.kind, value.name, value.complete, not value.unsure
            pending += map(value.attributes.get, schema.KINDS[value.kind].fields)
        elif kind in (list, tuple, dict):
            likeness += kind, len(value)
            pending += value.items() if kind is dict else value
        else:
            text = value.name if kind is Lazy else value.spelling if kind is Decimal else value
            likeness += kind, text
    return Given(likeness, list(declarations), frame.defaults)


def _assignments(defaults: Declaration) -> Iterator[int]:
    entry = defaults.history
    while entry:
        node, _, entry = entry
        yield id(node)
