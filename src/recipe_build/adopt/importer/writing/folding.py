"""Write one file's declarations as text, with each family that is worth it folded into a loop."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.axes import RANKS, axis_names, ranks_in
from recipe_build.adopt.families import Family, is_number
from recipe_build.adopt.importer.writing.candidates import candidates, clues_of
from recipe_build.adopt.importer.writing.clauses import Clause, cover
from recipe_build.adopt.importer.writing.entries import COMPILED, Entry
from recipe_build.adopt.importer.writing.loops import (
    RAW_STRING,
    STRING,
    Axis,
    Cells,
    condition,
    loop_head,
)
from recipe_build.adopt.importer.writing.paths import Paths
from recipe_build.adopt.importer.writing.statements import (
    BLOCKS,
    block,
    clauses_of,
    statements,
    with_owner,
)
from recipe_build.adopt.lists import group_by
from recipe_build.adopt.precision_families import are_precisions
from recipe_build.adopt.quoting import BUILT_IN, escaped, free_name, quoted
from recipe_build.language import schema
from recipe_build.syntax.tree import RESERVED

# Past these, a reader is better served by several loops, or by none.
_MOST_BRANCHES = 2
_MEMBERS_FOR_A_BRANCH = 4
_LONGEST_CONDITION = 80
_LONGEST_VARIABLE = 12
_FEW_TARGETS = 5  # More read best as a table, with a line for each.


class Chunk(NamedTuple):
    """One declaration, or a loop over some."""

    head: str  # That of the loop.
    declarations: Sequence[tuple[str, Sequence[Entry]]]  # Each text, and what it declares.
    family: Family | None = None  # Of a loop with one declaration.

    @property
    def text(self) -> str:
        texts = [text for text, _ in self.declarations]
        if any("\n" in text for text in texts):
            texts = ["\n\n".join(texts)]
        return block(self.head, texts, brief=False) if self.head else texts[0]

    @property
    def members(self) -> list[Entry]:
        return [entry for _, entries in self.declarations for entry in entries]


class Writer:
    def __init__(
        self,
        root: str,
        paths: Paths,
        devices: Mapping[str, str],
        bound: Collection[str],
        folds: Callable[[Entry], bool],
    ) -> None:
        self._root = root
        self._paths = paths
        self._devices = devices
        self._bound = {*bound, *BUILT_IN, *RESERVED, *schema.KINDS}
        self._folds = folds
        self._is_table = False
        self._known_clauses: dict[Entry, list[Clause]] = {}
        self.inner: dict[Entry, list[Chunk]] = {}  # The chunks of each one's blocks.

    def chunks(self, entries: Sequence[Entry], owner: str = "") -> list[Chunk]:
        """A loop stands where its first member did."""
        if not owner:
            self._is_table = sum(e.kind in COMPILED for e in entries) > _FEW_TARGETS
        found: dict[Entry, Chunk] = {}
        foldable = filter(self._folds, entries)
        for alike in group_by(foldable, lambda entry: (entry.kind, *entry.calls)).values():
            members = {entry.name: entry for entry in alike}
            if alike[0].kind == "source":
                found |= self._source_loops([*members.values()])
                continue
            for family in candidates(members, found, self._clauses):
                if chunk := self._loop(family, [members[name] for name in family.cells], owner):
                    found |= dict.fromkeys(chunk.members, chunk)
        chunks = [found.get(entry) or self.plain(entry, owner) for entry in entries]
        return _with_loops_joined(list({id(chunk): chunk for chunk in chunks}.values()))

    def plain(self, entry: Entry, owner: str = "") -> Chunk:
        head = with_owner(self._name(entry), owner if entry.kind == "test" else "")
        body = statements(self._clauses(entry), entry.extends)
        return Chunk("", [(self._block(entry, head, body), [entry])])

    def _name(self, entry: Entry) -> str:
        # That of a generated source is no path.
        is_path = entry.kind == "source" and os.path.exists(os.path.join(self._root, entry.name))
        return f'"{self._paths.relative(escaped(entry.name))}"' if is_path else quoted(entry.name)

    def _block(self, entry: Entry, name: str, body: Sequence[str]) -> str:
        body = [*(f"{call}()" for call in entry.calls), *body]
        is_long = entry.kind in ("defaults", "project") or (
            entry.kind in COMPILED and not self._is_table
        )
        return block(f"{entry.kind} {name}", body, brief=not is_long or len(body) == 1)

    def _loop(self, family: Family, members: Sequence[Entry], owner: str) -> Chunk | None:
        numeric = all(map(is_number, family.column(0)))
        if len(members) < (2 if numeric else 3) or "" in family.column(0):
            return None
        axes, cell_of = self._axes(family, members)
        cells = frozenset(cell_of.values())
        clauses = cover({cell_of[each.name]: self._clauses(each) for each in members}, axes)
        partial = {min(held, cells - held, key=sorted) for held in clauses if held != cells}
        has_matrix = family.axis_count > 1
        most = len(members) // (2 if has_matrix else _MEMBERS_FOR_A_BRANCH)
        most = most if has_matrix or members[0].kind != "library" else 0
        if len(partial) > min(most, _MOST_BRANCHES) or (partial and cells not in clauses):
            return None
        common, extended = clauses.get(cells, ()), {key for each in members for key in each.extends}
        body = statements([each for each in common if each.key != BLOCKS], extended)
        branches = _branches(clauses, axes, cells)
        body += branches + statements([each for each in common if each.key == BLOCKS], ())
        pieces = zip(family.texts[:-1], axes, strict=False)
        name = "".join(f"{escaped(text)}{{{axis.name}}}" for text, axis in pieces)
        name = with_owner(f'"{name}{escaped(family.texts[-1])}"', owner)
        head, text = loop_head(axes, cells), self._block(members[0], name, body)
        conditions = [head.partition(" if ")[2], *(each.partition("\n")[0] for each in branches)]
        plain_length = sum(len(self.plain(entry, owner).text) for entry in members)
        if max(map(len, conditions)) > _LONGEST_CONDITION or (
            branches and len(head + text) > plain_length * (1.2 if has_matrix else 0.75)
        ):
            return None
        return Chunk(head, [(_bare_variables(text, axes), members)], family)

    def _axes(
        self, family: Family, members: Sequence[Entry]
    ) -> tuple[list[Axis], Mapping[str, tuple[str, ...]]]:
        """The axes, and each member's values of them."""
        inner = "".join(clause.text for entry in members for clause in self._clauses(entry))
        taken = {*self._bound, *re.findall(r"(\w+) in (?:\[|devices|range|glob)", inner)}
        clues = {entry.name: clues_of(entry) for entry in members}
        axes = []
        names = axis_names(family, clues, taken)
        for number, name in enumerate(names):
            values = family.values(number)
            if are_precisions(values) and name != "precision":
                name = free_name("precision", {*taken, *names})
            elif len(name) > _LONGEST_VARIABLE and all(map(is_number, values)):
                name = free_name("n", {*taken, *names})
            if all(value in self._devices for value in values):
                axes.append(Axis(name, [d for d in self._devices if d in values], self._devices))
            else:
                axes.append(Axis(name, values, {}))
        ranks = ranks_in(clues)
        if len(ranks) == len(members) and RANKS not in {*taken, *(axis.name for axis in axes)}:
            numeric = [number for number, axis in enumerate(axes) if axis.numeric]
            for a, b in itertools.combinations(numeric, 2):  # As in a grid of `2x3` ranks.
                if all(int(c[a]) * int(c[b]) == ranks[n] for n, c in family.cells.items()):
                    values = [*map(str, sorted(set(ranks.values())))]
                    axes.append(Axis(RANKS, values, {}, f"{axes[a].name} * {axes[b].name}"))
                    return axes, {n: (*cell, str(ranks[n])) for n, cell in family.cells.items()}
        return axes, family.cells

    def _source_loops(self, entries: Sequence[Entry]) -> dict[Entry, Chunk]:
        groups = group_by(entries, lambda entry: tuple(self._clauses(entry)))
        variable, found = free_name("file", self._bound), dict[Entry, Chunk]()
        for group in (group for group in groups.values() if group[3:]):
            head = f"for {variable} in [{', '.join(map(self._name, group))}]"
            text = self._block(
                group[0], f'"{{{variable}}}"', statements(self._clauses(group[0]), ())
            )
            found |= dict.fromkeys(group, Chunk(head, [(text, group)]))
        return found

    def _clauses(self, entry: Entry) -> list[Clause]:
        if entry not in self._known_clauses:
            inner = self.chunks(entry.blocks, entry.name) if entry.blocks else []
            self.inner[entry] = inner
            blocks = [Clause(BLOCKS, "block", chunk.text) for chunk in inner]
            self._known_clauses[entry] = [*clauses_of(entry, self._paths), *blocks]
        return self._known_clauses[entry]


