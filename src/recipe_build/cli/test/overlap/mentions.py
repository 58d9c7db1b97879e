"""Tell a compiled test whose own code names another built file, which it may start or load."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from recipe_build.base.files import is_within
from recipe_build.state.manifest import Test

FILE_NAME = re.compile(r"[\w.+-]+")


class Mentions:
    def __init__(self, tests: Collection[Test], build_dir: str) -> None:
        self._build_dir = build_dir
        self._names = {os.path.basename(file) for test in tests for file in self._built(test)}
        self._names_in = functools.cache(self._read_names)

    def go_beyond(self, test: Test) -> bool:
        """Whether they name a file that isn't built for this test. Its own must be built."""
        own = self._built(test)
        mentioned = {name for file in own for name in self._names_in(file)}
        return not mentioned.issubset(map(os.path.basename, own))

    def _built(self, test: Test) -> list[str]:
        loaded = [file for file in test.inputs if is_within(file, self._build_dir)]
        return [*(os.path.join(self._build_dir, output) for output in test.builds), *loaded]

    def _read_names(self, path: str) -> set[str]:
        try:
            with open(path, "rb") as file:
                constants = ELFFile(file).get_section_by_name(".rodata")
                text = os.fsdecode(constants.data()) if constants else ""
        except (OSError, ELFError):  # It is no program or library.
            return set()
        return self._names.intersection(FILE_NAME.findall(text))
