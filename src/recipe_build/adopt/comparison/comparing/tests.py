"""Compare the tests: what each runs, what it finds in its folder, and how it is judged."""

import os
import shlex
from collections.abc import Iterator, Sequence

from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.comparing.test_folders import TestFolders, locator, unshared
from recipe_build.adopt.comparison.comparing.test_rules import (
    codes_to_try,
    earlier_tests,
    rule_differences,
)
from recipe_build.adopt.comparison.comparing.test_wrappers import Wrapped, unwrapped_test
from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import real_file, real_folder
from recipe_build.adopt.ctest.command import Command, command_of
from recipe_build.adopt.ctest.listing import UNDISCOVERED, Fixtures, ListedTest
from recipe_build.adopt.ctest.wrappers import wrapped_job
from recipe_build.state.manifest import Test


def compare_tests(
    listed: Sequence[ListedTest],
    tests: Sequence[Test],
    files: Files,
    folders: TestFolders,
    differences: Differences,
) -> None:
    ours, listed = {test.name: test for test in tests}, [test.without_chdir() for test in listed]
    fixtures, earlier = Fixtures(listed), earlier_tests(tests)
    programs = {binary.name: own.name for binary, own in files.partners.items()}
    # A test with no arguments runs all the cases that CMake lists one by one.
    whole = {t.target: t for t in tests if len(t.command) == 1 and not t.disabled}
    covering = set()
    commands = {test.name: command_of(test, os.environ, unwrap=True) for test in listed}
    for test in listed:
        command, own = commands[test.name], ours.get(test.name)
        if own:
            wrapped = unwrapped_test(own, codes_to_try(test, own))
            found = [*rule_differences(test, wrapped, fixtures, earlier)]
            if not own.disabled:
                found += _run_differences(test, command, wrapped, files)
                found += folders.differences(test, command, wrapped)
        elif (owner := programs.get(_case_owner(test, command, files))) in whole:
            covering.add(whole[owner].name)
            found = []
        else:
            found = ["only CMake has it"]
        for what in found:
            differences.add("test", test.name, what)
    for name in ours:
        if name not in commands and name not in covering:
            differences.add("test", name, "only the recipe has it")
    for name in unshared(listed, fixtures, ours):
        what = "only with CMake does it share the folder of the tests before it"
        differences.add("test", name, what)


def _case_owner(test: ListedTest, command: Command, files: Files) -> str:
    """The target of which this test is a case, or stands for all cases."""
    if undiscovered := UNDISCOVERED.fullmatch(test.name):
        return undiscovered[1]
    arguments = command.words[1:]
    filters = ("--gtest_filter=", "--test-case=")
    if test.name in arguments or any(word.startswith(filters) for word in arguments):
        binary = files.theirs.binary_at.get(real_file(test.folder, command.words[0]))
        return binary.name if binary else ""
    return ""


def _run_differences(
    test: ListedTest, command: Command, wrapped: Wrapped, files: Files
) -> Iterator[str]:
    own, folder, locate = wrapped.test, real_folder("/", test.folder), locator(wrapped, files)
    job = None if own.launch else wrapped_job(test, command)

    def same(theirs: str, ours: str) -> bool:
        spellings = {theirs, job.with_plain_launcher(theirs)} if job else {theirs}
        return any(files.same_argument(each, ours, folder, locate) for each in sorted(spellings))

    words, own_words = list(command.words), list(own.command)
    ranks = command.ranks if command.launcher else None
    own_ranks = own.ranks if own.launch else None
    if own.programs and ":" in words:
        words, own_ranks = words[1:], None
        words = ["-n" if word == "-np" else word for word in words]
        own_words = [
            w for each in own.programs for w in (":", "-n", str(each["ranks"]), *each["command"])
        ]
        del own_words[0]
    if len(words) != len(own_words):
        yield contrast("the command", *(_shown(each, files) for each in (words, own_words)))
    else:
        for word, own_word in zip(words, own_words, strict=True):
            if not same(word, own_word):
                one, other = _shown([word], files), _shown([own_word], files)
                elsewhere = f"{one} doesn't lead to the same file in the recipe"
                yield elsewhere if one == other else f"CMake has {one}, and the recipe {other}"
    if own.stdin:
        yield f"only the recipe gives it {files.shown(own.stdin)} as its input"
    if ranks != own_ranks:
        yield contrast("the number of ranks", ranks or "unset", own_ranks or "unset")
    elif ranks and (command.ppn or ranks) != own.ppn:
        yield contrast("the number of ranks per node", command.ppn or ranks, own.ppn)
    if ranks and list(command.mpi_args) != list(own.mpi_args):
        lists = (shlex.join(each) or "nothing" for each in (command.mpi_args, own.mpi_args))
        yield contrast("what the launcher is given", *lists)
    own_env = {**own.env, **({"OMP_NUM_THREADS": str(own.threads)} if own.threads else {})}
    for name in {**command.env, **own_env}:
        value, own_value = command.env.get(name), own_env.get(name)
        if name in ("LD_LIBRARY_PATH", "PATH") and name not in command.env:
            continue  # To find what CMake's programs find by their run paths.
        if value is None or own_value is None or not same(value, own_value):
            absent = "unset" if name in command.env else "inherited"
            theirs = absent if value is None else f"`{files.shown(value)}`"
            ours = "inherited" if own_value is None else f"`{files.shown(own_value)}`"
            yield contrast(name, theirs, ours)


def _shown(words: Sequence[str], files: Files) -> str:
    return f"`{shlex.join(map(files.shown, words))}`"
