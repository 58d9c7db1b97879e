"""Drive the real `recipe test` over tests that are given as manifest entries."""

import functools
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

import psutil

from recipe_build.state import manifest
from support import Project, mpi_program, tool

HERE = Path(__file__).parent


def shell(name, script, **fields):
    return {"name": name, "command": ["/bin/sh", "-c", script], **fields}


def log_of(result):
    return Path(result["log"]).read_text(errors="replace")


def statuses(results):
    return {name: result["status"] for name, result in results.items()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Suite(Project):
    def __init__(self, root, temporary):
        super().__init__(root)
        self.mpis = {}
        self.temporary = Path(temporary)
        self.env = {"TMPDIR": str(temporary), "SUITE": str(self.root)}
        self.build.mkdir()

    def declare(self, *tests, profile="release"):
        header = manifest.Manifest("demo", str(self.root), str(self.build), profile, (), self.mpis)
        (self.build / "tests.json").write_text("".join(manifest.serialize(header, tests)))

    def command(self, _, *arguments):
        driver = [sys.executable, str(HERE / "prebuilt.py"), str(self.build / "tests.json")]
        return [*driver, *map(str, arguments)]

    def listed(self, *arguments):
        return self.run("test", "--list", *arguments).stdout.splitlines()

    def start(self, *arguments):
        return subprocess.Popen(
            self.command("test", *arguments),
            cwd=self.root,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def leftovers(self):
        """The processes and temporary files that runs of this suite have left."""
        found = list(self.temporary.iterdir())
        for process in psutil.process_iter(["environ", "cmdline"]):
            if (process.info["environ"] or {}).get("SUITE") == str(self.root):
                found.append(process.info["cmdline"])
        return found


class MpiSuite(Suite):
    """Its tests run actor.c, built with one of the MPI libraries."""

    def use(self, flavor, programs):
        self.flavor = flavor
        self.programs = programs
        self.actor = compiled(programs, mpi_program("mpicc", flavor), "actor.c")
        self.launcher = tool(mpi_program("mpiexec", flavor))
        self.mpis["mpi"] = manifest.Mpi(flavor, None, [self.launcher], self.actor)
        return self

    def test(self, name, procs, *arguments, **fields):
        ranks, _, ppn = str(procs).partition(":")
        command = [self.actor, *map(str, arguments)]
        layout = {"ranks": int(ranks), "ppn": int(ppn or ranks), "mpi": "mpi"}
        return {"name": name, "command": command, **layout, **fields}


@functools.cache
def compiled(folder, compiler, source, *flags):
    name = (
        f"{Path(compiler).name}-{Path(source).stem}-{zlib.crc32(repr((compiler, flags)).encode())}"
    )
    program = Path(folder) / name
    subprocess.run([tool(compiler), "-g", HERE / source, "-o", program, *flags], check=True)
    return str(program)
