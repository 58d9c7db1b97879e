"""Turn `test` declarations into the manifest's entries."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any

from recipe_build.base.diagnostics import RecipeError
from recipe_build.host.model import Missing
from recipe_build.language.declarations import Declaration, Mistakes
from recipe_build.language.schema import KINDS
from recipe_build.lint import suspicious_settings
from recipe_build.lint.checks import executed, references
from recipe_build.model.values import Path, Spliced, Value, anchored
from recipe_build.plan.builder import Builder
from recipe_build.plan.context import checked_name, missing_reason
from recipe_build.plan.mpi_check import add_mpi_check
from recipe_build.state.manifest import Entry, Part

Fields = dict[str, Any]  # Of `manifest.Test`.

_RARER = frozenset(("procs", "skip", "gpus", "data", "cwd", "expected_output"))
_COPIED = (KINDS["test"].attributes.keys() - {"run", "args", "env", "mpi_args"} - _RARER) | {"gpus"}
_GPUS = frozenset(("cuda", "hip", "hip-nvidia"))


class Tests:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._context = builder.context
        self._graph = builder.graph
        self._bases: dict[object, Part] = {}
        # By the identity of attributes that cells share, and that need nothing but copying.
        self._plain: dict[int, Part] = {}
        self._checked: set[int] = set()  # The first cell of a matrix stands for the others.
        self._undeclared_mpi = Declaration("package", "mpi")
        self._undeclared_mpi.attributes["required"] = False

    def entries(self) -> list[Entry]:
        """Mistakes go to the project's diagnostics."""
        mistakes = Mistakes(self._graph.project)
        entries: list[Entry] = []
        for test in self._graph.project.tests.values():
            try:
                if own := self._plain.get(id(test.attributes)):
                    base = self._bases.get(test.parent) or self._base(test.parent, test)
                    # Its axes hold those of the executable that it stands in.
                    entries.append((test.name, test.axes, base, own))
                else:
                    entries.append(self._full_entry(test))
            except RecipeError as error:
                if mistakes.enough_after(error):
                    break
        return entries

    def _full_entry(self, test: Declaration) -> Fields:
        attributes, parent = test.attributes, test.parent
        start = executed(test)
        named = references(test)
        # Most tests only run their executable, and share all that follows from it.
        key: object = start
        if named or start is not parent or "skip" in attributes:
            key = (start, parent, "skip" in attributes, *(each for _, each in named))
        base = (self._bases.get(key) or self._base(key, test)).fields
        entry = {"name": test.name, **base}
        if test.axes:
            entry["axes"] = {**base["axes"], **test.axes} if "axes" in base else test.axes
        for name, value in attributes.items():
            if name in _COPIED:
                entry[name] = value
            elif name == "env":
                entry["env"] = self._environment(entry, test)
            elif name == "mpi_args":
                entry[name] = self._words(entry, test, name, value)
        if "run" in attributes or "args" in attributes:
            entry["command"] = [
                *base["command"],
                *self._words(entry, test, "run", attributes.get("run", ())[1:]),
                *self._words(entry, test, "args", attributes.get("args", ())),
            ]
            if len(attributes.get("run", ())) > 1 and id(test.node) not in self._checked:
                self._checked.add(id(test.node))
                suspicious_settings.check_run(self._graph.project, test)
        if not attributes.keys().isdisjoint(_RARER):
            self._add_rarer(entry, test)
        elif key is parent and entry.get("inputs") is base.get("inputs"):
            own = {name: entry[name] for name in attributes if name not in ("run", "args")}
            own["command"] = entry["command"][len(base["command"]) :]
            self._plain[id(attributes)] = Part(own)
        return entry

    def _add_rarer(self, entry: Fields, test: Declaration) -> None:
        attributes = test.attributes
        if "skip" in attributes:
            entry["disabled"] = attributes["skip"]
        if attributes.get("gpus") == 0:
            entry.pop("devices", None)
        if procs := attributes.get("procs"):
            entry["ranks"], entry["ppn"] = procs.ranks, procs.ppn
            if "disabled" not in entry:
                self._add_launcher(entry, test)
        if "disabled" not in entry:
            self._add_files(entry, test)

    def _base(self, key: object, test: Declaration) -> Part:
        part = self._bases[key] = Part(self._base_fields(test, executed(test)))
        return part

    def _base_fields(self, test: Declaration, start: Value) -> Fields:
        """What follows from the targets and programs that a test names."""
        context = self._context
        named = [start, *(each for _, each in references(test))]
        named += [test.parent] if test.parent and test.parent.kind == "executable" else []
        needs = [context.requirements.resolve(each) for each in named if type(each) is not Path]
        targets = [context.target(need) for need in dict.fromkeys(needs) if need.kind != "program"]
        executables = [each for each in targets if each.declaration.kind == "executable"]
        base: Fields = {}
        if executables:
            base["target"] = executables[0].name
            if executables[0].declaration.axes:
                base["axes"] = executables[0].declaration.axes
        reason = "skipped" if "skip" in test.attributes else context.why_disabled(needs)
        if reason:
            return base | {"disabled": reason, "command": [str(start)]}
        for target in targets:
            _add(base, "builds", target.goals)
            _add(base, "devices", target.hardware)
            _add(base, "inputs", (*target.shared_libraries, *target.named_files))
        if "inputs" in base:
            base["inputs"] = [self._graph.absolute(file) for file in sorted(set(base["inputs"]))]
        if "devices" in base:
            base["devices"] = sorted(set(base["devices"]))
            if not _GPUS.isdisjoint(base["devices"]):
                base["gpus"] = 1
        profile = executables[0].profile if executables else None
        if profile and profile is not self._graph.project.profile:
            base["profile"] = profile.name
        base["command"] = self._words(base, test, "run", [start])
        return base

    def _words(self, entry: Fields, test: Declaration, key: str, items: list[Value]) -> list[str]:
        """Arguments as text. The paths among them also become inputs of the test."""
        words: list[str] = []
        paths: list[str] = []
        root = self._context.project.root
        for item in items:
            if type(item) is str:
                words.append(item)
                if root in item:
                    paths += self._context.files_named_in(item)
            elif type(item) is Path:
                words.append(item.absolute)
                paths.append(item.absolute)
            elif "disabled" in entry:
                words.append(str(item))
            else:
                words += self._context.absolute_words(item, test, key)
                for part in item.parts if type(item) is Spliced else ():
                    paths += self._context.files_named_in(part) if type(part) is str else ()
        _add(entry, "inputs", paths)
        return words

    def _environment(self, entry: Fields, test: Declaration) -> dict[str, str]:
        variables: dict[str, Any] = test.attributes["env"]
        if all(type(value) is str for value in variables.values()):
            return variables
        present = {name: value for name, value in variables.items() if value is not None}
        return {name: " ".join(self._words(entry, test, "env", [v])) for name, v in present.items()}

    def _add_files(self, entry: Fields, test: Declaration) -> None:
        attributes, words = test.attributes, self._context.absolute_words
        if "expected_output" in attributes:
            entry["expected_output"] = self._one_file(
                attributes["expected_output"], test, "expected_output"
            )
        if folder := attributes.get("cwd"):
            entry["cwd"] = (
                folder.absolute
                if type(folder) is Path
                else os.path.dirname(self._one_file(folder, test, "cwd", first=True))
            )
        data: dict[str, str] = {}
        for name, item in attributes.get("data", ()):
            for file in [self._one_file(item, test, "data")] if name else words(item, test, "data"):
                new_name = checked_name(
                    os.path.normpath(name or os.path.basename(file)), test, "data"
                )
                if data.setdefault(new_name, file) != file:
                    advice = 'rename one with a record: data = { "new name" = "file" }'
                    raise test.error(
                        f"two files would be copied to {new_name}", "data", help=advice
                    )
            missing = type(item) is Path and not os.path.exists(item.absolute)
            if name and missing and os.path.exists(anchored(name, test.folder).absolute):
                advice = 'the key is the new name: { "new name" = "file" }'
                raise test.error(f"`{name}` exists, but its value doesn't", "data", help=advice)
        if data:
            entry["data"] = data

    def _one_file(self, item: Value, test: Declaration, key: str, first: bool = False) -> str:
        files = self._context.absolute_words(item, test, key)
        if not files or (len(files) > 1 and not first):
            raise test.error(f"`{key}` takes one file here, but `{item}` has {len(files)}", key)
        return files[0]

    def _add_launcher(self, entry: Fields, test: Declaration) -> None:
        """The launcher is that of the MPI that the program was linked with."""
        graph, lookups = self._graph, self._context.lookups
        linked = graph.targets[entry["target"]].mpi if "target" in entry else None
        package = linked or graph.project.named("package").get("mpi", self._undeclared_mpi)
        found = lookups.find(package)
        if isinstance(found, Missing):
            entry["disabled"] = missing_reason(f"package {package}", found)
            return
        if found.mpi is None:
            raise test.error(f"`procs` needs MPI, but the package `{package}` is not one", "procs")
        if package.name not in graph.mpis:
            graph.mpis[package.name] = found.mpi._replace(
                check=add_mpi_check(self._builder, package)
            )
        entry["mpi"] = package.name


def _add(entry: Fields, field: str, items: Collection[str]) -> None:
    """The old list may be shared. An empty one is left out of the manifest."""
    if items:
        entry[field] = [*entry.get(field, ()), *items]
