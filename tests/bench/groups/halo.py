"""Halo from nothing to its verdicts, and from an edit to the failure that it causes."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import ninja
from goals import note_goal, race
from peers import CMAKES, FOR_OPEN_MPI, RECIPE, configure
from projects import example
from timing import Contender, run

# The one that recipe is installed with, for both sides.
NINJA = Path(ninja.BIN_DIR, "ninja")
JOBS = f"-j{len(os.sched_getaffinity(0))}"
CELLS = {"cpu": "CPU", "ocl": "OPENCL"}  # Those that run without a GPU.


def cache_of(name):
    return Path(f"ccache-{name}").resolve()


def as_contender(name, *command):
    """With a ccache folder of its own."""
    return ["env", f"CCACHE_DIR={cache_of(name)}", f"NINJA={NINJA}", *command]


def from_nothing(source, name):
    def prepare():
        for folder in (source / name, cache_of(name)):
            shutil.rmtree(folder, ignore_errors=True)

    return prepare


def our_commands(source):
    """`build` makes what no test needs, as CMake's `all` does."""
    return [as_contender("build", RECIPE, verb, "-C", source, JOBS) for verb in ("test", "build")]


def their_commands(source, number, *settings):
    settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_MAKE_PROGRAM={NINJA}", *settings]
    ctest = [CMAKES[number] / "ctest", "--test-dir", source / number, JOBS]
    return [
        as_contender(number, *configure(number, source, *settings)),
        as_contender(number, NINJA, "-C", source / number, JOBS),
        as_contender(number, *FOR_OPEN_MPI, *ctest),
    ]


def compiles(name):
    """Those that ccache saw and couldn't answer."""
    said = subprocess.check_output(as_contender(name, "ccache", "--print-stats"), text=True)
    return dict(line.split() for line in said.splitlines())["cache_miss"]


def clean_race(work, options, at_least, *settings):
    source = example("halo")
    contenders = [Contender("recipe", our_commands(source), from_nothing(source, "build"))]
    contenders += [
        Contender(f"CMake {n}", their_commands(source, n, *settings), from_nothing(source, n))
        for n in CMAKES
    ]
    race(work, contenders, options.rounds, at_least)
    print(f"  recipe's compiles: {compiles('build')}")


def halo(options):
    clean_race("Halo, clean build and test", options, 2)


def halo_ccache(options):
    launcher = "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"
    clean_race("The same, with ccache given to CMake too", options, 1.3, launcher)
    print(f"  CMake's compiles: {compiles(list(CMAKES)[-1])}")


def until_failure(commands, cell):
    """Seconds until a line says that one of the cell's tests has failed. The rest isn't timed."""
    start, seconds = time.perf_counter(), None
    for command in commands:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout:
                if not seconds and f" {cell}_" in line and "failed" in line.lower():
                    seconds = time.perf_counter() - start
    return seconds or sys.exit(f"{commands} didn't show that {cell} fails")


def halo_edit(options):
    """The fault is in the file that all cells compile, and in each cell in turn."""
    source, edits = example("halo"), itertools.count()
    contenders = {"recipe": our_commands(source)[:1]}
    from_nothing(source, "build")()
    for number in CMAKES:
        from_nothing(source, number)()
        configuring, *contenders[f"CMake {number}"] = their_commands(source, number)
        run(configuring)
    main = source / "testing/main.cpp"
    right = main.read_text()
    times = {name: [] for name in contenders}
    for send, recv in list(itertools.product(CELLS, repeat=2)) * options.rounds:
        main.write_text(right)
        for commands in contenders.values():
            run(*commands)
        condition = f"#if defined(HALO_SEND_{CELLS[send]}) && defined(HALO_RECV_{CELLS[recv]})"
        fault = f"{condition}\n  passed = false;  // Edit {next(edits)}\n#endif\n  MPI_Finalize();"
        main.write_text(right.replace("  MPI_Finalize();", fault))
        for name, commands in contenders.items():
            times[name].append(until_failure(commands, f"{send}2{recv}"))
    main.write_text(right)
    means = {name: statistics.mean(seconds) for name, seconds in times.items()}
    work = "From an edit to one cell's failure"
    print(f"\n{work} (mean of {len(times['recipe'])})")
    for name, mean in means.items():
        print(f"  {name:<24} wall {mean:8.3f} s   {' '.join(f'{s:.2f}' for s in times[name])}")
    ratio = min(mean for name, mean in means.items() if name != "recipe") / means["recipe"]
    note_goal(work, f"{ratio:.2f}x", "3x or more", ratio >= 3)
