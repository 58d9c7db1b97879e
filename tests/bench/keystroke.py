"""Diagnostics after a keystroke, against a cold `recipe check`, in the `wide` workload."""

import os
import resource
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from editor.client import Client

TYPED = 'test typed { run = ["app0"] }'


class Times(NamedTuple):
    """Seconds."""

    check: float
    keystroke: float


def measure(folder, recipe, file="l5/build.recipe", wall=False):
    """The best of three checks, and the mean for typing a new statement into a file, key by key.

    `recipe` is the command, as a list. The times are processor time, unless `wall` is set.
    """
    folder, recipe = Path(folder).resolve(), [*map(os.fspath, recipe)]
    check = min(_cold_check(folder, recipe, wall) for _ in range(3))
    return Times(check, _keystroke(folder / file, recipe, wall))


def _cold_check(folder, recipe, wall):
    def clock():
        return (
            time.perf_counter() if wall else sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        )

    start = clock()
    subprocess.run([*recipe, "check"], cwd=folder, check=True, capture_output=True)
    return clock() - start


def _keystroke(path, recipe, wall):
    client = Client(recipe)
    try:
        server = psutil.Process(client.process.pid)
        clock = time.perf_counter if wall else lambda: sum(server.cpu_times()[:2])
        text = path.read_text()
        assert client.show(path, text) == []
        start = clock()
        reports = [client.show(path, f"{text}{TYPED[: n + 1]}\n") for n in range(len(TYPED))]
        seconds = clock() - start
        assert all(reports[:-1]) and not reports[-1], "only the finished statement is right"
        return seconds / len(TYPED)
    finally:
        client.stop()
