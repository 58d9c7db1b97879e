"""CTest's rules for whether a test has passed, and its dialect of regular expressions."""

from __future__ import annotations

import contextlib
import itertools
import mmap
import os
import re
import tempfile
from collections.abc import Iterator, Sequence

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.run.judging.output import last_line
from recipe_build.run.judging.verdict import (
    Outcome,
    Verdict,
    describe_exit,
    failed_exit,
    unfinished,
)

NOT_STARTED = "recipe: not started: "
_LARGEST_IN_MEMORY = 16 << 20
_TOKEN = re.compile(r"\\.|\[\^?\]?[^\]]*\]|.", re.DOTALL)


def python_pattern(pattern: str, end: str = r"\Z") -> str:
    """In CMake's dialect a backslash only quotes, and not inside brackets; braces are plain."""

    def translated(match: re.Match[str]) -> str:
        token = match[0]
        if len(token) == 1:
            return {"{": r"\{", "}": r"\}", "$": end}.get(token, token)
        if token[0] == "\\":
            return re.escape(token[1])
        return "[" + re.sub(r"[\\\[&~|]", r"\\\g<0>", token[1:])

    for before, token in itertools.pairwise(_TOKEN.findall(pattern)):
        if before in ("(", "*", "+", "?") and token in ("*", "+", "?"):
            raise re.error("CMake has no lazy repeats, and no groups with flags")
    return _TOKEN.sub(translated, pattern)


def verdict_of(test: ListedTest, outcome: Outcome, launched: bool) -> Verdict:
    """`launched` says that ctest would see a launcher's exit code, and never a signal."""
    properties, code = test.properties, outcome.exit_code
    if code and properties.keys() & {"REQUIRED_FILES", "ENVIRONMENT_MODIFICATION"}:
        for said in map(last_line, outcome.outputs):
            if said.startswith(NOT_STARTED):
                return Verdict("failed", said.removeprefix(NOT_STARTED))
    if code < 0 and not launched:
        return Verdict("failed", describe_exit(outcome))
    if outcome.unfinished:
        return unfinished(outcome)
    if properties.get("SKIP_RETURN_CODE") == code:
        return Verdict("skipped", f"exit code {code} (SKIP_RETURN_CODE)")
    wanted = test.items("PASS_REGULAR_EXPRESSION")
    refused, skipping = test.items("FAIL_REGULAR_EXPRESSION"), test.items("SKIP_REGULAR_EXPRESSION")
    bad_code, problem = bool(code and not wanted), None
    if wanted or refused or skipping:
        with _output(outcome) as output:
            if pattern := _first_found(skipping, output):
                return Verdict("skipped", f"output matches SKIP_REGULAR_EXPRESSION `{pattern}`")
            if pattern := _first_found(refused, output):
                problem = f"output matches FAIL_REGULAR_EXPRESSION `{pattern}`"
            elif wanted and _first_found(wanted, output) is None:
                problem = f"output does not match PASS_REGULAR_EXPRESSION `{';'.join(wanted)}`"
    if properties.get("WILL_FAIL"):
        problem = None if problem or bad_code else "it succeeded, but has WILL_FAIL"
    elif bad_code and not problem:
        return failed_exit(outcome)
    return Verdict("failed", problem, outcome.failed_ranks) if problem else Verdict("passed")


def _first_found(patterns: Sequence[str], output: bytes | mmap.mmap) -> str | None:
    for pattern in patterns:
        with contextlib.suppress(re.error):  # To ctest, a broken pattern matches nothing.
            if re.search(os.fsencode(python_pattern(pattern)), output, re.DOTALL):
                return pattern
    return None


@contextlib.contextmanager
def _output(outcome: Outcome) -> Iterator[bytes | mmap.mmap]:
    """All the output as one text, whose lines each end in a bare newline, as ctest keeps it."""
    paths = [*outcome.outputs, *filter(None, [outcome.launcher_output])]
    with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as joined:
        for path in paths:
            block = b"\n"
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                while more := file.read(1 << 20) + file.readline(1 << 20):
                    joined.write(block := more.replace(b"\r\n", b"\n"))
            joined.write(b"" if block.endswith(b"\n") else b"\n")
        size = joined.tell()
        joined.seek(0)
        if size <= _LARGEST_IN_MEMORY:
            yield joined.read()
        else:
            with mmap.mmap(joined.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                yield mapped
