"""Arrange the declarations in files, each with its defaults, templates and includes."""

import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.importer.writing.defaults import Gains, defaults_of
from recipe_build.adopt.importer.writing.entries import COMPILED, Entry, is_below, tests_in
from recipe_build.adopt.importer.writing.folding import Chunk, Writer
from recipe_build.adopt.importer.writing.globs import use_globs
from recipe_build.adopt.importer.writing.homes import entry_of
from recipe_build.adopt.importer.writing.member_lists import MemberList, member_list
from recipe_build.adopt.importer.writing.names import TARGETS, Names
from recipe_build.adopt.importer.writing.notes import Notes
from recipe_build.adopt.importer.writing.paths import Paths
from recipe_build.adopt.importer.writing.statements import block, clauses_of, statements
from recipe_build.adopt.importer.writing.templates import Template, Unit, templates_for
from recipe_build.adopt.quoting import free_name, quoted
from recipe_build.syntax.format.printer import WIDTH

_EXTERNALS = ("package", "program", "device")


class Paragraph(NamedTuple):
    kind: str  # Lines of one kind stand together, with no blank line between them.
    text: str


class Outline:
    """Call `share`, if at all, before `texts`. It changes the entries."""

    def __init__(
        self,
        recipe: RecipeDraft,
        root: str,
        entries: Sequence[Entry],
        may_hold: Callable[[str], bool],
        folds: Callable[[Entry], bool],
    ) -> None:
        self._recipe = recipe
        self._root = root
        self._entries = entries
        self._folds = folds
        self._folders = _folders({entry.home for entry in entries}, may_hold)
        self._taken = {*recipe.externals, *recipe.targets}
        self._top = free_name("root", self._taken)
        self._taken.add(self._top)
        self._defaults: dict[str, list[Entry]] = {}
        self._templates: list[Template] = []
        self._lists: list[MemberList] = []

    def share(self) -> Gains:
        """Say once what several declarations have, and shorten long lists."""
        for entry in self._entries:
            use_globs(entry, self._root)
        gains: Gains = {}
        for folder in self._folders:
            self._defaults[folder] = list(defaults_of(*self._spread(folder), gains))
        targets: list[Unit] = []
        tests: list[Unit] = []
        for folder in self._folders:
            writer = self._writer(folder)
            chunks = writer.chunks(self._at(folder))
            for chunk in chunks:
                if named := member_list(chunk, self._at(folder), self._taken):
                    self._lists.append(named)
                    self._taken.add(named.name)
            for members in _units(chunks):
                if members[0].kind in COMPILED:
                    targets.append(members)
                    # The members of a loop must go on having the same tests.
                    inner = [tests_in(members)] if members[1:] else _units(writer.inner[members[0]])
                    tests += [unit for unit in inner if unit and unit[0].kind == "test"]
                elif members[0].kind == "test":
                    tests.append(members)
        for units in (targets, tests):
            self._templates += templates_for(units, self._taken)
            self._taken.update(template.body.name for template in self._templates)
        return gains

    def texts(self, project: Entry) -> dict[str, str]:
        """By their folders. They are not formatted yet."""
        names, notes = Names({*self._recipe.externals, self._top}), Notes(self._recipe.losses)
        writer = self._writer("")
        externals = [*map(entry_of, self._recipe.externals.values())]
        start = [
            Paragraph(kind, names.declared(writer.plain(entry).text, entry))
            for kind in _EXTERNALS
            for entry in externals
            if entry.kind == kind
        ]
        files: dict[str, list[Paragraph]] = {}
        self._add_file("", files, names, notes, list(self._templates))
        if any(f"{{{self._top}}}" in each.text for file in files.values() for each in file):
            start.append(Paragraph("let", f"let {self._top} = here"))
        header = Paragraph("project", names.declared(writer.plain(project).text, project))
        files[""][:0] = [header, Paragraph("notes", notes.rest().rstrip("\n")), *start]
        return {folder: _joined(paragraphs) for folder, paragraphs in files.items()}

    def _add_file(
        self,
        folder: str,
        files: dict[str, list[Paragraph]],
        names: Names,
        notes: Notes,
        templates: list[Template],
    ) -> None:
        writer, own = self._writer(folder), self._at(folder)
        file = files[folder] = []
        for defaults in self._defaults.get(folder, ()):
            file.append(
                Paragraph("defaults", names.declared(writer.plain(defaults).text, defaults))
            )
        in_file = _subjects(own)
        for part, members in self._parts(folder, writer.chunks(own)):
            inside = {each for member in members for each in (member, *member.blocks)}
            for template in [t for t in templates if self._file_for(t.body.home) == folder]:
                if not inside.isdisjoint(template.users):
                    templates.remove(template)
                    file.append(Paragraph("template", names.used(self._template(template, folder))))
            if isinstance(part, Chunk):
                for named in (each for each in self._lists if each.users & inside):
                    let = Paragraph("let", f"let {named.name} = {named.values}")
                    file += [] if let in file else [let]
                    part = part._replace(head=part.head.replace(named.values, named.name))
                text = notes.take(_subjects(members), in_file) + names.declared(
                    part.text, members[0]
                )
                file.append(Paragraph(members[0].kind, text))
            else:
                relative = os.path.relpath(part, folder or ".")
                file.append(Paragraph("include", f"include({quoted(relative)})"))
                self._add_file(part, files, names, notes, templates)

    def _parts(
        self, folder: str, chunks: Sequence[Chunk]
    ) -> Iterator[tuple[Chunk | str, Sequence[Entry]]]:
        """A file's chunks and the folders that it includes, each where its first member stood."""
        part_of: dict[Entry, tuple[Chunk | str, Sequence[Entry]]] = {}
        for chunk in chunks:
            part_of[chunk.members[0]] = chunk, chunk.members
        for inner in self._folders:
            if inner and self._file_for(os.path.dirname(inner)) == folder:
                members = self._below(inner)
                part_of[members[0]] = inner, members
        return (part_of[entry] for entry in self._entries if entry in part_of)

    def _template(self, template: Template, folder: str) -> str:
        anchored = any(user.home != folder for user in template.users)
        body = statements(clauses_of(template.body, Paths(folder, self._top, anchored)), None)
        return block(f"template {template.body.name}()", body, brief=len(body) == 1)

    def _writer(self, folder: str) -> Writer:
        devices = {
            draft.name: str(draft.settings.get("kind", draft.name)).strip('"')
            for draft in self._recipe.externals.values()
            if draft.kind == "device"
        }
        return Writer(self._root, Paths(folder, self._top), devices, self._taken, self._folds)

    def _file_for(self, folder: str) -> str:
        while folder not in self._folders:
            folder = os.path.dirname(folder)
        return folder

    def _spread(self, folder: str) -> tuple[list[Entry], list[Entry]]:
        """The targets and the tests below a folder, unless one file further down has them all."""
        below = self._below(folder)
        targets, tests = (
            each
            if each and self._file_for(os.path.commonpath([e.home for e in each])) == folder
            else []
            for each in ([entry for entry in below if entry.kind in COMPILED], tests_in(below))
        )
        return targets, tests

    def _at(self, folder: str) -> list[Entry]:
        return [entry for entry in self._entries if entry.home == folder]

    def _below(self, folder: str) -> list[Entry]:
        return [entry for entry in self._entries if is_below(entry.home, folder)]


def _folders(homes: set[str], may_hold: Callable[[str], bool]) -> dict[str, None]:
    """Outer ones first. A folder that only joins others gets a file too, for what they share."""
    ordered = sorted(homes, key=lambda home: home.split("/"))
    forks = {os.path.commonpath(pair) for pair in itertools.pairwise(ordered)}
    return dict.fromkeys(sorted({"", *homes, *(each for each in forks if each and may_hold(each))}))


def _units(chunks: Sequence[Chunk]) -> list[Unit]:
    return [members for chunk in chunks for _, members in chunk.declarations]


def _subjects(entries: Sequence[Entry]) -> set[str]:
    named = (entry for entry in entries if entry.kind in (*TARGETS, "test"))
    return {each.name for entry in named for each in (entry, *entry.blocks)}


def _joined(paragraphs: Sequence[Paragraph]) -> str:
    text, last = "", None
    for kind, own in (paragraph for paragraph in paragraphs if paragraph.text):
        is_line = kind in _EXTERNALS or re.fullmatch(rf".{{,{WIDTH + 5}}}", own)
        text += "" if not text else "\n" if is_line and kind == last else "\n\n"
        text, last = text + own, kind if is_line else None
    return f"{text}\n"
