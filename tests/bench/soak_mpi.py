"""Run many passing, failing, crashing and hanging MPI tests, and see that nothing is left.

    PYTHONPATH=tests python -m bench.soak_mpi [COUNT]

It runs in namespaces of its own, where every process and every temporary file is the run's.
"""

import collections
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time

import psutil

from support import REPOSITORY, Project, mpi_environment

# What actor.c is told to do: its share of the tests, and the right verdict.
ACTIONS = {
    "pass": (55, "passed"),
    "fail": (10, "failed"),
    "leave": (10, "failed"),
    "abort": (10, "failed"),
    "crash": (12, "failed"),
    "hang": (3, "timeout"),
}
MAPS = {"1": 30, "2": 50, "3": 5, "2:1": 12, "3:2": 3}
SHARES = {"mpich": 0.85, "openmpi": 0.15}
SCRATCH = ("/dev/shm", "/var/tmp")
NAMESPACES = ["unshare", "-rmnpf", "--mount-proc", "--kill-child"]


def write_suite(project, count, chance):
    """Returns each test's right verdict."""
    shutil.copy(REPOSITORY / "tests/run/actor.c", project.root)
    lines, verdicts = [], {}
    for number in range(count):
        [action] = chance.choices(list(ACTIONS), [share for share, _ in ACTIONS.values()])
        [procs] = chance.choices(list(MAPS), list(MAPS.values()))
        rank, name = chance.randrange(int(procs[0])), f"{action}_{number}"
        verdicts[name] = ACTIONS[action][1]
        lines.append(
            f'test {name} {{ procs = "{procs}", args = ["{action}", {rank}, 3, {number}], '
            f"timeout = {3 if action == 'hang' else 300} }}"
        )
    tests = "\n".join(lines)
    project.recipe(
        f'package mpi\nexecutable actor {{ sources = ["actor.c"], uses = [mpi]\n{tests}\n}}'
    )
    return verdicts


def soak(folder, flavor, count):
    project = Project(f"{folder}/{flavor}")
    project.env = mpi_environment(flavor) | {"TMPDIR": "/var/tmp", "UCX_NET_DEVICES": "lo"}
    verdicts = write_suite(project, count, random.Random(flavor))
    start = time.monotonic()
    results = project.results(status=None)
    faults = [
        f"{name}: {results[name]['status']}, {results[name]['reason']}"
        for name, verdict in verdicts.items()
        if results[name]["status"] != verdict
    ]
    faults += [f"left running: {p}" for p in psutil.process_iter() if p.pid != os.getpid()]
    faults += [f"left: {place}/{name}" for place in SCRATCH for name in os.listdir(place)]
    counts = dict(collections.Counter(result["status"] for result in results.values()))
    spread = sum(result["ppn"] < result["ranks"] for result in results.values())
    print(f"{flavor}: {counts}, {spread} on two nodes, {time.monotonic() - start:.0f} s")
    print("\n".join(faults) or "every verdict is right, and nothing is left", flush=True)
    return not faults


def main(count=1000):
    if os.getpid() != 1:
        return subprocess.call([*NAMESPACES, sys.executable, "-m", "bench.soak_mpi", str(count)])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for place in SCRATCH:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", place], check=True)
    folder = tempfile.mkdtemp(prefix="soak-")
    right = [soak(folder, flavor, round(count * share)) for flavor, share in SHARES.items()]
    if not all(right):
        return f"the logs are in {folder}"
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
