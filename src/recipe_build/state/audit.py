"""Distrust each output that was made from anything but what is on the disk now."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.base.files import is_within
from recipe_build.base.inputs import NoStamp, Stamp, settled_stamp, stamp
from recipe_build.state import layout, ledger, ninja_logs, reads
from recipe_build.state.contents import Examiner
from recipe_build.state.ledger import ABSENT, Content, Ledger
from recipe_build.state.ninja_logs import Run
from recipe_build.state.searches import Candidates, HeaderSearch, library_places

_RECORDS = (layout.NINJA_LOG, layout.READS)


class _Command(NamedTuple):
    """One that has succeeded, and what it read."""

    output: str
    run: Run
    files: set[str]
    headers: set[str]  # Those of the files that it had to search for.
    include_folders: Sequence[str]


class _Change(NamedTuple):
    """A file whose stamp is not the ledger's."""

    before: Content | None  # None if the ledger doesn't have it.
    now: Content
    date: int


def audit(build_dir: str, started: int | None) -> dict[str, str]:
    """Write the ledger again. Returns each output that is now distrusted, with its cause."""
    return _Audit(build_dir, ledger.load(build_dir), started).conclude()


def _is_generated(path: str) -> bool:
    return path.startswith(f"{layout.GENERATED}/")


def _is_tracked(path: str) -> bool:
    """What compilers and recipe itself write in the build folder has dates that Ninja can trust."""
    return path.startswith(("/", "../")) or path == ".." or _is_generated(path)


class _Audit:
    """One comparison of the ledger with the disk."""

    def __init__(self, build_dir: str, old: Ledger, started: int | None) -> None:
        self._build_dir, self._old, self._started = build_dir, old, started
        self._examiner = Examiner(build_dir)
        self._stamps: dict[str, Stamp] = {}
        self._contents: dict[str, Content] = {}
        self._changes: dict[str, _Change] = {}
        self._libraries = functools.cache(self._library_closure)

    def conclude(self) -> dict[str, str]:
        runs = ninja_logs.last_runs(self._build_dir)
        commands = list(self._commands(runs))
        self._examine(set(filter(_is_generated, runs)).union(*(each.files for each in commands)))
        folders, namesakes = self._search(commands).survey(self._build_dir)
        self._examine(filter(_is_tracked, namesakes))
        self._note_lost_files()

        found = dict(self._spoiled(commands)) | dict(self._edited_outputs(runs))
        ninja_logs.distrust(self._build_dir, found)  # First, so that a crash here forgets nothing.
        causes = {o: path for o, path in self._old.causes.items() if o in runs} | found
        causes = {o: path for o, path in causes.items() if o in found or runs[o].is_distrusted}
        trusted = {o: run for o, run in runs.items() if o not in found and not run.is_distrusted}
        records = {name: stamp(f"{self._build_dir}/{name}") for name in _RECORDS}
        stamps = folders | self._stamps | records
        ledger.save(self._build_dir, Ledger(stamps, self._contents, trusted, causes))
        return found

    def _commands(self, runs: Mapping[str, Run]) -> Iterator[_Command]:
        discovered = ninja_logs.discovered_inputs(self._build_dir)
        named: set[str] = set().union(*discovered.values())
        tracked = {p for p in named if _is_tracked(p) and not is_within(p, self._build_dir)}
        for rule in reads.load(self._build_dir):
            for output in rule.inputs.keys() & runs.keys():
                inputs = rule.inputs[output]
                headers = tracked.intersection(discovered.get(output, ())).difference(inputs[:1])
                libraries = self._libraries(tuple(rule.libraries), tuple(rule.library_folders))
                files = headers.union(filter(_is_tracked, inputs), libraries)
                yield _Command(output, runs[output], files, headers, rule.include_folders)

    def _library_closure(self, names: Iterable[str], folders: Sequence[str]) -> set[str]:
        """Each place of these libraries, and of those that they stand for."""
        places: set[str] = set()
        new = library_places(names, folders)
        while new:
            self._examine(new)
            places |= new
            mentioned = (
                library_places(self._contents[path].mentions, [os.path.dirname(path), *folders])
                for path in new
            )
            new = set().union(*mentioned) - places
        return places

    def _examine(self, paths: Iterable[str]) -> None:
        for path in set(paths) - self._stamps.keys():
            now = self._stamps[path] = settled_stamp(self._at(path))
            content = before = self._old.contents.get(path)
            if content is None or now is NoStamp.UNSETTLED or now != self._old.stamps.get(path):
                content = self._examiner.content(path)
                self._changes[path] = _Change(before, content, self._examiner.changed_at(path))
            self._contents[path] = content

    def _note_lost_files(self) -> None:
        """No depfile names a header that was only asked about."""
        for path in self._old.contents.keys() - self._contents.keys():
            if not os.path.exists(self._at(path)):
                self._changes[path] = _Change(self._old.contents[path], ABSENT, 0)

    def _search(self, commands: Sequence[_Command]) -> HeaderSearch:
        """All that these commands sought, and where."""
        compiles = [each for each in commands if each.include_folders]
        files = set().union(*(each.files for each in compiles))
        folders = set(map(os.path.dirname, files)).union(*(e.include_folders for e in compiles))
        probed = (self._contents[path].mentions for path in files)
        headers = set().union(*(each.headers for each in compiles), *probed)
        return HeaderSearch(set(filter(_is_tracked, folders)), headers)

    def _spoiled(self, commands: Sequence[_Command]) -> Iterator[tuple[str, str]]:
        """Each output that its command might now make differently, with a file that is why."""
        moved = Candidates(  # Files that came, went or lead elsewhere.
            path
            for path, (before, now, _) in self._changes.items()
            if not now.stands_as(before or ABSENT)
        )
        for command in commands:
            if not command.run.is_distrusted and (cause := self._cause(command, moved)):
                yield command.output, cause

    def _cause(self, command: _Command, moved: Candidates) -> str | None:
        suspects = self._changes.keys() & command.files
        if moved.by_name and command.include_folders:
            suspects.update(moved.found_by(self._search([command])))
        return min((path for path in suspects if self._has_missed(command, path)), default=None)

    def _has_missed(self, command: _Command, path: str) -> bool:
        """Whether a command ran without seeing a changed file as it is now."""
        before, now, date = self._changes[path]
        differs = not now.equals(before or ABSENT)
        if self._old.runs.get(command.output) == command.run:
            return differs
        # It ran since the ledger was written, so only dates can tell what it saw.
        if before and differs and date < self._old.date:
            return True  # The date is not that of the change, as when a folder is renamed.
        if self._started is None or _is_generated(path):
            return date > command.run.date
        return date >= self._started

    def _edited_outputs(self, runs: Mapping[str, Run]) -> Iterator[tuple[str, str]]:
        """Generated files that something other than their command has written."""
        for path, (before, now, _) in self._changes.items():
            is_kept = path in runs and self._old.runs.get(path) == runs[path]
            if is_kept and before and not before.equals(now) and not os.path.isdir(self._at(path)):
                yield path, path

    def _at(self, path: str) -> str:
        return os.path.join(self._build_dir, path)
