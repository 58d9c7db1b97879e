"""`--case`: have a test's framework run only some of the cases that it would."""

import functools
import itertools
import os
import re
import shutil
from collections.abc import Mapping, Sequence

from recipe_build.base.files import holds_bytes
from recipe_build.run.choosing.selection import NoMatch
from recipe_build.state.manifest import Test

# What a program has in it if it links a framework, statically or not.
_MARKS = {"gtest": b"N7testing8internal", "catch2": b"N5Catch", "doctest": b"N7doctest"}
CATCH2_VERSION_2 = b"--list-test-names-only"  # A flag that version 3 dropped.
_GTEST_FILTER = re.compile(r"--?gtest_filter=(.*)", re.DOTALL)
_DOCTEST_FILTER = re.compile(r"--?(?:dt-)?(?:tc|test-case)=(.*)", re.DOTALL)
# What each prints if no case ran.
NONE_RAN = r"\] (\x1b\[m)?0 tests from 0 test|^(\x1b\[[\d;]*m)*No tests ran|test cases: +0 \|"


def framework_of(test: Test, under_ctest: bool) -> str | None:
    """CTest doesn't say which a test has, so its programs are searched."""
    if test.framework or not under_ctest:
        return test.framework
    return next((name for name, mark in _MARKS.items() if _any_program_has(test, mark)), None)


def _any_program_has(test: Test, mark: bytes) -> bool:
    """The first may be a wrapper."""
    programs = (word for word in test.command if os.path.isabs(word) and shutil.which(word))
    return any(holds_bytes(program, mark) for program in programs)


def narrowed(test: Test, framework: str, pattern: str, inherited: Mapping[str, str]) -> Test | None:
    """None if the test's own filter leaves no case that could match."""
    if framework == "catch2":
        is_new = not _any_program_has(test, CATCH2_VERSION_2)
        more = ["--allow-running-no-tests"] * is_new + _catch2_specs(pattern)
        return test._replace(command=[*test.command, *more])
    if framework == "doctest":
        command, own = _without(_DOCTEST_FILTER, test.command)
        theirs = [each.replace("\\,", ",") for each in re.split(r"(?<!\\),", own or "*")]
        both = _common([pattern.lower()], [each.lower() for each in theirs])
        text = ",".join(each.replace(",", "?") for each in both)
        return test._replace(command=[*command, f"--dt-test-case={text}"]) if both else None
    command, own = _without(_GTEST_FILTER, test.command)
    stated = own or {**inherited, **test.env}.get("GTEST_FILTER", "")
    wanted, dash, unwanted = stated.partition("-")
    mine = [pattern] if "." in pattern else [pattern, f"*.{pattern}"]
    if not (both := _common([re.sub("[-:]", "?", p) for p in mine], (wanted or "*").split(":"))):
        return None
    text = ":".join(both) + dash + unwanted
    if own is not None:
        return test._replace(command=[*command, f"--gtest_filter={text}"])
    return test._replace(env={**test.env, "GTEST_FILTER": text})


def could_match(test: Test, pattern: str, under_ctest: bool) -> bool:
    """It needs no built program, but under CTest."""
    framework = framework_of(test, under_ctest)
    if framework in (None, "catch2"):
        return bool(framework)
    return bool(narrowed(test, str(framework), pattern, os.environ))


def no_match(pattern: str, tests: Sequence[Test], under_ctest: bool) -> NoMatch:
    if any(framework_of(test, under_ctest) for test in tests):
        return NoMatch(f"no selected test has a case that matches `{pattern}`")
    advice = "it knows GoogleTest, Catch2 and doctest" if under_ctest else "set their `framework`"
    return NoMatch("--case needs a test framework, and no selected test has one", help=advice)


def _without(flag: re.Pattern[str], command: Sequence[str]) -> tuple[list[str], str | None]:
    """The other words, and the flag's last value."""
    values = [found[1] for found in map(flag.fullmatch, command) if found]
    return [word for word in command if not flag.fullmatch(word)], values[-1] if values else None


def _catch2_specs(pattern: str) -> list[str]:
    """It has wildcards only at the ends of a name, and takes the cases that match all its specs."""
    pieces = [re.sub(r'[\\,\[\]~"]|^-', r"\\\g<0>", piece) for piece in pattern.split("*")]
    last = len(pieces) - 1
    specs = [
        f'"{"*" * (n > 0)}{piece}{"*" * (n < last)}"' for n, piece in enumerate(pieces) if piece
    ]
    return specs or ([] if pattern else ['" "'])


def _common(mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Patterns for the names that match one of each list."""
    pairs = itertools.product(mine, theirs)
    return sorted({pattern for one, other in pairs for pattern in _both(one, other)})


@functools.cache
def _both(one: str, other: str) -> frozenset[str]:
    """For two patterns in which `*` is any text, and `?` any character."""
    if one == "*" or other == "*":
        return frozenset([other if one == "*" else one])
    if not (one and other):
        return frozenset([] if (one + other).strip("*") else [""])
    first, second = one[0], other[0]
    if first == second == "*":
        rests = _both(one[1:], other) | _both(one, other[1:])
        return frozenset("*" + rest.lstrip("*") for rest in rests)
    if first == "*":
        return _both(one[1:], other) | {second + rest for rest in _both(one, other[1:])}
    if second == "*":
        return _both(other, one)
    if first != second and "?" not in (first, second):
        return frozenset()
    return frozenset((second if first == "?" else first) + r for r in _both(one[1:], other[1:]))
