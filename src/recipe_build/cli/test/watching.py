"""`recipe test --watch`: the same command again after each save, with `--changed`."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple, NoReturn

import watchfiles

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.cli.arguments import plain_folder
from recipe_build.report.text import one_line
from recipe_build.run.choosing.named_files import named_files
from recipe_build.state import layout, ledger, reads
from recipe_build.state.folder import BuildFolder

_NOT_WITH = ("list", "json", "no_build", "ctest", "archive")
_FIRST_LOOK_MILLISECONDS = 100


class _Inputs(NamedTuple):
    of_build: set[str]
    of_tests: set[str]


def watch(options: argparse.Namespace) -> NoReturn:
    """It ends by a KeyboardInterrupt."""
    for name in (name for name in _NOT_WITH if getattr(options, name)):
        raise RecipeError(f"--watch doesn't go with --{name.replace('_', '-')}")
    folder, _ = plain_folder(options)
    command = [sys.executable, *sys.orig_argv[1:]]
    place = command.index("--watch")
    first = [*command[:place], *command[place + 1 :]]
    again = [*command[:place], "--changed", *command[place + 1 :]]
    if options.failed:  # It would soon leave nothing to run.
        again.remove("--failed")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    command, written = first, set[str]()
    while True:
        began = _file_time(folder)
        _run(command)
        print("\nwatching for saves; Ctrl-C ends", flush=True)
        saved, written = _wait_for_save(folder, began, written)
        more = f" and {len(saved) - 1} more" * (len(saved) > 1)
        print(f"\nchanged: {one_line(shown_path(min(saved)))}{more}", flush=True)
        command = again


def _file_time(folder: BuildFolder) -> int:
    """Now, by the file server's clock."""
    folder.adopt()
    with tempfile.TemporaryFile(dir=folder.private_dir) as file:
        return os.fstat(file.fileno()).st_ctime_ns


def _run(command: Sequence[str]) -> None:
    """In a process of its own, so that no run knows what an earlier one has learnt."""
    process = subprocess.Popen(command)
    try:
        process.wait()
    except KeyboardInterrupt:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)  # Ctrl-C has reached it too, but a signal to this process hasn't.
        process.send_signal(signal.SIGINT)
        process.wait()
        raise


def _wait_for_save(
    folder: BuildFolder, began: int, written_before: Set[str]
) -> tuple[set[str], set[str]]:
    """The files that were saved, and those of the tests that changed during the run.

    One of the latter that changes in two runs in a row is taken to be a test's own output.
    """
    inputs = _inputs(folder)
    known = set(filter(os.path.isfile, inputs.of_build | inputs.of_tests))
    own = set(_folders_below(folder.source_dir))
    others = {os.path.dirname(path) for path in known}
    is_plain = watchfiles.DefaultFilter(ignore_dirs=())

    def counts(change: watchfiles.Change, path: str) -> bool:
        parent, name = os.path.split(path)
        is_visible = not name.startswith((".", "#")) and is_plain(change, path)
        return path in known or (parent in own and is_visible and not _is_made(path))

    written: set[str] | None = None
    for changes in watchfiles.watch(
        *filter(os.path.isdir, own | others),
        watch_filter=counts,
        recursive=False,
        rust_timeout=_FIRST_LOOK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        saved = {path for _, path in changes}
        if written is None:  # Only now, so that no save falls between the run and the watcher.
            written = _changed_since(began, inputs.of_tests)
            saved |= _changed_since(began, inputs.of_build) | (written - written_before)
        if saved:
            return saved, written
    raise KeyboardInterrupt


def _inputs(plain: BuildFolder) -> _Inputs:
    """By their real paths, as far as the last run got to know them."""
    presets = plain.path(layout.PRESETS)
    names = os.listdir(presets) if os.path.isdir(presets) else []
    of_build: set[str] = set()
    of_tests: set[str] = set()
    for folder in (plain, *(BuildFolder(plain.source_dir, f"{presets}/{n}") for n in names)):
        paths = [*ledger.load(folder.build_dir).contents]
        paths += [p for r in reads.load(folder.build_dir) for ps in r.inputs.values() for p in ps]
        if generation := folder.last_generation():
            paths += filter(os.path.isfile, generation.inputs["stamps"])
        of_build.update(os.path.join(folder.build_dir, path) for path in paths)
        with contextlib.suppress(RecipeError):  # It has never been generated.
            tests = folder.manifest().tests
            of_tests.update(path for test in tests for path in named_files(test, plain.source_dir))
    of_build.add(f"{plain.source_dir}/build.recipe")

    def real(paths: set[str]) -> set[str]:
        found = map(os.path.realpath, paths)
        return {path for path in found if not is_within(path, plain.build_dir)}

    return _Inputs(real(of_build), real(of_tests))


def _folders_below(top: str) -> Iterator[str]:
    for folder, subfolders, _ in os.walk(top):
        subfolders[:] = [n for n in subfolders if n[0] != "." and not _is_made(f"{folder}/{n}")]
        yield folder


def _is_made(path: str) -> bool:
    return os.path.basename(path) == "__pycache__" or layout.is_build_folder(path)


def _changed_since(began: int, paths: Set[str]) -> set[str]:
    return {path for path in paths if os.path.isfile(path) and os.stat(path).st_ctime_ns > began}
