"""What earlier runs found: each test's time, its last status, and what it last passed with."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from recipe_build.base import files
from recipe_build.run.choosing.partners import needs_no_device
from recipe_build.run.choosing.selection import Shard
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test

VERSION = 1
_UNFINISHED = ("failed", "timeout", "not_run")
_BAD_FILE = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)


class Record(NamedTuple):
    status: str
    seconds: float | None = None
    passed_with: str | None = None  # The fingerprint of its inputs.


class _Stored(NamedTuple):
    records: dict[str, Record]
    digests: dict[str, tuple[str, str]]  # Of files: each one's stamp, and its digest.
    shards: dict[str, Shard]  # Where each test failed, if that was in a shard.


class History:
    """A missing or damaged file is an empty history."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._path = os.path.join(folder, "test-history.json")
        self.records, self.digests, self.shards = self._read()

    def seconds(self) -> dict[str, float]:
        return {name: r.seconds for name, r in self.records.items() if r.seconds is not None}

    def failed(self, name: str) -> bool:
        """Whether the test failed, or was left unrun, the last time that it was selected."""
        return name in self.records and self.records[name].status in _UNFINISHED

    def failures(self) -> set[str]:
        """The tests that failed the last time that they ran."""
        ran = {name: record for name, record in self.records.items() if record.seconds is not None}
        return {name for name, r in ran.items() if r.status in _UNFINISHED and not r.passed_with}

    def missed(self, test: Test) -> bool:
        """Whether it was left unrun because its whole preset failed to generate."""
        return test.by_default and test.preset is not None and self.failed(test.preset)

    def status(self, test: Test) -> str | None:
        return self.records[test.name].status if test.name in self.records else None

    def should_pass(self, test: Test) -> bool:
        """By how it ended last time, or else by whether it can run on any machine."""
        status = self.status(test)
        return needs_no_device(test) if status is None else status in ("passed", "flaky")

    def passed_with(self, name: str) -> str | None:
        return self.records[name].passed_with if name in self.records else None

    def save(
        self,
        results: Iterable[Result],
        fingerprints: Mapping[str, str],
        names: Collection[str],
        shard: Shard | None = None,
        partial: Collection[str] = (),
    ) -> None:
        """Merge a run into the file, which others may have changed. Keep only tests in `names`.

        The tests in `partial` may have run only some of their cases, so only their failures count.
        """
        worst: dict[str, Result] = {}
        for result in results:
            earlier = worst.get(result.test.name)
            if earlier is None or not earlier.failed:
                worst[result.test.name] = result
        with files.locked(self._path + ".lock"):
            records, digests, shards = self._read()
            for name, result in worst.items():
                if name in partial and result.status in ("passed", "flaky", "skipped"):
                    records[name] = self.records.get(name, Record(result.status))
                    ran_in = self.shards.get(name)
                else:
                    records[name] = _updated(records.get(name), result, fingerprints.get(name))
                    ran_in = shard or shards.get(name)
                if ran_in and records[name].status in _UNFINISHED:
                    shards[name] = ran_in
                else:
                    shards.pop(name, None)
            document = {
                "version": VERSION,
                "tests": {name: record for name, record in records.items() if name in names},
                "files": digests | self.digests,
                "shards": {name: each for name, each in shards.items() if name in names},
            }
            files.write_atomically(self._path, json.dumps(document, separators=(",", ":")))

    def _read(self) -> _Stored:
        with contextlib.suppress(*_BAD_FILE), open(self._path, "rb") as file:
            document = json.load(file)
            if document["version"] == VERSION:
                records = {
                    name: Record(status, None if seconds is None else float(seconds), passed_with)
                    for name, (status, seconds, passed_with) in document["tests"].items()
                }
                digests = {p: (stamp, digest) for p, (stamp, digest) in document["files"].items()}
                shards = {name: Shard(*each) for name, each in document.get("shards", {}).items()}
                return _Stored(records, digests, shards)
        return _Stored({}, {}, {})


def _updated(old: Record | None, result: Result, fingerprint: str | None) -> Record:
    old = old or Record(result.status)
    if not result.has_run:
        return old._replace(status=result.status)
    seconds = round(result.seconds, 3)
    if result.failed:  # A test that stopped early says little about how long it takes.
        return Record(result.status, max(seconds, old.seconds or 0))
    return Record(result.status, seconds, fingerprint)
