"""How a look-up reads the machine: each read is recorded, and each result is cached."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import recipe_build
from recipe_build.base.files import write_atomically
from recipe_build.base.inputs import Inputs, Record, first_change, stamp

T = TypeVar("T")
_FORMAT = (1, recipe_build.__version__, stamp(recipe_build.__file__))


class Completed(NamedTuple):
    """A finished program. One that couldn't start, or ran out of time, says so in `stderr`."""

    status: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.status == 0


class Context:
    def __init__(self, inputs: Inputs, folder: str | None) -> None:
        """`folder` keeps the cache, and files that look-ups make; with None, nothing is kept."""
        self.inputs = inputs
        self.folder = folder
        self._stored: dict[Hashable, tuple[Record, Any]] = self._load()
        self._checked: dict[Hashable, tuple[Record, Any]] = {}

    def cached(self, key: Hashable, look_up: Callable[[], T]) -> T:
        """The result of `look_up`, which is redone when anything that it read has changed.

        Look-ups may nest. Keys and results must be picklable.
        """
        entry = self._checked.get(key)
        if entry is None:
            entry = self._stored.get(key)
            if entry is None or first_change(entry[0], self.inputs.environment):
                entry = self._recording(look_up)
            self._checked[key] = entry
        self.inputs.merge(entry[0])
        result: T = entry[1]
        return result

    def _recording(self, look_up: Callable[[], T]) -> tuple[Record, T]:
        outer, self.inputs = self.inputs, Inputs(self.inputs.environment)
        try:
            result = look_up()
            return self.inputs.record(), result
        finally:
            self.inputs = outer

    def getenv(self, name: str) -> str | None:
        """A variable's value. An empty one counts as unset."""
        return self.inputs.getenv(name) or None

    def path_list(self, name: str) -> list[str]:
        """The folders in a variable such as `PATH`."""
        return [os.path.abspath(p) for p in (self.getenv(name) or "").split(os.pathsep) if p]

    def which(self, name: str, folders: Iterable[str] | None = None) -> str | None:
        """The absolute path of a program, in `folders` or else on the PATH."""
        if os.sep in name:
            candidates = [os.path.abspath(name)]
        else:
            folders = self.path_list("PATH") if folders is None else folders
            candidates = [os.path.join(folder, name) for folder in folders]
        for path in candidates:
            if self.inputs.kind(path) == "program":
                self.inputs.watch(path)
                return path
        return None

    def run(
        self,
        command: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        timeout: float = 120,
    ) -> Completed:
        """Run a program in the C locale, with `env` added to the environment."""
        import signal
        import subprocess

        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env={**self.inputs.environment, "LC_ALL": "C", **(env or {})},
                encoding="utf-8",
                errors="surrogateescape",
                start_new_session=True,  # So that a timeout also ends the compiler's children.
            )
        except OSError as error:
            return Completed(127, "", f"cannot run {command[0]}: {error.strerror}")
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            except BaseException as error:
                os.killpg(process.pid, signal.SIGKILL)
                if isinstance(error, subprocess.TimeoutExpired):
                    return Completed(124, "", f"no answer within {timeout:g} s")
                raise
        return Completed(process.returncode, stdout, stderr)

    def save(self) -> None:
        if self.folder and any(self._stored.get(k) is not v for k, v in self._checked.items()):
            self._stored |= self._checked
            kept = ((_FORMAT, self.folder), self._stored)  # Results may name files in the folder.
            write_atomically(f"{self.folder}/lookups", pickle.dumps(kept))

    def _load(self) -> dict[Hashable, tuple[Record, Any]]:
        if self.folder is None:
            return {}
        try:
            with open(f"{self.folder}/lookups", "rb") as file:
                written_by, entries = pickle.load(file)
        except Exception:  # Unpickling a damaged file can raise anything.
            return {}
        return entries if written_by == (_FORMAT, self.folder) else {}
