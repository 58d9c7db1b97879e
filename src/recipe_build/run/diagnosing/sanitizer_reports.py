"""Gather the reports that sanitizers printed, each once, with the ranks that had it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.run.diagnosing.frames import Frame, bare
from recipe_build.run.judging import output
from recipe_build.run.results import SanitizerReport

_MOST_REPORTS = 20
_LONGEST = 8000
# A rank may be killed in the middle of one.
_REPORT = re.compile(
    r"^(?:=+\n|\w+Sanitizer:DEADLYSIGNAL\n){0,3}"
    r"(?P<text>(?:==\d+==)?(?:ERROR|WARNING): \w+Sanitizer: .*\n(?:.*\n)*?(?:SUMMARY: .*\n|\Z))"
    r"(?:Shadow bytes around .*\n(?:(?:  |=>|Shadow byte).*\n)*)?(?:==\d+==ABORTING\n|=+\n)?"
    r"|^(?P<undefined>.{1,1000}(?:\d|<unknown>): runtime error: .*\n(?: +#\d+ .*\n)*)"
    r"\n?(?:SUMMARY: UndefinedBehaviorSanitizer.*\n)?",
    re.MULTILINE,
)
_FRAME = re.compile(r"(?m)^ +#\d+ (?:0x\w+ )?(?:in )?(.*)")
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")


def gathered(outputs: Mapping[int | None, Sequence[str]]) -> list[SanitizerReport]:
    """`outputs` has the files of each rank, or under None those of a test that has no ranks."""
    found = [
        (match["text"] or match["undefined"], rank)
        for rank, paths in outputs.items()
        for text in map(output.both_ends, paths)
        if _may_have_some(text)
        for match in itertools.islice(_REPORT.finditer(text), 10 * _MOST_REPORTS)
    ]
    longest_first = sorted(found, key=lambda each: -len(_signature(each[0])))
    reports: dict[tuple[str, ...], tuple[str, set[int]]] = {}
    for text, rank in longest_first:
        own = _signature(text)
        whole = next((known for known in reports if known[: len(own)] == own), own)
        reports.setdefault(whole, (text, set()))[1].update([] if rank is None else [rank])
    texts = [text for text, _ in found]
    in_order = sorted(reports.values(), key=lambda report: texts.index(report[0]))
    return [
        SanitizerReport(sorted(ranks), text[:_LONGEST].strip())
        for text, ranks in in_order[:_MOST_REPORTS]
    ]


def sources_in(report: SanitizerReport) -> Iterator[str]:
    """The `path:line` of each of the test's own frames, the innermost first."""
    if first := re.match(r"(.+?:\d+)(?::\d+)?: runtime error", report.text):
        yield first[1]
    for text in _FRAME.findall(report.text):
        found = re.match(r"(.*\)(?: const)?|\S+) (.+?:\d+)(?::\d+)?(?: \((.+?)\+0x.*)?$", text)
        if found and Frame(bare(found[1]), found[2], "/" + (found[3] or "")).is_own:
            yield found[2]


def without_reports(log: str) -> str:
    """The rest of a log, whose lines may start with their ranks."""
    if not _may_have_some(log):
        return log
    lines = re.findall(r"(\[\d+\] )?(.*\n)", log.removesuffix("\n") + "\n")
    return "".join(
        tag + line
        for tag, its in itertools.groupby(lines, key=lambda pair: pair[0])
        for line in re.findall(r".*\n", _REPORT.sub("", "".join(line for _, line in its)))
    )


def _may_have_some(text: str) -> bool:
    return "Sanitizer" in text or "runtime error" in text


def _signature(text: str) -> tuple[str, ...]:
    """What doesn't differ between ranks that have the same fault."""
    title = text.partition("\n")[0]
    place, is_undefined, what = title.partition(": runtime error: ")
    kind = place + _NUMBER.sub("", what).replace("-", "") if is_undefined else title
    return (kind if is_undefined else _NUMBER.sub("", kind), *_FRAME.findall(text))
