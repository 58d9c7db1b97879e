"""Run CMake on a package, unless it has run already with the same settings and files."""

import contextlib
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from recipe_build.base.diagnostics import Note, RecipeError, shown_path
from recipe_build.base.files import is_within, write_atomically, write_if_changed
from recipe_build.base.inputs import NoStamp, stamp
from recipe_build.base.variables import ALL_FLAGS, LINKER_FLAGS
from recipe_build.dependencies.cmake.ninja_reads import declared_reads
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.packages.cmake.probe import API, replies
from recipe_build.state import layout, reads
from recipe_build.state.contents import Examiner
from recipe_build.state.location import is_marked
from recipe_build.state.ninja_runner import Ninja

_VERSION = 1
_HOOKS = Path(__file__).with_name("hooks.cmake")
_VARIABLES = ("CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "PKG_CONFIG_PATH", LINKER_FLAGS)
_SECONDS = 3600
_EDITED_MEANWHILE = "edited"  # In place of a digest.


class Record(NamedTuple):
    """Of the last run."""

    version: int = _VERSION
    toolchain: str = ""  # With another, nothing in the folder is of use.
    settings: str = ""  # Empty if it failed.
    files: Mapping[str, str] = {}  # A digest of each that it read.
    asked: Sequence[str] = ()  # The packages that it sought.
    exported: Sequence[str] = ()  # The components, where only its exports tell them.


class CMakeFolder:
    def __init__(self, request: BuildRequest, cmake: str, fingerprints: Sequence[str]) -> None:
        self._request, self._cmake = request, cmake
        self._machine = request.lookups.machine
        self._private = f"{request.build_dir}/{layout.PRIVATE}"
        self._path = f"{request.build_dir}/{layout.CMAKE_RECORD}"
        places = [request.source_dir, request.build_dir, request.ninja, cmake]
        toolchain = _digest(repr([places, fingerprints]).encode(errors="replace"))
        self.record = Record()
        with contextlib.suppress(OSError, ValueError, TypeError):
            self.record = Record(**json.loads(Path(self._path).read_bytes()))
        if (self.record.version, self.record.toolchain) != (_VERSION, toolchain):
            request.start_afresh()
            self.save(Record(toolchain=toolchain))

    def save(self, record: Record) -> None:
        self.record = record
        write_if_changed(self._path, json.dumps(record._asdict()))

    def answer(self, name: str) -> list[str]:
        """A list that the hooks wrote."""
        path = Path(self._private, "answers", name)
        text = os.fsdecode(path.read_bytes()) if path.exists() else ""
        return [item for item in text.replace("\n", ";").split(";") if item]

    def configure(
        self, entries: Mapping[str, str], shared: Mapping[str, str]
    ) -> RecipeError | None:
        """`shared` has a config file for each name. Gives CMake's failure, if it fails."""
        request, inputs = self._request, self._machine.inputs
        variables = list(map(inputs.getenv, _VARIABLES))
        given = repr([entries, shared, variables, _HOOKS.read_bytes(), stamp(self._cmake)])
        files = {path: self._content(path) for path in self.record.files}
        if self.record.settings != self._settings(given) or files != self.record.files or not files:
            self.save(self.record._replace(settings=""))
            os.utime(self._path)
            started = os.stat(self._path).st_ctime_ns
            failure = self._run(entries, shared)
            self.save(self.record._replace(asked=sorted(set(self.answer("asked")))))
            if failure:
                return failure
            ninja_file = f"{request.build_dir}/{layout.NINJA_FILE}"
            changed_at = Examiner(request.build_dir).changed_at
            ninja = Ninja(request.ninja, request.build_dir, inputs.environment)
            reads.save(request.build_dir, declared_reads(ninja))
            files = {
                path: _EDITED_MEANWHILE if changed_at(path) > started else self._content(path)
                for path in self._files_read()
            }
            files[ninja_file] = self._content(ninja_file)
            self.save(self.record._replace(settings=self._settings(given), files=files))
        return None

    def watch(self) -> None:
        """Once it is configured for good. Its record shows a later run that failed halfway."""
        inputs = self._machine.inputs
        for path in [*self.record.files, *self._listings(), self._path]:
            inputs.watch(path)
        for path, digest in self.record.files.items():
            if digest == _EDITED_MEANWHILE:
                inputs.stamps[path] = NoStamp.UNSETTLED

    def _settings(self, given: str) -> str:
        """With the names of its source files, since it may choose among them with a pattern."""
        return _digest(repr([given, self._listings()]).encode(errors="replace"))

    def _listings(self) -> dict[str, list[str]]:
        listings = {}
        for folder, folders, files in os.walk(self._request.source_dir):
            folders[:] = sorted(f for f in folders if _counts(f) and not is_marked(f"{folder}/{f}"))
            listings[folder] = [*folders, *sorted(filter(_counts, files))]
        return listings

    def _content(self, path: str) -> str:
        try:
            return _digest(Path(path).read_bytes())
        except OSError:
            return ""

    def _files_read(self) -> Iterator[str]:
        request = self._request
        for file in replies(request.build_dir, "cmakeFiles-v1-*")[0]["inputs"]:
            path = os.path.join(request.source_dir, file["path"])
            is_cmakes = file.get("isCMake") or file.get("isGenerated")
            if not is_cmakes and not is_within(path, request.build_dir):
                yield path

    def _run(self, entries: Mapping[str, str], shared: Mapping[str, str]) -> RecipeError | None:
        request, build_dir = self._request, self._request.build_dir
        print(f"configuring {request.spec} with CMake", file=sys.stderr, flush=True)
        # An old cache would keep the defaults that an edit has changed. Objects stay.
        Path(build_dir, "CMakeCache.txt").unlink(missing_ok=True)
        for folder in (f"{self._private}/answers", f"{self._private}/shared", f"{build_dir}/{API}"):
            shutil.rmtree(folder, ignore_errors=True)
        for query in ("codemodel-v2", "cmakeFiles-v1"):
            write_atomically(f"{build_dir}/{API}/query/{query}", "")
        for name, text in shared.items():
            write_atomically(f"{self._private}/shared/{name}.cmake", text)
        own = {
            "RECIPE_FOLDER": self._private,
            "CMAKE_PROJECT_TOP_LEVEL_INCLUDES": str(_HOOKS),
            "CMAKE_MAKE_PROGRAM": request.ninja,
            "CMAKE_SUPPRESS_REGENERATION": "ON",  # The outer project's generation sees to that.
        }
        command = [self._cmake, "-S", request.source_dir, "-B", build_dir, "-GNinja"]
        command += [*(f"-D{k}={v}" for k, v in {**entries, **own}.items())]
        unset = dict.fromkeys(ALL_FLAGS - {LINKER_FLAGS}, "")  # The entries have these.
        environment = unset | {"CLICOLOR_FORCE": "0"}
        done = self._machine.run(command, env=environment, cwd=build_dir, timeout=_SECONDS)
        write_atomically(log := f"{build_dir}/configure.log", done.stdout + done.stderr)
        if done.ok and os.path.exists(f"{self._private}/answers/version"):
            return None
        said = "\n".join(
            done.stderr[max(0, done.stderr.find("CMake Error")) :].strip().splitlines()[:30]
        )
        return RecipeError(
            f"CMake could not configure `{request.spec}`",
            request.spec.origin.span,
            notes=[Note(said or "it takes CMake 3.24 or later")],
            help=f"its whole output is in {shown_path(log)}",
        )


def _counts(name: str) -> bool:
    """Not what editors and version control keep beside the sources."""
    return not name.startswith((".", "#")) and not name.endswith("~") and name != "__pycache__"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
