"""How a look-up reads the machine: each read is recorded, and each result is cached."""

import copy
import os
import pickle
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from recipe_build.base import release
from recipe_build.base.files import write_atomically
from recipe_build.base.inputs import Inputs, Record, first_change, stamp
from recipe_build.base.programs import Completed, run_program
from recipe_build.model.toolsets import Toolset

T = TypeVar("T")
_FORMAT = (5, release.VERSION, stamp(release.PACKAGE_FILE))


class Machine:
    """This machine as one configuration sees it, through its variables and its working folder."""

    def __init__(self, inputs: Inputs, cache_folder: str | None, working_folder: str) -> None:
        self.inputs = inputs
        self.cache_folder = cache_folder  # With None, nothing is kept.
        self.working_folder = working_folder
        self.toolset = Toolset()  # Set before the first look-up.
        self._stored: dict[Hashable, tuple[Record, Any]] = self._load()
        self._checked: dict[Hashable, tuple[Record, Any]] = {}
        self._interrupted = threading.Event()

    def cached(self, key: Hashable, look_up: Callable[[], T]) -> T:
        """The result of `look_up`, which is redone when anything that it read has changed.

        Look-ups may nest. Keys and results must be picklable.
        """
        key = (self.toolset, key)
        entry = self._checked.get(key)
        if entry is None:
            entry = self._stored.get(key)
            if entry is None or first_change(entry[0], self.inputs.environment):
                entry = self._recording(look_up)
            entry = self._checked.setdefault(key, entry)  # Another thread may have been first.
        self.inputs.merge(entry[0])
        result: T = entry[1]
        return result

    def prepare(self, look_ups: Iterable[Callable[["Machine"], object]]) -> None:
        """Make these side by side. Their reads and errors count only when they are made again."""
        with ThreadPoolExecutor() as threads:
            try:
                wait([threads.submit(each, self._with_own_inputs()) for each in look_ups])
            except KeyboardInterrupt:
                self._interrupted.set()
                raise

    def _with_own_inputs(self) -> "Machine":
        """It shares the results."""
        other = copy.copy(self)
        other.inputs = Inputs(self.inputs.environment)
        return other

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

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.working_folder, path))

    def path_list(self, name: str) -> list[str]:
        """The folders in a variable such as `PATH`."""
        return [self.absolute(p) for p in (self.getenv(name) or "").split(os.pathsep) if p]

    def which(self, name: str, folders: Iterable[str] | None = None) -> str | None:
        """The absolute path of a program, in `folders` or else on the PATH."""
        if os.sep in name:
            candidates = [self.absolute(name)]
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
        env = {**self.inputs.environment, "LC_ALL": "C", **(env or {})}
        cwd = cwd or self.working_folder
        return run_program(
            command, stdin=stdin, env=env, cwd=cwd, timeout=timeout, interrupted=self._interrupted
        )

    def save(self) -> None:
        folder = self.cache_folder
        if folder and any(self._stored.get(k) is not v for k, v in self._checked.items()):
            self._stored |= self._checked
            write_atomically(f"{folder}/lookups", pickle.dumps(((_FORMAT, folder), self._stored)))

    def _load(self) -> dict[Hashable, tuple[Record, Any]]:
        if self.cache_folder is None:
            return {}
        try:
            with open(f"{self.cache_folder}/lookups", "rb") as file:
                written_by, entries = pickle.load(file)
        except Exception:  # Unpickling a damaged file can raise anything.
            return {}
        return entries if written_by == (_FORMAT, self.cache_folder) else {}
