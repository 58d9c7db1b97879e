"""`command OPTION... -- WORD...`: run a recipe's `command` in its folder, as if for the first time.

What an earlier run left must not stand in for an output, or be found by an `#include`.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from recipe_build.tools import depfile


class _Written(NamedTuple):
    digest: bytes
    mode: int
    date: int


def run(options: argparse.Namespace, words: Sequence[str]) -> int:
    outputs: list[str] = options.output
    declared = [*outputs, *filter(None, [options.depfile])]
    before = {output: _written(output) for output in outputs}
    files = [entry.name for entry in os.scandir() if not entry.is_dir(follow_symlinks=False)]
    # Other folders stay: a build within the command keeps its state there.
    _remove([*declared, *files])
    with open(outputs[0], "wb") if options.capture else contextlib.nullcontext() as stdout:
        # The shell also starts a script that has no `#!` line.
        status = subprocess.run(
            ["/bin/sh", "-c", 'exec "$@"', "sh", *words], stdout=stdout
        ).returncode
    missing = [name for name in declared if not os.path.exists(name)]
    if status or missing:
        _remove(outputs)  # Ninja's log may still vouch for one that is half written.
        if status < 0:
            print(f"command {options.name} was killed: {signal.strsignal(-status)}")
        elif status == 0:
            print(f"command {options.name} did not write {missing[0].removeprefix('./')}")
        return max(status, 1)
    if not outputs:
        return 0
    if options.depfile:
        depfile.translate(options.depfile, options.build_dir, f"{outputs[0]}{depfile.SUFFIX}")
    known = {*map(os.path.normpath, declared), os.path.normpath(outputs[0]) + depfile.SUFFIX}
    # An output may only mark that other files were written, and then its date is what counts.
    wrote_no_more = all(path in known for path in _files_below("."))
    for output in outputs:
        _set_date(output, before[output] if wrote_no_more else None)
    return 0


def _written(path: str) -> _Written | None:
    """None for a link, a folder or an empty file, which say little of what a command did."""
    if os.path.islink(path) or not os.path.isfile(path) or not (status := os.stat(path)).st_size:
        return None
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return _Written(digest, status.st_mode, status.st_mtime_ns)


def _set_date(output: str, before: _Written | None) -> None:
    """An unchanged output keeps its date, and rebuilds nothing. Any other must look new."""
    if os.path.islink(output) or (os.path.isfile(output) and os.stat(output).st_nlink > 1):
        return  # The date is another file's.
    now = before and _written(output)
    if before and now and (now.digest, now.mode) == (before.digest, before.mode):
        os.utime(output, ns=(before.date, before.date))
    else:
        os.utime(output)


def _files_below(top: str) -> Iterator[str]:
    for folder, _, names in os.walk(top):
        yield from (os.path.normpath(f"{folder}/{name}") for name in names)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--name")
    parser.add_argument("--output", action="append", default=[])
    parser.add_argument("--capture", action="store_true")
    parser.add_argument("--depfile")
    parser.add_argument("--build-dir")
    end = arguments.index("--")
    try:
        return run(parser.parse_args(arguments[:end]), arguments[end + 1 :])
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
