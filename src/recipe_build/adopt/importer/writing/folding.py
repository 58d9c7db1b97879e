"""Write declarations as text, with each family that is worth it folded into a loop."""

import functools
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.axes import axis_names, phrases_of
from recipe_build.adopt.families import (
    Family,
    family_of,
    first_word,
    grouped,
    is_number,
    last_word,
    matrices,
)
from recipe_build.adopt.importer.draft import Draft
from recipe_build.adopt.importer.writing.clauses import Clause, cover
from recipe_build.adopt.importer.writing.defaults import beyond
from recipe_build.adopt.importer.writing.loops import (
    RAW_STRING,
    STRING,
    Axis,
    Cells,
    condition,
    loop_head,
)
from recipe_build.adopt.quoting import BUILT_IN, escaped, is_bare, quoted
from recipe_build.language import schema
from recipe_build.syntax.tree import RESERVED

_BLOCKS = "blocks"


class Chunk(NamedTuple):
    """One declaration or one loop."""

    text: str
    members: Sequence[Draft]


class Writer:
    def __init__(
        self,
        defaults: Mapping[str, Draft],
        devices: Mapping[str, str],
        bound: Collection[str],
        folds: Callable[[Draft], bool],
    ) -> None:
        self._defaults = defaults  # By the kind of declaration that starts from them.
        self._devices = devices
        self._bound = {*bound, *BUILT_IN, *RESERVED, *schema.KINDS}
        self._folds = folds
        self._known_clauses: dict[Draft, list[Clause]] = {}

    def chunks(self, drafts: Sequence[Draft], owner: str = "") -> list[Chunk]:
        """A loop stands where its first member did."""
        found: dict[Draft, Chunk] = {}
        for members in _by_kind([d for d in drafts if self._folds(d)]):
            for family in self._candidates(members, found):
                if chunk := self._loop(family, [members[name] for name in family.cells], owner):
                    found |= dict.fromkeys(chunk.members, chunk)
        chunks = [found.get(draft) or self.plain(draft, owner) for draft in drafts]
        return list({id(chunk): chunk for chunk in chunks}.values())

    def plain(self, draft: Draft, owner: str = "") -> Chunk:
        head = _with_owner(quoted(draft.name), owner if draft.kind == "test" else "")
        body = self._statements(draft.kind, self._clauses(draft))
        return Chunk(_block(f"{draft.kind} {head}", body, draft.kind), [draft])

    def _candidates(self, drafts: Mapping[str, Draft], done: Collection[Draft]) -> Iterator[Family]:
        """Matrices, and then ever smaller groups of what is left."""

        def left() -> list[str]:
            return [name for name, draft in drafts.items() if draft not in done]

        def shape_of(family: Family, name: str) -> Hashable:
            value = escaped(family.cells[name][0])
            return tuple(clause.text.replace(value, "") for clause in self._clauses(drafts[name]))

        yield from matrices(drafts)
        keys: list[Callable[[str], Hashable]] = [
            lambda name: re.sub(r"\d+", "", name),
            lambda name: drafts[name].folder,
            first_word,
            last_word,
        ]
        for key in keys:
            for family in map(family_of, grouped(left(), key)):
                yield family
                rest = [name for name in family.cells if drafts[name] not in done]
                yield from map(family_of, grouped(rest, functools.partial(shape_of, family)))

    def _loop(self, family: Family, members: Sequence[Draft], owner: str) -> Chunk | None:
        numeric = all(map(is_number, family.column(0)))
        if len(members) < (2 if numeric else 3) or "" in family.column(0):
            return None
        kind, axes = members[0].kind, self._axes(family, members)
        cells = frozenset(family.cells.values())
        clauses = cover({family.cells[d.name]: self._clauses(d) for d in members}, axes)
        body = self._statements(kind, [p for p in clauses.get(cells, ()) if p.shape != "block"])
        branches = self._branches(kind, clauses, axes, cells)
        body += branches + self._statements(
            kind, [p for p in clauses.get(cells, ()) if p.shape == "block"]
        )
        name = "".join(
            f"{escaped(t)}{{{a.name}}}" for t, a in zip(family.texts, axes, strict=False)
        )
        head = _with_owner(f'"{name}{escaped(family.texts[-1])}"', owner)
        inner = _block(f"{kind} {head}", body, kind)
        text = _bare_variables(f"{loop_head(axes, cells)} {{\n{inner}\n}}", axes)
        allowed = (
            max(2, len(members) // 2) if axes[1:] else 0 if kind == "library" else len(members) // 2
        )
        plain_length = sum(len(self.plain(draft, owner).text) for draft in members)
        if branches and (
            cells not in clauses
            or len(branches) > allowed
            or len(text) > plain_length * (1.2 if axes[1:] else 0.75)
        ):
            return None
        return Chunk(text, members)

    def _axes(self, family: Family, members: Sequence[Draft]) -> list[Axis]:
        inner = "".join(clause.text for draft in members for clause in self._clauses(draft))
        taken = {*self._bound, *re.findall(r"(\w+) in (?:\[|devices|range)", inner)}
        names = axis_names(family, {draft.name: _clues(draft) for draft in members}, taken)
        axes = []
        for number, name in enumerate(names):
            values = family.values(number)
            if all(value in self._devices for value in values):
                axes.append(Axis(name, [d for d in self._devices if d in values], self._devices))
            else:
                axes.append(Axis(name, values, {}))
        return axes

    def _branches(
        self,
        kind: str,
        clauses: Mapping[Cells, list[Clause]],
        axes: Sequence[Axis],
        cells: Cells,
    ) -> list[str]:
        branches = []
        pending = {held: each for held, each in clauses.items() if held != cells}
        while pending:
            held = next(iter(pending))
            if cells - held in pending:
                held = min(held, cells - held, key=len)
            body = self._statements(kind, pending.pop(held), certain=False)
            text = _block(f"if {condition(axes, held, cells)}", body, "if")
            if cells - held in pending:
                body = self._statements(kind, pending.pop(cells - held), certain=False)
                text += _block(" else", body, "if")
            branches.append(text)
        return branches

    def _clauses(self, draft: Draft) -> list[Clause]:
        if draft not in self._known_clauses:
            clauses = self._known_clauses[draft] = []
            for key, value in beyond(draft, self._defaults.get(draft.kind)).items():
                if isinstance(value, dict):
                    fields = [f"{k if is_bare(k) else quoted(k)} = {v}" for k, v in value.items()]
                    clauses += [Clause(key, "record", field) for field in fields]
                elif isinstance(value, list):
                    clauses += [Clause(key, "list", item) for item in value]
                else:
                    clauses.append(Clause(key, "value", value))
            clauses += [
                Clause(_BLOCKS, "block", c.text) for c in self.chunks(draft.blocks, draft.name)
            ]
        return self._known_clauses[draft]

    def _statements(self, kind: str, clauses: Sequence[Clause], certain: bool = True) -> list[str]:
        by_key: dict[str, list[Clause]] = {}
        for clause in clauses:
            by_key.setdefault(clause.key, []).append(clause)
        defaults = self._defaults[kind].settings if kind in self._defaults else {}
        lines: list[str] = []
        public: list[str] = []
        blocks = [clause.text for clause in by_key.pop(_BLOCKS, ())]
        for key, same in by_key.items():
            shape, text = same[0].shape, ", ".join(clause.text for clause in same)
            extends = shape != "value" and (key in defaults or not certain)
            value = {"list": f"[{text}]", "record": f"{{ {text} }}"}.get(shape, text)
            line = f"{key.removeprefix('public.')} {'+=' if extends else '='} {value}"
            (public if key.startswith("public.") else lines).append(line)
        lines += [_block("public", public, "public")] if public else []
        return lines + [
            f"\n{b}" if n == 0 and lines and "\n" in b else b for n, b in enumerate(blocks)
        ]


def _by_kind(drafts: Sequence[Draft]) -> Iterator[dict[str, Draft]]:
    for kind in dict.fromkeys(draft.kind for draft in drafts):
        if kind != "source":
            yield {draft.name: draft for draft in drafts if draft.kind == kind}


def _clues(draft: Draft) -> list[str]:
    def plain(text: str) -> str:
        return text.strip("\"'")

    ranks, _, ppn = plain(str(draft.settings.get("procs", ""))).partition(":")
    clues = [f"ranks={ranks}", f"ppn={ppn or ranks}", *map(plain, draft.items("defines"))]
    for key, value in draft.settings.items():
        if isinstance(value, dict):
            clues += [f"{name}={plain(text)}" for name, text in value.items()]
        elif key in ("threads", "linkage", "cxx_std", "c_std"):
            clues.append(f"{key}={plain(str(value))}")
    clues += phrases_of([*map(plain, draft.items("args") + draft.items("run"))])
    return clues + [clue for block in draft.blocks for clue in _clues(block)]


def _block(head: str, body: Sequence[str], kind: str) -> str:
    if not body:
        return head
    brief = kind not in ("executable", "library", "defaults", "project") or len(body) == 1
    if brief and kind != "if" and not any("\n" in line or line.startswith("if ") for line in body):
        return f"{head} {{ {', '.join(body)} }}"
    return "\n".join([f"{head} {{", *body, "}"])


def _with_owner(name: str, owner: str) -> str:
    """A test's name, with that of its executable as `self.name`."""
    word = rf"(?<![^\W_]|[{{]){re.escape(escaped(owner))}(?![^\W_]|[}}])"
    return re.sub(word, "{self.name}", name, count=1) if owner else name


def _bare_variables(text: str, axes: Sequence[Axis]) -> str:
    """`"{algo}"` is just `algo`, as an item or a value."""
    names = {f'"{{{axis.name}}}"': axis.name for axis in axes if not axis.kinds}
    return re.sub(
        rf"(\[|, |= |path\(|target\()?({STRING}|{RAW_STRING})",
        lambda found: found[1] + names[found[2]] if found[1] and found[2] in names else found[0],
        text,
    )
