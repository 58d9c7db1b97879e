"""Run contenders in turn on the same work, and print medians with ratios."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # The peak of its largest process.


class Contender(NamedTuple):
    name: str
    commands: list
    prepare: Callable = lambda: None  # Not timed.


def run(*commands):
    wall, cpu, peak = 0.0, 0.0, 0
    for command in commands:
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            wall += time.perf_counter() - start
            process.returncode = status
            if status:
                output.seek(0)
                sys.exit(f"{command} failed:\n{output.read()[-3000:].decode(errors='replace')}")
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss)
    return Cost(wall, cpu, peak / 1024)


def compare(work, contenders, rounds):
    """The ratios are to the first contender."""
    costs = {contender.name: [] for contender in contenders}
    for _ in range(rounds):
        for contender in contenders:
            contender.prepare()
            costs[contender.name].append(run(*contender.commands))
    medians = {
        name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()
    }
    first = medians[contenders[0].name]
    print(f"\n{work} (median of {rounds})")
    for name, cost in medians.items():
        wall, cpu, memory = (theirs / ours for theirs, ours in zip(cost, first, strict=True))
        print(
            f"  {name:<24} wall {cost.wall:8.3f} s {wall:6.2f}x   cpu {cost.cpu:8.3f} s {cpu:6.2f}x"
            f"   memory {cost.megabytes:5.0f} MB {memory:5.2f}x",
            flush=True,
        )
    return medians
