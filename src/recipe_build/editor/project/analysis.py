"""Evaluate a project without look-ups, read the parts that didn't run, and list the mistakes."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_build.base import limits
from recipe_build.base.diagnostics import Cause, Diagnostic, Note, RecipeError, Source, unknown_name
from recipe_build.base.inputs import Inputs
from recipe_build.editor.file.index import Scope, Symbol, literal_text
from recipe_build.editor.file.store import RecipeFile, Store
from recipe_build.editor.project.name_checks import check_names
from recipe_build.editor.project.names import Inclusion, Names
from recipe_build.editor.project.preset_checks import check_presets
from recipe_build.generate.first_pass import read_presets
from recipe_build.generate.reading import read_project, settings_of
from recipe_build.language.declarations import Evaluation
from recipe_build.language.frames import Frame, Request, Step
from recipe_build.language.questions import UnknownHost
from recipe_build.language.schema import FILE_NAME
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.log import DiagnosticLog
from recipe_build.model.project import Project
from recipe_build.model.values import Value, anchored
from recipe_build.state.choices import Choices
from recipe_build.syntax import tree
from recipe_build.syntax.parser import parse

MOST_OBSERVED = 24


class Entry(NamedTuple):
    """Where to start. A `fragment` is a file with no `project`, whose includer isn't known."""

    path: str
    fragment: bool = False
    settings: Mapping[str, Setting] = {}
    profile: str | None = None
    build_dir: str | None = None
    environment: Mapping[str, str] = os.environ
    preset: str | None = None  # If the recipe has it, it replaces the settings and the profile.

    @classmethod
    def of(cls, root: str, build_dir: str, choices: Choices) -> Entry:
        return cls(f"{root}/{FILE_NAME}", False, settings_of(choices), choices.profile, build_dir)


