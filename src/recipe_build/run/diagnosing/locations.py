"""Find the source file that a stack, an assertion or a sanitizer names."""

import os
import re
from collections.abc import Iterable, Iterator

from recipe_build.base.diagnostics import shown_path
from recipe_build.run.results import Location
from recipe_build.state.manifest import Manifest, Test


class Locator:
    def __init__(self, test: Test, manifest: Manifest) -> None:
        # A compiler is given paths from its build folder, which for a preset is not the run's.
        above_program = os.path.dirname(os.path.dirname(test.command[0])) if test.command else ""
        self._folders = [above_program, manifest.build_dir, manifest.source_dir]

    def first(self, sources: Iterable[str], message: str) -> list[Location]:
        """The first `path:line` whose file is here, if any is."""
        for source in sources:
            path, _, line = source.rpartition(":")
            if (file := self._file(path)) and line.isdecimal():
                return [Location(file, int(line), message)]
        return []

    def shown(self, source: str) -> str:
        """A `path:line` as it can be opened from here."""
        path, _, line = source.rpartition(":")
        file = self._file(path)
        return f"{shown_path(file)}:{line}" if file else source

    def _file(self, path: str) -> str | None:
        candidates = (os.path.abspath(os.path.join(folder, path)) for folder in self._folders)
        return next(filter(os.path.isfile, candidates), None)


def sources_in_message(message: str) -> Iterator[str]:
    """As GoogleTest, Catch2 and doctest write them."""
    return (found[1] for found in re.finditer(r"(?m)^(?:at )?(.+?:\d+):?$", message))


def sources_in_output(text: str) -> Iterator[str]:
    """Of a failed `assert`, or an error of gfortran's runtime."""
    for path, line in re.findall(r"(?m)^[^:\n]+: (.+?):(\d+): .*Assertion .* failed\.$", text):
        yield f"{path}:{line}"
    for line, path in re.findall(r"(?m)^At line (\d+) of file (.+?)(?: \(unit = .*)?$", text):
        yield f"{path}:{line}"
