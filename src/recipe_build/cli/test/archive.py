"""`recipe test --archive`: the same command, on tests that were built elsewhere."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence

from recipe_build.archives import index
from recipe_build.archives.arrival import manifest_in
from recipe_build.archives.unpacking import unpack
from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import locked
from recipe_build.cli.test.selecting import not_ruled_out
from recipe_build.cli.test.suite import NameTest, Suite, refuse_project_flags
from recipe_build.run.executing.folders import remove
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test


class ArchiveSuite(Suite):
    """It builds nothing, and writes only in its own folder."""

    def __init__(self, options: argparse.Namespace) -> None:
        refuse_project_flags(options, "--archive", but="-B")
        self._options = options
        self._file: str = options.archive
        if not os.path.isfile(self._file):
            raise RecipeError(f"--archive: there is no file {self._file}")
        folder = os.path.realpath(options.build_dir or f"{os.path.basename(self._file)}.d")
        self._arguments = ["--archive", self._file]
        self._arguments += ["-B", options.build_dir] if options.build_dir else []
        self.private_dir = f"{folder}/{layout.PRIVATE}/archive"
        self._unpacked = f"{folder}/unpacked"
        others = os.path.exists(folder) and set(os.listdir(folder)) - {layout.PRIVATE}
        if others and not os.path.isdir(self.private_dir):
            message = f"{shown_path(folder)} holds other files, so the archive can't go there"
            raise RecipeError(message, help="name another folder with -B")
        os.makedirs(self.private_dir, exist_ok=True)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """It is unpacked again if the archive is another. The history is kept."""
        with locked(f"{self.private_dir}/unpack.lock"):
            with open(self._file, "rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            digest.update(os.fsencode(self._unpacked))  # Scripts in it name the folder.
            mark = f"{self._unpacked}/.{digest.hexdigest()}"
            if not os.path.exists(mark):
                with locked(f"{self.private_dir}/use.lock"):
                    self._unpack(mark)
            yield

    def _unpack(self, mark: str) -> None:
        remove(self._unpacked)
        try:
            unpack(self._file, self._unpacked)
        except BaseException:
            remove(self._unpacked)
            raise
        open(mark, "x").close()

    def in_use(self) -> contextlib.AbstractContextManager[object]:
        return locked(f"{self.private_dir}/use.lock", shared=True)

    def manifest(self, wanted: NameTest | None = None) -> Manifest:
        whole = manifest_in(self._unpacked, os.environ)
        self.absent = not_ruled_out([t for t in whole.tests if t.whole_preset], self._options)
        return whole._replace(tests=[test for test in whole.tests if not test.whole_preset])

    def arguments_for(self, test: Test) -> Sequence[str]:
        """Its name alone would select it in every preset."""
        axes = test.axes if test.preset and not test.whole_preset else {}
        return [*self._arguments, *(f"--where={axis}={value}" for axis, value in axes.items())]

    def build(self, outputs: Sequence[str], jobs: int | None, to_stderr: bool) -> bool:
        return not self.unbuilt(outputs)

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        build_dir = f"{self._unpacked}/{index.BUILD}"
        return {each for each in outputs if not os.path.exists(os.path.join(build_dir, each))}
