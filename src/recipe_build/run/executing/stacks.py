"""Find where each rank of a hung test is, with eu-stack or gdb, and group those that agree."""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import psutil
from attrs import frozen

from recipe_build.base.programs import run_program
from recipe_build.run.executing import cleanup
from recipe_build.run.executing.rank_script import RANK
from recipe_build.run.results import named_ranks

_MOST_RANKS = 64
_DEEPEST = 64
_SECONDS = 30
_MPI_CALL = re.compile(r"P?(MPIX?_[A-Z][a-z_0-9]*)$")
_SYSTEM = re.compile(r"^\[|/(ld-|lib(c|m|pthread|rt|stdc\+\+|c\+\+|gomp|omp|gfortran|asan)[.-])")
_SYSTEM_SOURCE = re.compile(r"^/usr/(include|lib)/|^\.\.?/(sysdeps|nptl|csu|posix|misc|io)/")


@frozen
class Frame:
    function: str
    source: str = ""  # `path:line`
    module: str = ""


@frozen
class Stacks:
    summary: Sequence[str] = ()
    details: str = ""  # For the log.


def take(tag: str, pid: int, has_ranks: bool, debuggers: threading.Semaphore) -> Stacks:
    """Look at the processes of a test, which are on this machine and still alive."""
    if not (shutil.which("eu-stack") or shutil.which("gdb")):
        return Stacks(details="install elfutils or gdb to see where a test hangs\n")
    by_rank: dict[int, list[psutil.Process]] = {}
    for process in cleanup.find(tag, [pid], everywhere=False):
        with contextlib.suppress(psutil.Error, OSError, KeyError, ValueError):
            by_rank.setdefault(int(process.environ()[RANK]) if has_ranks else 0, []).append(process)
    ranks = sorted(by_rank)[:_MOST_RANKS]

    def trace(rank: int) -> list[Frame]:
        with debuggers:
            return _frames(_main_process(by_rank[rank]))

    with ThreadPoolExecutor(8) as threads:
        traces = list(threads.map(trace, ranks))
    groups: dict[str, tuple[list[int], list[Frame]]] = {}
    for rank, frames in zip(ranks, traces, strict=True):
        if frames:
            groups.setdefault(describe(frames), ([], frames))[0].append(rank)
    if ranks and not groups:
        return Stacks(details="no debugger could attach; see /proc/sys/kernel/yama/ptrace_scope\n")
    summary, details = [], []
    for place, (members, frames) in groups.items():
        summary.append(f"{named_ranks(members)} {place}" if has_ranks else place)
        details.append(f"{summary[-1]}\n")
        details += [f"    {f.function}  {f.source or f.module}".rstrip() + "\n" for f in frames]
    return Stacks(summary, "".join(details))


def describe(frames: Sequence[Frame]) -> str:
    """The call that the test's own code is waiting in. `frames` start with the innermost."""
    calls = [index for index, frame in enumerate(frames) if _MPI_CALL.match(frame.function)]
    start = calls[-1] + 1 if calls else 0
    own = next((index for index in range(start, len(frames)) if _is_own(frames[index])), None)
    inner = calls[-1] if calls else (own or 1) - 1
    name = _MPI_CALL.sub(r"\1", frames[inner].function).removeprefix("__GI_").lstrip("_")
    if own is None:
        return f"in {name}"
    if frames[own].source:
        return f"in {name} at {os.path.basename(frames[own].source)}"
    known = own != inner and frames[own].function != "??"
    return f"in {name}, called from {frames[own].function}" if known else f"in {name}"


def _is_own(frame: Frame) -> bool:
    library = _SYSTEM.search(frame.module) or "/libmpi" in frame.module
    return not (library or _SYSTEM_SOURCE.match(frame.source) or frame.function.startswith("std::"))


def _main_process(processes: list[psutil.Process]) -> int:
    """Among scripts and helpers, the first that has MPI loaded, or else the last to start."""
    for process in processes:
        with contextlib.suppress(OSError), open(f"/proc/{process.pid}/maps", "rb") as maps:
            if b"/libmpi" in maps.read():
                return process.pid
    return processes[-1].pid


def _frames(pid: int) -> list[Frame]:
    options = ["-1", "--module", "--source", "--inlines", "-n", str(_DEEPEST)]
    frames = parse_eu_stack(_run(["eu-stack", *options, "-p", str(pid)]))
    if len(frames) > 1:
        return frames
    settings = ["set auto-load off", "set print frame-arguments none", "set width 0"]
    options = [word for setting in settings for word in ("-iex", setting)]
    command = ["gdb", "-nx", "-batch", *options, "-p", str(pid), "-ex", f"backtrace {_DEEPEST}"]
    return parse_gdb(_run(command)) or frames


def parse_eu_stack(text: str) -> list[Frame]:
    pattern = r"^#\d+ +0x\w+ *(.*?)(?: *- (.+))?$(?:\n {4}(.+?:\d+)(?::\d+)?$)?"
    return [
        Frame(_bare(function), source, module)
        for function, module, source in re.findall(pattern, text, re.MULTILINE)
    ]


def parse_gdb(text: str) -> list[Frame]:
    pattern = r"^#\d+ +(?:0x\w+ in )?(.+?) \([^()]*\)(?: at (.+:\d+)| from (.+))?$"
    return [
        Frame(_bare(function), source, module)
        for function, source, module in re.findall(pattern, text, re.MULTILINE)
    ]


def _bare(function: str) -> str:
    """Without parameters or a symbol version."""
    name = function.replace("(anonymous namespace)::", "")
    return re.split(r"@|(?<!operator)\(", name)[0].strip() or "??"


def _run(command: list[str]) -> str:
    env = os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C"}  # No downloads of symbols.
    return run_program(command, env=env, timeout=_SECONDS).stdout
