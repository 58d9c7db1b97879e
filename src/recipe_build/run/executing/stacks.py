"""Find where each rank of a hung test is: with eu-stack or gdb, or by asking the rank itself."""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import psutil

from recipe_build.base.programs import run_program
from recipe_build.run.diagnosing import recorded_stacks
from recipe_build.run.diagnosing.frames import Frame, bare
from recipe_build.run.diagnosing.questions import Questions, wait_for
from recipe_build.run.executing import cleanup
from recipe_build.run.executing.rank_script import RANK

_MOST_RANKS = 64
_DEEPEST = 64
_SECONDS = 30
_ANSWER_SECONDS = 5
_RANK_VARIABLES = (RANK, "OMPI_COMM_WORLD_RANK", "PMI_RANK")  # Or its script has run `mpiexec`.


def by_debugger(
    tag: str, pid: int, debuggers: threading.Semaphore, but: Collection[int | None] = ()
) -> dict[int | None, list[Frame]]:
    """Of a test's processes on this machine, by rank. A test that has no ranks is under None."""
    if not (shutil.which("eu-stack") or shutil.which("gdb")):
        return {}
    processes = cleanup.find(tag, [pid], everywhere=False)
    by_rank: dict[int | None, list[psutil.Process]] = {}
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError, StopIteration, ValueError):
            env = process.environ()
            rank = int(next(env[name] for name in _RANK_VARIABLES if name in env))
            by_rank.setdefault(rank, []).append(process)
    if processes and not by_rank:
        by_rank[None] = processes
    ranks = [rank for rank in sorted(by_rank, key=lambda rank: rank or 0) if rank not in but]

    def trace(rank: int | None) -> list[Frame]:
        with debuggers:
            return _frames(_main_process(by_rank[rank]))

    with ThreadPoolExecutor(8) as threads:
        traces = zip(ranks, threads.map(trace, ranks[:_MOST_RANKS]), strict=False)
        return {rank: frames for rank, frames in traces if frames}


def by_request(questions: Questions, cwd: str) -> dict[int, list[Frame]]:
    """Of the ranks that have the hooks, on any machine. They stay stopped afterwards."""

    def written(rank: int) -> list[recorded_stacks.Address] | None:
        path = questions.stack_file(rank)
        return recorded_stacks.recorded(path, [recorded_stacks.ON_REQUEST], cwd)

    questions.ask("stack")
    answers = questions.awaited_answers(questions.running(), _ANSWER_SECONDS)
    asked = [rank for rank, answer in answers.items() if answer.startswith("asked")]
    wait_for(lambda: all(written(rank) is not None for rank in asked), _ANSWER_SECONDS)
    return recorded_stacks.symbolized({n: stack for n in asked if (stack := written(n))})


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
        Frame(bare(function), source, module)
        for function, module, source in re.findall(pattern, text, re.MULTILINE)
    ]


def parse_gdb(text: str) -> list[Frame]:
    pattern = r"^#\d+ +(?:0x\w+ in )?(.+?) \([^()]*\)(?: at (.+:\d+)| from (.+))?$"
    return [
        Frame(bare(function), source, module)
        for function, source, module in re.findall(pattern, text, re.MULTILINE)
    ]


def _run(command: list[str]) -> str:
    env = os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C"}  # No downloads of symbols.
    return run_program(command, env=env, timeout=_SECONDS).stdout
