"""Build the program that runs each rank, and the libraries that are preloaded into tests.

They are in C because one starts for every rank, on nodes that need not have this Python.
"""

import contextlib
import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import frozen

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.base.files import user_cache_folder
from recipe_build.base.inputs import stamp
from recipe_build.base.programs import run_program
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest

_SOURCES = Path(__file__).parent
# The project's own comes last: it may be a wrapper that links MPI into everything.
_COMPILERS = ("gcc", "clang", "cc")
_LIBRARY = ("-shared", "-fPIC", "-ldl")
# A crashed process can't safely load an unwinder.
_STACK_HOOKS = ("stack_hooks.c", *_LIBRARY, "-static-libgcc", "-funwind-tables")
_MPI_HOOKS = ("mpi_hooks.c", "mpi_library.c", "mpi_calls.c", "mpi_waits.c", *_STACK_HOOKS)
_ARGUMENTS = {
    "monitor": ("monitor.c", "output.c", "pmi.c", "answers.c"),
    "pin": ("pin.c",),
    "yield_hook": ("yield_hook.c", *_LIBRARY),
    "stack_hooks": _STACK_HOOKS,
    "mpi_hooks": _MPI_HOOKS,
    "strict_hooks": ("-DSTRICT", "-pthread", "mpi_strict.c", *_MPI_HOOKS),
}


@frozen
class Monitor:
    program: str
    hooks: str
    local_hooks: str  # The same, by a path that LD_PRELOAD can hold, on this machine only.

    @property
    def pin(self) -> str:
        return os.path.join(os.path.dirname(self.program), "pin")

    @property
    def stack_hooks(self) -> str:
        """The part of `hooks` that has nothing to do with MPI."""
        return os.path.join(os.path.dirname(self.program), "stack_hooks")

    def yield_hook(self, remote: bool) -> str:
        return os.path.join(
            os.path.dirname(self.hooks if remote else self.local_hooks), "yield_hook"
        )


def build_monitor(
    manifest: Manifest, parent: str, temporary_root: str, strict: bool = False
) -> Monitor | None:
    """Kept in a folder of `parent`, which the nodes can see. None if no compiler can make it."""
    folder, hooks = _folder(manifest, parent), "strict_hooks" if strict else "mpi_hooks"
    if problem := _build(manifest, folder, ["monitor", "pin", "yield_hook", "stack_hooks", hooks]):
        if strict:
            raise RecipeError(f"--mpi-strict needs a library that could not be built: {problem}")
        warn(f"ranks run without their monitor, so fewer of their faults are seen: {problem}")
        return None
    _link(folder, temporary_root, "yield_hook")
    return Monitor(f"{folder}/monitor", f"{folder}/{hooks}", _link(folder, temporary_root, hooks))


def build_stack_hooks(manifest: Manifest, parent: str, temporary_root: str) -> str | None:
    """All that a test without ranks needs, by a path that LD_PRELOAD can hold."""
    folder = _folder(manifest, parent)
    problem = _build(manifest, folder, ["stack_hooks"])
    return None if problem else _link(folder, temporary_root, "stack_hooks")


def build_all(manifest: Manifest, parent: str) -> str | None:
    """For a machine that may have no compiler. Gives their folder."""
    folder = _folder(manifest, parent)
    if problem := _build(manifest, folder, list(_ARGUMENTS)):
        warn(f"the archive has no monitor for its ranks: {problem}")
    return None if problem else folder


def _folder(manifest: Manifest, parent: str) -> str:
    texts = [path.read_bytes() for path in sorted(_SOURCES.glob("*.[ch]"))]
    digest = hashlib.sha256(b"".join([*texts, os.uname().machine.encode()])).hexdigest()[:12]
    packed = os.path.join(manifest.build_dir, layout.PACKED_MONITOR, name := f".monitor-{digest}")
    return packed if os.path.isdir(packed) else os.path.join(parent, name)


def _link(folder: str, temporary_root: str, name: str) -> str:
    with contextlib.suppress(FileExistsError):
        os.symlink(f"{folder}/{name}", f"{temporary_root}/{name}")
    return f"{temporary_root}/{name}"


def _build(manifest: Manifest, folder: str, wanted: Sequence[str]) -> str:
    """What went wrong, if anything."""
    if not (names := [name for name in wanted if not os.path.exists(f"{folder}/{name}")]):
        return ""
    problem = "found no C compiler"
    own = manifest.compilers.get("c", {}).get("path", "")
    for compiler in filter(None, map(shutil.which, [*_COMPILERS, own])):
        try:
            if not (problem := _compile(compiler, folder, names)):
                break
        except OSError as error:
            problem = str(error.strerror)
    return problem


def _compile(compiler: str, folder: str, names: Sequence[str]) -> str:
    """It takes most of a second, so the user's cache has a copy for the next build folder."""
    os.makedirs(folder, exist_ok=True)
    # A home may be shared by machines of several kinds.
    maker = f"{os.path.basename(folder)} {stamp(compiler)} {platform.libc_ver()}"
    cache = f"{user_cache_folder()}/monitor/{hashlib.sha256(maker.encode()).hexdigest()[:16]}"

    def make(name: str) -> str:
        with contextlib.suppress(OSError):
            _copy(f"{cache}/{name}", folder)
            return ""
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            made = os.path.abspath(f"{scratch}/{name}")
            command = [os.path.abspath(compiler), "-std=gnu99", "-o", made, *_ARGUMENTS[name]]
            if not (done := run_program(command, cwd=str(_SOURCES))).ok:
                return f"{compiler} failed: {done.stderr.strip()[-300:]}"
            with contextlib.suppress(OSError):
                os.makedirs(cache, exist_ok=True)
                _copy(made, cache)
            os.replace(made, f"{folder}/{name}")
        return ""

    with ThreadPoolExecutor() as threads:
        return next(filter(None, list(threads.map(make, names))), "")


def _copy(path: str, folder: str) -> None:
    """The copy appears whole, or not at all."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.replace(shutil.copy(path, scratch), f"{folder}/{os.path.basename(path)}")
