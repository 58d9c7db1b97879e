"""The commands that CTestCustom.cmake has ctest run before and after the tests."""

import contextlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import text_or_empty, write_atomically

_BEFORE, _AFTER = "CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"
_SCRIPT = f"""
include("${{CUSTOM}}")
file(WRITE {_BEFORE} "${{{_BEFORE}}}")
file(WRITE {_AFTER} "${{{_AFTER}}}")
"""


@contextlib.contextmanager
def hooks_run(folder: CMakeFolder) -> Iterator[None]:
    commands = _commands(folder)
    _run(_BEFORE, commands.get(_BEFORE, ""), folder.path)
    yield
    _run(_AFTER, commands.get(_AFTER, ""), folder.path)


def _commands(folder: CMakeFolder) -> dict[str, str]:
    custom = f"{folder.path}/CTestCustom.cmake"
    if not text_or_empty(custom):
        return {}
    with tempfile.TemporaryDirectory(prefix="recipe-") as scratch:
        write_atomically(f"{scratch}/ask.cmake", _SCRIPT)
        folder.run("cmake", [f"-DCUSTOM={custom}", "-P", "ask.cmake"], scratch)
        return {name: text_or_empty(f"{scratch}/{name}") for name in (_BEFORE, _AFTER)}


def _run(name: str, commands: str, cwd: str) -> None:
    for command in filter(str.strip, commands.split(";")):
        try:
            words = shlex.split(command)
            subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise RecipeError(f"{name} in CTestCustom.cmake failed: {error}") from None
