"""Read what doctest writes.

Its reporters share one stream, so a rank's file has the usual output and then a JUnit report. Only
the first knows of `FAIL("…")`, time limits, and cases that may or must fail.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from attrs import evolve

from recipe_build.run.results import Case

OWN_FLAGS = [
    f"{dashes}{prefix}{name}"
    for dashes in ("-", "--")
    for prefix in ("", "dt-")
    for name in ("r", "reporters", "o", "out")
]
SUMMARY = r"\[doctest\] (\x1b\[[\d;]*m)*test cases: "
NONE_RAN = SUMMARY + r" *0 \|"
SOME_FAILED = SUMMARY + r".*\b[1-9]\d* failed"
_DECLARATION = re.compile(rb"<\?xml [^>]*\?>\n")
_PLACE = re.compile(r"(.*)(?::\d+|\(\d+\)):")
_FAILURE = re.compile(r": (FATAL )?ERROR: |[Mm]arking it as failed!$|^Test case exceeded time")
_EXCUSE = "so marking it as not failed"
_LONGEST_SECTION = 40  # Lines.


def arguments(stream: str) -> list[str]:
    return ["--dt-reporters=console,junit", f"--dt-out={stream}"]


def separate(stream: str, stdout: str, report: str) -> None:
    """Give the rank its usual output back. If it was cut off, the report is empty."""
    with contextlib.suppress(FileNotFoundError), open(stream, "rb") as lines:
        with open(stdout, "ab") as usual:
            start = b""
            for line in lines:
                if line == b"<testsuites>\n":
                    start = line
                    break
                usual.write(_DECLARATION.sub(b"", line))
        with open(report, "wb") as rest:
            rest.write(start)
            rest.writelines(lines)


def corrected(cases: Sequence[Case], stdout: str) -> list[Case]:
    """The report's cases, with the verdicts that the usual output gives them. A suite is a file."""
    failures: dict[tuple[str, str], Case] = {}
    excused = set()
    for file, names, lines in _sections(stdout):
        if any(_EXCUSE in line for line in lines):
            excused.add((file, names[0]))
        elif any(map(_FAILURE.search, lines)):
            case = Case(file, "/".join(names), "failed", message="\n".join(lines).strip())
            failures.setdefault((file, case.name), case)
    found = []
    for case in cases:
        printed = failures.pop((case.suite, case.name), None)
        found.append(evolve(printed, seconds=case.seconds) if printed else case)

    def is_excused(case: Case) -> bool:
        parts = case.name.split("/")
        return any((case.suite, "/".join(parts[: n + 1])) in excused for n in range(len(parts)))

    def final(case: Case) -> Case:
        status = "skipped" if case.status == "failed" and is_excused(case) else case.status
        return evolve(case, suite=PurePath(case.suite).stem, status=status)

    return [*map(final, [*found, *failures.values()])]


def _sections(path: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """For each part about a case: its file, its name with those of its subcases, and its lines."""
    file, names, lines, in_head = "", list[str](), list[str](), False
    with open(path, errors="replace") as text:
        for line in (each.rstrip("\n") for each in text):
            if line.startswith("=" * 79):
                if names:
                    yield file, names, lines
                file, names, lines, in_head = "", [], [], True
            elif not in_head:
                if len(lines) < _LONGEST_SECTION or _EXCUSE in line or _FAILURE.search(line):
                    lines[_LONGEST_SECTION:] = [line]
            elif not line:
                in_head = False
            elif not file and (place := _PLACE.fullmatch(line)):
                file = place[1]
            elif line.startswith(("TEST CASE:  ", "  Scenario:")):
                names = [line.removeprefix("TEST CASE:  ")]
            elif names:
                names.append(line[2:])