def _with_loops_joined(chunks: Sequence[Chunk]) -> list[Chunk]:
    """Declarations that loop over the same values, such as ranks, stand in one loop."""
    joined: dict[object, Chunk] = {}
    for number, chunk in enumerate(chunks):
        kind = chunk.members[0].kind
        key = (kind, chunk.head) if chunk.head and kind in ("executable", "test") else number
        if earlier := joined.get(key):
            chunk = Chunk(chunk.head, [*earlier.declarations, *chunk.declarations])
        joined[key] = chunk
    return list(joined.values())


def _branches(
    clauses: Mapping[Cells, list[Clause]], axes: Sequence[Axis], cells: Cells
) -> list[str]:
    branches = []
    pending = {held: each for held, each in clauses.items() if held != cells}
    branch = functools.partial(block, brief=False)
    while pending:
        held = next(iter(pending))
        if cells - held in pending:
            held = min(held, cells - held, key=len)
        text = branch(f"if {condition(axes, held, cells)}", statements(pending.pop(held), None))
        if cells - held in pending:
            text += branch(" else", statements(pending.pop(cells - held), None))
        branches.append(text)
    return branches


def _bare_variables(text: str, axes: Sequence[Axis]) -> str:
    """`"{algo}"` is just `algo`, as an item or a value."""
    names = {f'"{{{axis.name}}}"': axis.name for axis in axes if not axis.kinds}
    return re.sub(
        rf"(\[|, |= |path\(|target\()?({STRING}|{RAW_STRING})",
        lambda found: found[1] + names[found[2]] if found[1] and found[2] in names else found[0],
        text,
    )