class Analysis:
    def __init__(self, entry: Entry, store: Store) -> None:
        self.entry = entry
        self.evaluation = Evaluation(os.path.dirname(entry.path))
        self.project = self.evaluation.project
        self._store = store
        self._preset_inputs = Inputs(os.environ)
        self.preset = self.presets().get(entry.preset) if entry.preset else None
        changed = {**entry.environment, **(self.preset.env if self.preset else {})}
        self.inputs = Inputs({name: text for name, text in changed.items() if text is not None})
        self.files: dict[str, RecipeFile] = {}
        self.folder_of: dict[str, str] = {}  # Where each file's relative paths start.
        self.inclusions: dict[int, set[Inclusion]] = {}
        self.globals: Mapping[str, Value] = {}
        self._observed: dict[tuple[str, int], list[Value]] = {}  # By where the name is bound.
        self._sound_count: int | None = None  # Diagnostics from before a damaged file ran.
        self._evaluate()
        all_known = self._read_the_rest() and not self.project.partial and not entry.fragment
        self.names = Names(self.files, self.inclusions)
        self.diagnostics = self._diagnose(all_known)
        self.inputs.merge({**self._preset_inputs.record(), "variables": {}})

    def presets(self) -> Mapping[str, specs.Preset]:
        """As `--preset` finds them."""
        return {} if self.entry.fragment else self._first_pass.named(specs.Preset)

    @functools.cached_property
    def _first_pass(self) -> Project:
        root, inputs = self.project.root, self._preset_inputs

        def load(path: str) -> tree.Block:
            is_first = path == f"{root}/{FILE_NAME}"
            return self._store.get(self.entry.path if is_first else path, inputs).block

        project = read_presets(root, self.entry.build_dir, inputs, load)
        check_presets(project, inputs.environment)
        return project

    def values(self, symbol: Symbol) -> list[Value]:
        """The first few values that a name was bound to."""
        return self._observed.get((symbol.span.source.path, symbol.span.start), [])

    def _evaluate(self) -> None:
        entry, preset = self.entry, self.preset
        if preset:
            folder = preset.origin.folder
            settings = {name: Setting(text, folder) for name, text in preset.options.items()}
            entry = entry._replace(settings=settings, profile=preset.profile)
        request = Request(
            UnknownHost(),
            self.inputs,
            self._load,
            entry.settings,
            entry.profile,
            entry.build_dir,
            keep_going=True,
            observe=self._observe,
            compile=self._step,
        )
        self.project.partial = entry.fragment
        read_project(self.evaluation, request)

    def _file(self, path: str) -> RecipeFile:
        if path not in self.files:
            self.files[path] = self._store.get(path, self.inputs)
        return self.files[path]

    def _load(self, path: str) -> tree.Block:
        if path != f"{self.project.root}/{FILE_NAME}":
            return self._file(path).block
        file = self._file(self.entry.path)
        if self.entry.fragment or file.damage:  # It passes for a project, and runs as it is.
            return file.block._replace(statements=parse(Source(path, "project _")).statements)
        return file.block

    def _observe(self, name: tree.Name, value: Value) -> None:
        values = self._observed.setdefault((name.span.source.path, name.span.start), [])
        if len(values) < MOST_OBSERVED:
            values.append(value)

    def _step(self, block: tree.Block) -> Step:
        file = self.files[block.span.source.path]
        return lambda frame: self._run(file, frame)

    def _run(self, file: RecipeFile, frame: Frame) -> None:
        path = file.path
        is_folder = path == f"{frame.folder}/{FILE_NAME}"
        self.folder_of.setdefault(path, frame.folder)
        self.globals = frame.session.globals
        if frame.trace:
            self.inclusions.setdefault(id(frame.trace[0]), set()).add(Inclusion(path, is_folder))
        if file.damage:
            self.project.partial = True
            if self._sound_count is None:
                self._sound_count = len(self.project.log.diagnostics)
        file.run(frame)

    def _read_the_rest(self) -> bool:
        """Follow the includes that didn't run. False if some can't be followed."""
        complete = True
        pending = [(file, 0) for file in self.files.values() if file.index.includes]
        while pending:
            file, depth = pending.pop()
            for call, scope in file.index.includes:
                text = literal_text(call.arguments[0].value) if call.arguments else None
                if id(call) in self.inclusions:
                    complete &= text is not None or _is_fixed(call, scope)
                    continue
                folder = self.folder_of.get(file.path, os.path.dirname(file.path))
                path = anchored(text or "", folder).absolute
                if is_folder := self.inputs.kind(path) == "folder":
                    folder, path = path, f"{path}/{FILE_NAME}"
                if not text or depth > limits.CALL_DEPTH:
                    complete = False
                    continue
                try:
                    if path not in self.files:
                        pending.append((self._file(path), depth + 1))
                except RecipeError:  # It may be made, or fetched, before that branch is taken.
                    complete = False
                    continue
                self.folder_of.setdefault(path, folder)
                self.inclusions[id(call)] = {Inclusion(path, is_folder)}
        return complete

    def _diagnose(self, all_known: bool) -> list[Diagnostic]:
        causes = {found.cause for found in self.project.log.errors}
        if not self.folder_of and Cause.WRONG_RECIPE_VERSION in causes:
            # The rest may be right for the version that it asks for.
            return self.project.log.errors
        files = self.files.values()
        found = DiagnosticLog()  # It keeps one diagnostic for each place.
        damaged = [file for file in files if file.damage]
        for diagnostic in (
            *(d for file in damaged for d in file.syntax_errors),
            *self._evaluation_diagnostics(),
            *(d for file in files for d in file.static_errors),
            *check_names(files, self.names, all_known and not damaged),
            *(() if damaged or self.entry.fragment else self._preset_diagnostics()),
        ):
            found.report(diagnostic)
        return sorted(found.diagnostics, key=lambda d: _place(d, self.entry.path))

    def _evaluation_diagnostics(self) -> Iterator[Diagnostic]:
        """What a repair took away may cause any mistake after it, so those are left out."""
        if self.entry.fragment and self._sets_attributes():
            return
        for number, found in enumerate(self.project.log.diagnostics):
            file = found.span and self.files.get(found.span.source.path)
            before = self._sound_count is None or number < self._sound_count
            if before or (found.span and file and _precedes_damage(found, file)):
                yield found
        for span, defaults in self.evaluation.discarded_defaults.items():
            key = span.text
            yield Diagnostic(
                f"`=` discards the default `{key}`",
                span,
                f"add to it with `+=`; to drop it on purpose, write `{key} = none` first",
                (Note("the default is set here", defaults.span_of(key)),),
                "warning",
            )

    def _preset_diagnostics(self) -> Iterator[Diagnostic]:
        nodes = (node for file in self.files.values() for node, _ in file.index.statements)
        if not any(type(node) is tree.Declare and node.kind.text == "preset" for node in nodes):
            return
        yield from self._first_pass.log.errors
        if (name := self.entry.preset) and not self.preset:
            message = f"the editor is set to the preset `{name}`, which this recipe doesn't have"
            error = unknown_name(message, name, self.presets()).at(self.project.header.origin.span)
            yield error.diagnostics[0]._replace(severity="warning")

    def _sets_attributes(self) -> bool:
        """Whether the first file is meant to be included in a declaration's block."""
        file = self.files.get(self.entry.path)
        return file is not None and any(
            type(node) is tree.Assign
            and not any(s.owner or s.is_template for s in scope.outwards())
            for node, scope in file.index.statements
        )


def _is_fixed(include: tree.Call, scope: Scope) -> bool:
    """Whether no option could make an `include` in a loop bring in other files than it did."""
    loops = {
        name: found[0][1].node
        for each in scope.outwards()
        for name, found in each.symbols.items()
        if found[0][1].role == "loop variable"
    }
    values = [axis.values for axis in loops.values() if isinstance(axis, tree.Axis)]
    mentioned = {name for node in (*include.arguments, *values) for name in _variables(node)}
    return mentioned <= {*loops, "here"} and not any(s.has_condition for s in scope.outwards())


def _variables(node: tree.Node) -> Iterator[str]:
    nodes = list(tree.walk(node))
    labels = {id(n.name) for n in nodes if isinstance(n, tree.Field | tree.Call | tree.Argument)}
    return (n.text for n in nodes if type(n) is tree.Name and id(n) not in labels)


def _precedes_damage(found: Diagnostic, file: RecipeFile) -> bool:
    if not file.damage or any(note.is_template_call for note in found.notes):
        return False
    return found.span is not None and found.span.end <= file.damage[0][0]


def _place(found: Diagnostic, first_file: str) -> tuple[bool, str, int]:
    path, start = (found.span.source.path, found.span.start) if found.span else (first_file, -1)
    return path != first_file, path, start
