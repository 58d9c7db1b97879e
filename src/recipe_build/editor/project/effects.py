"""What running a piece of a recipe added to the project, kept so that it can be added again."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.base import limits
from recipe_build.base.diagnostics import Span
from recipe_build.base.inputs import Record, first_change
from recipe_build.language.declarations import Declaration
from recipe_build.language.frames import Session
from recipe_build.lint.checks import references
from recipe_build.model.values import Value


class Effect(NamedTuple):
    declared: dict[str, dict[str, Declaration]]  # By group; none is empty.
    globals: dict[str, Value]
    global_places: dict[str, Span]
    lacks_names: bool
    discarded_defaults: dict[Span, Declaration]
    inputs: list[Record]  # None is empty.
    steps: int
    # Each block that refers to a declaration, with the attribute that does.
    referring: list[tuple[Declaration, str]]

    @classmethod
    def joined(cls, effects: Sequence[Effect], steps: int) -> Effect:
        """Of several that were applied in turn."""
        whole = cls({}, {}, {}, any(each.lacks_names for each in effects), {}, [], steps, [])
        for each in effects:
            for group, named in each.declared.items():
                whole.declared.setdefault(group, {}).update(named)
            whole.globals.update(each.globals)
            whole.global_places.update(each.global_places)
            whole.discarded_defaults.update(each.discarded_defaults)
            whole.inputs.extend(each.inputs)
            whole.referring.extend(each.referring)
        return whole

    def is_outdated(self) -> bool:
        return any(first_change(record, os.environ) for record in self.inputs)

    def fits(self, session: Session) -> bool:
        """Whether it adds no twin, and passes no limit."""
        for group, named in self.declared.items():
            if present := session.project.declared.get(group):
                limit = limits.TESTS if group == "test" else limits.TARGETS
                if len(present) + len(named) > limit or not present.keys().isdisjoint(named):
                    return False
        return self.steps <= session.budget.left

    def apply(self, session: Session) -> None:
        project, inputs = session.project, session.request.inputs
        session.budget.left -= self.steps
        session.globals.update(self.globals)
        session.global_places.update(self.global_places)
        for group, named in self.declared.items():
            project.named(group).update(named)
        project.lacks_names |= self.lacks_names
        project.discarded_defaults.update(self.discarded_defaults)
        for record in self.inputs:
            for path in record["stamps"]:
                inputs.watch(path)
            for path in record["kinds"]:
                inputs.kind(path)

    def redirect(self, successors: Mapping[Declaration, Declaration]) -> None:
        """Point at the declarations that have taken the place of those from outside."""

        def redirected(value: Value) -> Value:
            kind = type(value)
            if kind is Declaration:
                return successors.get(value, value)
            if kind is dict:
                return {key: redirected(item) for key, item in value.items()}
            return kind(map(redirected, value)) if kind is list or kind is tuple else value

        for part, key in self.referring:
            part.attributes[key] = redirected(part.attributes[key])


def referring(parts: Sequence[Declaration]) -> list[tuple[Declaration, str]]:
    pairs = ((p, key) for p in parts for key, each in references(p) if type(each) is Declaration)
    return list(dict.fromkeys(pairs))
