"""All that a recipe declares, as specs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import attrs

from recipe_build.base.diagnostics import Source, Span, unknown_name
from recipe_build.model import specs
from recipe_build.model.log import DiagnosticLog
from recipe_build.model.origin import Origin
from recipe_build.model.values import Declared, TargetName, Value

_Spec = TypeVar("_Spec", bound=specs.Spec)


@attrs.frozen
class OptionValue:
    """Something that `-D` can set: an option, or the switch of a device, package or program."""

    spec: specs.Option | specs.Outside
    type: str
    value: Value
    default: Value
    given: bool
    help: str | None = None


class Project:
    """It grows while the recipe is evaluated, since a look-up needs what is declared so far.

    Each table is in the order of declaration.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.header = specs.Header(name="", origin=Origin("project", ""))
        self.profile = specs.Profile(name="", origin=Origin("profile", ""))  # The chosen one.
        self.options: dict[str, OptionValue] = {}
        self.settings_read: dict[str, Span] = {}  # Built-in ones, and where each is first read.
        self.targets: dict[str, specs.Target] = {}
        self.tests: dict[str, specs.Test] = {}
        self.sources: dict[str, Source] = {}
        self.printed: list[str] = []
        self.log = DiagnosticLog()
        self.partial = False  # A file wasn't read, so any name may be bound.
        self.lacks_names = False  # Something may be declared under a name that isn't known.
        self.spec_of: dict[Declared, specs.Spec] = {}  # For what a reference stands for.
        self._others: dict[type, dict[str, specs.Spec]] = {specs.Profile: {}}

    def add(self, spec: specs.Spec) -> None:
        if isinstance(spec, specs.Test):
            self.tests[spec.name] = spec
        elif isinstance(spec, specs.Target):
            self.targets[spec.name] = spec
        else:
            self._others.setdefault(type(spec), {})[spec.name] = spec

    def _tables(self) -> list[dict[str, Any]]:
        return [self.targets, self.tests, *self._others.values()]

    def forget(self, name: str) -> None:
        for table in self._tables():
            table.pop(name, None)

    def named(self, kind: type[_Spec]) -> Mapping[str, _Spec]:
        """All of one kind, but for targets and tests."""
        declared = self._others.get(kind, {})
        return {name: spec for name, spec in declared.items() if isinstance(spec, kind)}

    def all_specs(self) -> Iterator[specs.Spec]:
        for table in self._tables():
            yield from table.values()

    def find(self, reference: specs.Reference) -> specs.Spec | None:
        if isinstance(reference, TargetName):
            return self.targets.get(reference.name)
        return self.spec_of.get(reference)

    def resolve(self, reference: specs.Reference) -> specs.Spec:
        if spec := self.find(reference):
            return spec
        # Only a probe asks before all is declared and checked.
        message = f"no target named `{reference}` is declared yet"
        raise unknown_name(message, reference.name, self.targets)
