"""The shared libraries that programs load, as their loader lists them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Collection, Sequence
from typing import NamedTuple

from recipe_build.base import files, inputs
from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.choosing.contents import Contents, digest_of
from recipe_build.state.manifest import SHARED_LIBRARY

VERSION = 1
_GLIBC_LOADER = re.compile(rb"(?s)\x7fELF.*?(/[ -~]*/ld(?:-linux[^/\0]*|64)\.so\.\d+)\0")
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
        for program in stale:
            loaded = ask_loader(program, search_path)
            valid_while = "" if loaded.missing else check(program, loaded.found)
            self._known[keys[program]] = (valid_while, loaded.found)
        if stale:
            with contextlib.suppress(RecipeError):  # It only saves time.
                document = {"version": VERSION, "programs": self._known}
                files.write_atomically(self._path, json.dumps(document))
        return {program: content(self._known[key][1]) for program, key in keys.items()}


def ask_loader(program: str, search_path: str) -> Loaded:
    """As `ldd` does, which is a script and takes four times as long. The program is not run."""
    loaded = Loaded([], [])
    names_loader = sys.executable if SHARED_LIBRARY.search(program) else program
    with contextlib.suppress(OSError, ValueError), open(names_loader, "rb") as file:
        if loader := _GLIBC_LOADER.match(file.read(4096)):
            done = subprocess.run(
                [loader[1], os.path.realpath(program) if os.path.islink(program) else program],
                env={"LD_TRACE_LOADED_OBJECTS": "1", "LD_LIBRARY_PATH": search_path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            for line in os.fsdecode(done.stdout).splitlines():
                if library := _LIBRARY.fullmatch(line):
                    loaded.found.append(library[1])
                elif gap := _MISSING.fullmatch(line):
                    loaded.missing.append(gap[1] or gap[2])
    return loaded
