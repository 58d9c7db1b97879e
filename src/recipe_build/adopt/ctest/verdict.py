"""CTest's rules for whether a test has passed."""

import contextlib
import mmap
import os
import re
import tempfile
from collections.abc import Iterator, Sequence

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.adopt.ctest.patterns import python_pattern
from recipe_build.run.judging.verdict import (
    Outcome,
    Verdict,
    describe_exit,
    failed_exit,
    unfinished,
)

_LARGEST_IN_MEMORY = 16 << 20
_END_OF_LINE = re.compile(rb"(?<!\r)\r+[\n\0]|\0")
_FOR_THE_DASHBOARD = re.compile(rb"(?m)^.*<CTest(Details|Label)>.*</CTest\1>.*\n?")


def verdict_of(test: ListedTest, outcome: Outcome, launched: bool) -> Verdict:
    """`launched` says that ctest would see a launcher's exit code, and never a signal."""
    properties, code = test.properties, outcome.exit_code
    if code < 0 and not launched:
        return Verdict("failed", describe_exit(outcome))
    # To ctest, a launcher that fails after starting the ranks is just an exit code.
    if outcome.unfinished and not (code > 0 and launched and outcome.outputs):
        return unfinished(outcome)
    if properties.get("SKIP_RETURN_CODE") == code:
        return Verdict("skipped", f"exit code {code} (SKIP_RETURN_CODE)")
    wanted = test.items("PASS_REGULAR_EXPRESSION")
    refused, skipping = test.items("FAIL_REGULAR_EXPRESSION"), test.items("SKIP_REGULAR_EXPRESSION")
    bad_code, problem = bool(code and not wanted), None
    if wanted or refused or skipping:
        with _output([*outcome.outputs, *filter(None, [outcome.launcher_output])]) as output:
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


def has_match(patterns: Sequence[str], paths: Sequence[str]) -> bool:
    with _output(paths) as output:
        return _first_found(patterns, output) is not None


def _first_found(patterns: Sequence[str], output: bytes | mmap.mmap) -> str | None:
    for pattern in patterns:
        with contextlib.suppress(re.error):  # To ctest, a broken pattern matches nothing.
            if re.search(os.fsencode(python_pattern(pattern)), output, re.DOTALL):
                return pattern
    return None


@contextlib.contextmanager
def _output(paths: Sequence[str]) -> Iterator[bytes | mmap.mmap]:
    """All the output as one text, whose lines each end in a bare newline, as ctest keeps it."""
    with tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY) as joined:
        for path in paths:
            block = b"\n"
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                while more := file.read(1 << 20) + file.readline(1 << 20):
                    kept = _END_OF_LINE.sub(b"\n", more)
                    kept = _FOR_THE_DASHBOARD.sub(b"", kept) if b"<CTest" in kept else kept
                    joined.write(kept)
                    block = kept or block
            joined.write(b"" if block.endswith(b"\n") else b"\n")
        size = joined.tell()
        joined.seek(0)
        if size <= _LARGEST_IN_MEMORY:
            yield joined.read()
        else:
            with mmap.mmap(joined.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                yield mapped
