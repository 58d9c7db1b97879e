"""Build the program that runs each rank, and the library that is preloaded into it.

They are in C because one starts for every rank, on nodes that need not have this Python.
"""

import hashlib
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import frozen

from recipe_build.base.diagnostics import warn
from recipe_build.base.programs import run_program
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest

_SOURCES = Path(__file__).parent
# The project's own comes last: it may be a wrapper that links MPI into everything.
_COMPILERS = ("gcc", "clang", "cc")
_FLAGS = {"monitor": [], "mpi_hooks": ["-shared", "-fPIC", "-ldl"]}
_FLAGS |= {"pin": [], "yield_hook": ["-shared", "-fPIC", "-ldl"]}


@frozen
class Monitor:
    program: str
    hooks: str
    local_hooks: str  # The same, by a path that LD_PRELOAD can hold, on this machine only.

    @property
    def pin(self) -> str:
        return os.path.join(os.path.dirname(self.program), "pin")

    def yield_hook(self, remote: bool) -> str:
        return os.path.join(
            os.path.dirname(self.hooks if remote else self.local_hooks), "yield_hook"
        )


def build_monitor(manifest: Manifest, parent: str, temporary_root: str) -> Monitor | None:
    """Kept in a folder of `parent`, which the nodes can see. None if no compiler can make it."""
    texts = [(_SOURCES / f"{name}.c").read_bytes() for name in _FLAGS]
    digest = hashlib.sha256(b"".join([*texts, os.uname().machine.encode()])).hexdigest()[:12]
    packed = os.path.join(manifest.build_dir, layout.PACKED_MONITOR, name := f".monitor-{digest}")
    folder = packed if os.path.isdir(packed) else os.path.join(parent, name)
    monitor = Monitor(f"{folder}/monitor", f"{folder}/mpi_hooks", f"{temporary_root}/mpi_hooks")
    os.symlink(monitor.hooks, monitor.local_hooks)
    os.symlink(monitor.yield_hook(remote=True), monitor.yield_hook(remote=False))
    if all(os.path.exists(f"{folder}/{name}") for name in _FLAGS):
        return monitor
    problem = "found no C compiler"
    own = manifest.compilers.get("c", {}).get("path", "")
    for compiler in filter(None, map(shutil.which, [*_COMPILERS, own])):
        try:
            if not (problem := _compile(compiler, folder)):
                return monitor
        except OSError as error:
            problem = str(error.strerror)
    warn(f"ranks run without their monitor, so fewer of their faults are seen: {problem}")
    return None


def _compile(compiler: str, folder: str) -> str:
    """What went wrong, if anything."""
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, ThreadPoolExecutor() as threads:
        commands = [
            [compiler, "-std=gnu99", "-o", f"{scratch}/{name}", f"{_SOURCES / name}.c", *flags]
            for name, flags in _FLAGS.items()
        ]
        for done in threads.map(run_program, commands):
            if not done.ok:
                return f"{compiler} failed: {done.stderr.strip()[-300:]}"
        for name in _FLAGS:
            os.replace(os.path.join(scratch, name), os.path.join(folder, name))
    return ""
