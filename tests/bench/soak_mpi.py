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
from run.endings import LOOPBACK_ONLY

from support import REPOSITORY, Project, mpi_environment, mpi_program

# A kind -> its share of the tests, the right verdict, and what the test runs.
KINDS = {
    "pass": (44, "passed", "args = ['pass']"),
    "fail": (5, "failed", "args = ['fail', RANK, 3]"),
    "leave": (5, "failed", "args = ['leave', RANK, 3]"),
    "abort": (5, "failed", "args = ['abort', RANK, 3]"),
    "crash": (6, "failed", "args = ['crash', RANK]"),
    "hang": (2, "timeout", "args = ['hang', RANK]"),
    "abort_0": (4, "failed", "args = ['abort', RANK, 0]"),
    "one_leaves": (3, "failed", "args = ['leave', RANK, 0]"),
    "all_leave": (4, "failed", "args = ['leave', 'all', 0]"),
    "fortran_stop": (2, "failed", "run = [fortran, 'leave']"),
    "all_skip": (3, "skipped", "args = ['leave', 'all', 77]"),
    "skip_then_failure": (1, "failed", "args = ['outlast', RANK, 77]"),
    "other_library": (2, "failed", "run = [path('other'), 'pass']"),
    "spawn": (3, "failed", "args = ['spawn', 'pass'], fail_regex = 'a child'"),
    "lone": (2, "failed", "args = ['abort', 0, 0]"),
    "reopen": (3, "failed", "args = ['reopen', RANK], fail_regex = 'from RANK'"),
    "late_child": (2, "failed", "SCRIPT'$0; (sleep 0.2; echo BAD) &', actor], fail_regex = 'BAD'"),
    "daemon": (3, "passed", "SCRIPT'$0; env -i setsid sleep 1000 >&- 2>&- &', actor]"),
    "full_disk": (1, "failed", "SCRIPT'$0; cat /dev/zero >big; echo BAD; rm big', actor]"),
}
MORE = {"hang": "timeout = 3", "full_disk": "fail_regex = 'BAD', exclusive = true"}
OF_SEVERAL_RANKS = ("skip_then_failure", "other_library")
MAPS = {"1": 30, "2": 50, "3": 5, "2:1": 12, "3:2": 3}
SHARES = {"mpich": 0.85, "openmpi": 0.15}
SCRATCH = ("/dev/shm", "/var/tmp")
NAMESPACES = ["unshare", "-rmnpf", "--mount-proc", "--kill-child"]


def write_suite(project, flavor, count):
    """Returns each test's right verdict."""
    chance = random.Random(flavor)
    for source in ("actor.c", "actor.F90"):
        shutil.copy(REPOSITORY / "tests/run" / source, project.root)
    [other] = SHARES.keys() - {flavor}
    build_other = [mpi_program("mpicc", other), "actor.c", "-o", "other"]
    subprocess.run(build_other, cwd=project.root, check=True)
    kinds = [kind for kind in KINDS if (kind, flavor) != ("spawn", "mpich")]  # Debian's can't.
    lines, verdicts = [], {}
    for number in range(count):
        [kind] = chance.choices(kinds, [KINDS[kind][0] for kind in kinds])
        [procs] = chance.choices(list(MAPS), list(MAPS.values()))
        procs = "2" if kind in OF_SEVERAL_RANKS and procs == "1" else procs
        procs = "1" if kind in ("spawn", "full_disk") else procs
        _, verdicts[f"{kind}_{number}"], body = KINDS[kind]
        body = body.replace("RANK", str(chance.randrange(int(procs[0]))))
        fields = [body.replace("SCRIPT", "run = [sh, '-c', "), f"env = {{ N = '{number}' }}"]
        fields += [f"procs = '{procs}'"] * (kind != "lone") + [MORE.get(kind, "timeout = 300")]
        lines.append(f"test {kind}_{number} {{ {', '.join(fields)} }}")
    tests = "\n".join(lines)
    project.recipe(
        "package mpi\nprogram sh\n"
        'executable fortran { sources = ["actor.F90"], uses = [mpi], defines = ["BINDING=90"] }\n'
        f'executable actor {{ sources = ["actor.c"], uses = [mpi]\n{tests}\n}}'
    )
    return verdicts


def leftovers():
    others = [p for p in psutil.process_iter(["status"]) if p.pid != os.getpid()]
    found = [f"left running: {p}" for p in others if p.info["status"] != psutil.STATUS_ZOMBIE]
    return found + [f"left: {place}/{name}" for place in SCRATCH for name in os.listdir(place)]


def kill_a_run(project):
    """Returns what is left of it."""
    command = project.command("test", "--filter", "^(daemon|hang)_", "--timeout", 0)
    shutil.rmtree(project.build / "testing/work")
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | project.env}
    with subprocess.Popen(command, cwd=project.root, **quiet) as runner:
        while runner.poll() is None and not any(project.build.glob("testing/work/*/waiting-*")):
            time.sleep(0.1)
        runner.kill()
    deadline = time.monotonic() + 30
    while leftovers() and time.monotonic() < deadline:
        time.sleep(0.5)
    return leftovers()


def soak(folder, flavor, count):
    project = Project(f"{folder}/{flavor}")
    project.env = mpi_environment(flavor) | {"TMPDIR": "/var/tmp", **LOOPBACK_ONLY}
    del project.env["OMPI_MCA_btl"]  # Simulated nodes need TCP.
    verdicts = write_suite(project, flavor, count)
    project.run("build")
    (project.build / "testing").mkdir()
    small_disk = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", project.build / "testing"]
    subprocess.run(small_disk, check=True)
    start = time.monotonic()
    results = project.results(status=None)
    faults = [
        f"{name}: {results[name]['status']}, {results[name]['reason']}"
        for name, verdict in verdicts.items()
        if results[name]["status"] != verdict
    ]
    counts = dict(collections.Counter(result["status"] for result in results.values()))
    spread = sum(result["nodes"] == "simulated" for result in results.values())
    print(f"{flavor}: {counts}, {spread} on two nodes, {time.monotonic() - start:.0f} s")
    shutil.copytree(project.build / "testing/logs", project.root / "logs")
    faults += leftovers() or kill_a_run(project)
    subprocess.run(["umount", "--lazy", project.build / "testing"], check=True)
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
