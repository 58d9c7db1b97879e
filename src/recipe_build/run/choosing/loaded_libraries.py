"""The shared libraries that programs load, as `ldd` lists them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
from collections.abc import Collection, Sequence
from typing import NamedTuple

from recipe_build.base import files, inputs
from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.choosing.contents import Contents, digest_of

VERSION = 1
_BATCH = 200
_LIBRARY = re.compile(r"\t(?:.*? => )?(.*/.*) \(0x[0-9a-f]+\)")
_MISSING = re.compile(r"\t(.*) => not found|.*: version `(.*)' not found .*")


class Loaded(NamedTuple):
    found: list[str]
    missing: list[str]  # Names of libraries, and of versions of their symbols.


class LoadedLibraries:
    """A program's list is kept until it, one of its libraries or the search path changes."""

    def __init__(self, folder: str, contents: Contents) -> None:
        self._path = os.path.join(folder, "loaded-libraries.json")
        self._contents = contents
        self._known: dict[str, tuple[str, Sequence[str]]] = {}
        with (
            contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError),
            open(self._path, "rb") as file,
        ):
            if (document := json.load(file))["version"] == VERSION:
                entries = document["programs"].items()
                self._known = {key: (check, [*map(str, paths)]) for key, (check, paths) in entries}

    def digests(self, programs: Collection[str], search_path: str) -> dict[str, str]:
        """For each program, a digest of its libraries under this `LD_LIBRARY_PATH`."""
        folders = [inputs.stamp(folder) for folder in search_path.split(":")]

        def content(libraries: Sequence[str]) -> str:
            return digest_of([*map(self._contents.file, libraries)])

        def check(program: str, libraries: Sequence[str]) -> str:
            return digest_of([self._contents.file(program), folders, content(libraries)])

        keys = {program: f"{search_path}:{program}" for program in programs}
        stale = [
            program
            for program, key in keys.items()
            if key not in self._known or self._known[key][0] != check(program, self._known[key][1])
        ]
        for program, loaded in ask_loader(stale, search_path).items():
            self._known[keys[program]] = (check(program, loaded.found), loaded.found)
        if stale:
            with contextlib.suppress(RecipeError):  # It only saves time.
                document = {"version": VERSION, "programs": self._known}
                files.write_atomically(self._path, json.dumps(document))
        return {program: content(self._known[key][1]) for program, key in keys.items()}


def ask_loader(programs: Sequence[str], search_path: str) -> dict[str, Loaded]:
    batches = (programs[start : start + _BATCH] for start in range(0, len(programs), _BATCH))
    return {name: each for batch in batches for name, each in _ask(batch, search_path).items()}


def _ask(programs: Sequence[str], search_path: str) -> dict[str, Loaded]:
    found = {program: Loaded([], []) for program in programs}
    try:
        done = subprocess.run(
            ["ldd", *programs],
            env=os.environ | {"LD_LIBRARY_PATH": search_path, "LD_PRELOAD": "", "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except (OSError, ValueError):
        return found
    libraries = found[programs[0]]  # A single program gets no heading.
    for line in os.fsdecode(done.stdout).splitlines():
        if library := _LIBRARY.fullmatch(line):
            libraries.found.append(library[1])
        elif gap := _MISSING.fullmatch(line):
            libraries.missing.append(gap[1] or gap[2])
        elif line.removesuffix(":") in found:
            libraries = found[line.removesuffix(":")]
    return found
