"""Find what each name stands for, across includes, by the text alone."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from recipe_build.editor.file.index import Scope, Symbol, Use
from recipe_build.editor.file.store import RecipeFile
from recipe_build.model.values import TARGET_KINDS
from recipe_build.syntax import tree

_Table = Mapping[str, list[tuple[int, Symbol]]]


class Inclusion(NamedTuple):
    """A folder sees its includer's names; a file also adds to them."""

    path: str
    is_folder: bool


class Names:
    def __init__(
        self, files: Mapping[str, RecipeFile], inclusions: Mapping[int, set[Inclusion]]
    ) -> None:
        """`inclusions` has what each `include` brings in, by the identity of its node."""
        self._files = files
        self._inclusions = inclusions
        self._tables: dict[Scope, _Table] = {}
        self._inherited: dict[tuple[str, str, bool], list[Symbol]] = {}

    @cached_property
    def headers(self) -> dict[str, list[Symbol]]:
        """The declarations of all files, by name."""
        found: dict[str, list[Symbol]] = {}
        for file in self._files.values():
            for symbol in file.index.headers:
                found.setdefault(symbol.name, []).append(symbol)
        return found

    @cached_property
    def _includers(self) -> dict[str, list[tuple[Scope, int, bool]]]:
        found: dict[str, list[tuple[Scope, int, bool]]] = {}
        for file in self._files.values():
            for call, scope in file.index.includes:
                for path, is_folder in self._inclusions.get(id(call), ()):
                    found.setdefault(path, []).append((scope, call.span.start, is_folder))
        return found

    def resolve(self, use: Use) -> list[Symbol]:
        """There are several if branches declare the same name, or a file is included twice."""
        if use.role == "target":
            return [s for s in self.headers.get(use.name, ()) if s.kind in TARGET_KINDS]
        if use.role != "argument":
            found = self.lookup(use.name, use.scope, use.span.start)
            return found if use.role == "value" else [s for s in found if s.role == "template"]
        assert isinstance(use.around, tree.Call)
        return [
            parameter
            for template in self.lookup(use.around.name.text, use.scope, use.around.span.start)
            for parameter in self._files[template.span.source.path].index.symbols
            if parameter.role == "parameter"
            and parameter.name == use.name
            and parameter.scope.span == template.node.span
        ]

    def lookup(self, name: str, scope: Scope, offset: int) -> list[Symbol]:
        return self._lexical(name, scope, offset, False) or [
            symbol for symbol in self.headers.get(name, ()) if symbol.role == "declaration"
        ]

    def _lexical(self, name: str, scope: Scope, offset: int, late: bool) -> list[Symbol]:
        """A template is called `late`: it sees all of the scope that it is written in."""
        later: list[Symbol] = []
        while True:
            if entries := self._table(scope).get(name):
                if found := [symbol for start, symbol in entries if start <= offset]:
                    return found[-1:] + later if not scope.includes else found + later
                if late:
                    later += [symbol for _, symbol in entries]
            if scope.parent is None:
                return self._from_includers(name, scope.span.source.path, late) + later
            scope, late = scope.parent, scope.is_template

    def _from_includers(self, name: str, path: str, late: bool) -> list[Symbol]:
        key = (name, path, late)
        if key not in self._inherited:
            self._inherited[key] = []  # Files that don't run may include each other.
            found = (
                symbol
                for scope, offset, is_folder in self._includers.get(path, ())
                for symbol in self._lexical(name, scope, offset, late and not is_folder)
            )
            self._inherited[key] = list(dict.fromkeys(found))
        return self._inherited[key]

    def _table(self, scope: Scope) -> _Table:
        """A scope's own names, and those of the files that it includes."""
        if not scope.includes:
            return scope.symbols
        if scope not in self._tables:
            table = self._tables[scope] = {k: list(v) for k, v in scope.symbols.items()}
            for call in scope.includes:
                for path, is_folder in self._inclusions.get(id(call), ()):
                    if is_folder or path not in self._files:
                        continue
                    for name, entries in list(self._table(self._files[path].index.top).items()):
                        symbols = dict.fromkeys(symbol for _, symbol in entries)
                        table.setdefault(name, []).extend((call.span.end, s) for s in symbols)
        return self._tables[scope]

    def visible(self, scope: Scope, offset: int) -> Iterator[Symbol]:
        """One symbol for each name that can be used at a place."""
        candidates = dict.fromkeys(self.headers)
        pending, seen = [scope], {scope}
        while pending:
            each = pending.pop()
            candidates |= dict.fromkeys(self._table(each))
            includers = self._includers.get(each.span.source.path, ())
            for outer in [each.parent] if each.parent else [entry[0] for entry in includers]:
                if outer not in seen:
                    seen.add(outer)
                    pending.append(outer)
        for name in candidates:
            yield from self.lookup(name, scope, offset)[:1]

    def occurrences(self, symbols: list[Symbol]) -> tuple[list[Symbol], list[Use]]:
        """All the bindings and uses that must have the same name as these."""
        name = symbols[0].name
        uses = [
            (use, found)
            for file in self._files.values()
            for use in file.index.uses
            if use.name == name and (found := self.resolve(use))
        ]
        group = dict.fromkeys(symbols)
        size = 0
        while size < len(group):
            size = len(group)
            for _, found in uses:
                if any(symbol in group for symbol in found):
                    group |= dict.fromkeys(found)
        return list(group), [use for use, found in uses if found[0] in group]
