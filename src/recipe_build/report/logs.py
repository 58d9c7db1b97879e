"""Reading logs of any size and any bytes, in bounded memory."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from attrs import evolve

from recipe_build.base.diagnostics import counted
from recipe_build.base.files import text_or_empty
from recipe_build.report.text import clipped, harmless
from recipe_build.run.diagnosing import sanitizer_reports
from recipe_build.run.results import Result, Run

BRIEF_BYTES = 6000
BRIEF_LINES = 32
_CARRIED_BUDGET = 4_000_000
_RANK_TAG = re.compile(rb"\[\d+\]")
# What the signal handlers of UCX and Open MPI print.
_RAW_BACKTRACE = re.compile(
    r"(?m)^\[\d+\] (==== backtrace .*\n(.*\[0x\w+\]\n)+.* =+|\[\S+\] \[ ?\d+\] .*\[0x\w+\])\n"
)
_BLOCK = 1 << 16
_MOST_FILTERED = 8 << 20
_MOST_OF_A_FAILURE = 100_000
_MOST_OF_A_PASS = 16_000


def excerpt(result: Result, size: int, lines: int | None = None) -> str:
    """At most about `size` bytes and `lines` lines of a test's log, as harmless text.

    A failing rank's output comes first in the file, and its last words matter most. So that
    rank gets most of the room, and the end of the file, where the launcher speaks, the rest.
    """
    if result.sources is not None:  # Any file at its path may be another run's, or another test's.
        return clipped(harmless(result.log_excerpt or ""), size) if size > 0 else ""
    if result.log is None or size <= 0:
        return ""
    brief, lines = lines is not None, lines or size
    try:
        with _opened(
            result.log, bool(brief and (result.sanitizer_reports or result.stacks))
        ) as file:
            end = file.seek(0, os.SEEK_END)
            if brief and (result.status == "timeout" or result.stacks):
                end = _end_of_own_output(file, end, result)
            file.seek(0)
            fits = end <= size and file.read(end).count(b"\n") <= lines
            split = end if fits or not result.failed_ranks else _end_of_first_rank(file, end)
            if split == end:
                return "\n".join(_both_ends(file, 0, end, size, lines))
            first = _both_ends(file, 0, split, size * 3 // 4, lines * 3 // 4)
            room = size - min(split, size * 3 // 4)
            return "\n".join(first + _both_ends(file, split, end, room, lines - len(first)))
    except OSError as error:
        return f"(cannot read the log: {error.strerror})"


def _opened(path: str, without_stacks: bool) -> BinaryIO:
    """Stacks and sanitizers' reports are shown apart, each once."""
    if not without_stacks or os.path.getsize(path) > _MOST_FILTERED:
        return open(path, "rb")
    rest = _RAW_BACKTRACE.sub("", sanitizer_reports.without_reports(text_or_empty(path)))
    return io.BytesIO(rest.encode(errors="surrogateescape"))


def with_excerpts(run: Run) -> Run:
    """The run with the gist of each failure's log, to be taken to another machine."""
    room = _CARRIED_BUDGET // max(1, sum(result.failed for result in run.results))
    size = min(room, BRIEF_BYTES)

    def carrying(result: Result) -> Result:
        if not result.failed or result.sources is not None:
            return result
        return evolve(result, log_excerpt=excerpt(result, size, BRIEF_LINES))

    return evolve(run, results=list(map(carrying, run.results)))


def whole(path: str) -> Iterator[str]:
    """All of a log as harmless text, in pieces that each stand for some lines."""
    try:
        with open(path, "rb") as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                yield _decoded(block).removesuffix("\n")
    except OSError as error:
        yield f"(cannot read the log: {error.strerror})"


def excerpt_sizes(results: Sequence[Result], budget: int) -> list[int]:
    """How much of each log a report may hold. Failures are served first, and served more."""
    sizes = [min(_size(r), _MOST_OF_A_FAILURE if r.failed else _MOST_OF_A_PASS) for r in results]
    failed = [size for size, result in zip(sizes, results, strict=True) if result.failed]
    others = [size for size, result in zip(sizes, results, strict=True) if not result.failed]
    of_failed = _fair_share(failed, budget * 3 // 4)
    of_others = _fair_share(others, budget - sum(min(size, of_failed) for size in failed))
    return [
        min(of_failed, _MOST_OF_A_FAILURE) if result.failed else min(of_others, _MOST_OF_A_PASS)
        for result in results
    ]


def _fair_share(sizes: list[int], budget: int) -> int:
    """The largest limit on each size that keeps their sum within the budget."""
    left = budget
    for index, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - index)
        if size > share:
            return share
        left -= size
    return budget


def _size(result: Result) -> int:
    if result.sources is not None:
        return len(result.log_excerpt or "")
    try:
        return os.path.getsize(result.log) if result.log else 0
    except OSError:
        return 0


def _end_of_own_output(file: BinaryIO, end: int, result: Result) -> int:
    """Before the whole stacks of a hang, and the launcher's complaint at how the job ended."""
    end = max(0, end - len(result.log_notes.encode(errors="replace")))
    start = file.seek(max(0, end - 4 * _BLOCK))
    output = file.read(end - start)
    tagged = [line.end() for line in re.finditer(rb"(?m)^%s.*\n" % _RANK_TAG.pattern, output)]
    ranks_were_silent = result.stacks and result.test.ranks and result.test.launch and not start
    return start + (tagged[-1] if tagged else 0 if ranks_were_silent else len(output))


def _end_of_first_rank(file: BinaryIO, end: int) -> int:
    """Where the lines with the first line's tag stop, by bisection: they may fill gigabytes."""
    file.seek(0)
    tag = _RANK_TAG.match(file.read(32))
    if tag is None:
        return end
    low, high = 0, end
    while low < high:
        middle = (low + high) // 2
        file.seek(middle)
        within_a_line = not file.readline(_BLOCK).endswith(b"\n")
        if within_a_line or file.read(len(tag[0])) == tag[0]:
            low = middle + 1
        else:
            high = middle
    file.seek(low)
    return min(end, low + len(file.readline(_BLOCK)))


def _both_ends(file: BinaryIO, start: int, end: int, size: int, count: int) -> list[str]:
    """The lines of a range of bytes, or else its first few and its last, with the gap named."""
    head_count = count // 4
    tail_count = max(1, count - head_count - 1)
    file.seek(start)
    if end - start <= size:
        lines = _lines(file.read(end - start))
        if len(lines) > count:
            gap = counted(len(lines) - head_count - tail_count, "line")
            lines[head_count:-tail_count] = [f"... {gap} left out ..."]
    else:
        head = file.read(size // 4)
        file.seek(end - size * 3 // 4)
        tail = file.read(size * 3 // 4)
        head_lines, tail_lines = head.splitlines(True), tail.splitlines(True)
        # A line that was cut through is kept only if there is no other.
        head = b"".join((head_lines[:-1] or head_lines)[:head_count])
        tail = b"".join((tail_lines[1:] or tail_lines)[-tail_count:])
        gap = counted(end - start - len(head) - len(tail), "byte")
        lines = [*_lines(head), f"... {gap} left out ...", *_lines(tail)]
    half = max(200, size // 16)
    return [f"{s[:half]} ... {s[-half:]}" if len(s) > 2 * half + 5 else s for s in lines]


def _lines(data: bytes) -> list[str]:
    return _decoded(data).removesuffix("\n").split("\n") if data else []


def _decoded(data: bytes) -> str:
    return harmless(data.decode(errors="backslashreplace"))
