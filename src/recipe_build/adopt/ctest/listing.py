"""Ask ctest for a suite's tests, without letting it write in the build folder."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import write_atomically

# ctest leaves out a command whose program isn't built, so each gets a program put before it.
_KEEP_COMMANDS = r"""
function(add_test)
  set(call "_add_test(\"\${ARGV0}\" /bin/sh")
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND call " \"\${ARGV${index}}\"")
  endforeach()
  cmake_language(EVAL CODE "${call})")
endfunction()
"""
# Older versions of ctest would run them even for a listing.
_NO_HOOKS = "unset(CTEST_CUSTOM_PRE_TEST)\nunset(CTEST_CUSTOM_POST_TEST)\n"
NOT_IN_THIS_CONFIGURATION = "NOT_AVAILABLE"
UNDISCOVERED = re.compile(r"(.+)_NOT_BUILT(-\w+)?")  # Stands for the cases of a test framework.


class ListedTest(NamedTuple):
    name: str
    command: Sequence[str]
    properties: Mapping[str, Any]

    @property
    def folder(self) -> str:
        return str(self.properties.get("WORKING_DIRECTORY", ""))

    def items(self, name: str) -> list[str]:
        return list(self.properties.get(name, ()))

    def with_properties(self, **changes: object) -> "ListedTest":
        return self._replace(properties={**self.properties, **changes})

    def without_chdir(self) -> "ListedTest":
        """With the folder of a `cmake -E chdir` as its own."""
        words = self.command
        if not words[4:] or [os.path.basename(words[0]), *words[1:3]] != ["cmake", "-E", "chdir"]:
            return self
        folder = os.path.normpath(os.path.join(self.folder, words[3]))
        return self._replace(command=words[4:]).with_properties(WORKING_DIRECTORY=folder)


def list_tests(folder: CMakeFolder) -> list[ListedTest]:
    """The tests, under distinct names, and with their commands even if they aren't built."""
    tests = _ask(folder, "")
    if not all(test.command for test in tests):
        written = _ask(folder, _KEEP_COMMANDS)
        tests = [
            test if test.command else _unbuilt(test, again.command[1:], folder)
            for test, again in zip(tests, written, strict=False)
        ]
    named: dict[str, ListedTest] = {}
    for test in tests:
        name, count = test.name, 1
        while name in named:  # Names need be distinct only within a folder.
            count += 1
            name = f"{test.name}#{count}"
        # A relative folder starts where ctest is run, and not where the test was declared.
        place = os.path.normpath(os.path.join(folder.path, test.folder))
        named[name] = test._replace(name=name).with_properties(WORKING_DIRECTORY=place)
    return list(named.values())


def located(program: str, folder: str) -> str:
    """The file that a test in `folder` starts; a bare name is sought there before the PATH."""
    beside = os.path.normpath(os.path.join(folder, program))
    if "/" in program or (os.path.isfile(beside) and os.access(beside, os.X_OK)):
        return beside
    return shutil.which(program) or beside


class Fixtures:
    """The enabled tests that set up, use and clean up each fixture."""

    def __init__(self, tests: Iterable[ListedTest]) -> None:
        self._tests: dict[tuple[str, str], list[str]] = {}
        for test in tests:
            for role in () if test.properties.get("DISABLED") else ("SETUP", "REQUIRED", "CLEANUP"):
                for fixture in test.items(f"FIXTURES_{role}"):
                    self._tests.setdefault((role, fixture), []).append(test.name)

    def setups(self, test: ListedTest) -> list[str]:
        return self._others(test, "REQUIRED", "SETUP")

    def cleanups(self, test: ListedTest) -> list[str]:
        return self._others(test, "REQUIRED", "CLEANUP")

    def predecessors(self, test: ListedTest) -> list[str]:
        """The tests that must end before it starts, whatever their results."""
        named = [name for name in test.items("DEPENDS") if name != test.name]
        users = self._others(test, "CLEANUP", "REQUIRED")
        return named + users + self._others(test, "CLEANUP", "SETUP")

    def _others(self, test: ListedTest, own_role: str, their_role: str) -> list[str]:
        fixtures = () if test.properties.get("DISABLED") else test.items(f"FIXTURES_{own_role}")
        names = (name for each in fixtures for name in self._tests.get((their_role, each), ()))
        return [name for name in names if name != test.name]


def _unbuilt(test: ListedTest, command: Sequence[str], folder: CMakeFolder) -> ListedTest:
    """ctest also seeks an absolute path below the test's folder, so `${UNSET}/program` works."""
    program = "".join(command[:1])
    below = os.path.normpath(os.path.join(folder.path, test.folder) + program)
    if os.path.isabs(program) and os.path.isdir(os.path.dirname(below)):
        command = [below, *command[1:]]
    return test._replace(command=command)


def _ask(folder: CMakeFolder, preamble: str) -> list[ListedTest]:
    tests = f"{preamble}subdirs({_quoted(folder.path)})\n"
    custom = f"include({_quoted(f'{folder.path}/CTestCustom.cmake')} OPTIONAL)\n{_NO_HOOKS}"
    with tempfile.TemporaryDirectory(prefix="recipe-") as scratch:
        write_atomically(f"{scratch}/CTestTestfile.cmake", os.fsencode(tests))
        write_atomically(f"{scratch}/CTestCustom.cmake", os.fsencode(custom))
        config = ["-C", folder.config] if folder.config else []
        output = folder.run("ctest", ["--show-only=json-v1", *config], scratch)
    try:
        # Scripts that discover tests may print before the document.
        document, _ = json.JSONDecoder().raw_decode(output, output.find("\n{\n") + 1)
        return [
            ListedTest(
                test["name"],
                test.get("command", ()),
                {each["name"]: each["value"] for each in test.get("properties", ())},
            )
            for test in document["tests"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise RecipeError(
            f"cannot read ctest's list of the tests in {shown_path(folder.path)}: {error}",
            help="it takes CMake 3.18 or later",
        ) from None


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"'
