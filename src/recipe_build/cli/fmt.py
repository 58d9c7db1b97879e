"""`recipe fmt`: lay out recipes in the canonical way."""

from __future__ import annotations

import argparse
import codecs
import difflib
import io
import os
import sys
from collections.abc import Iterator

from recipe_build.base.diagnostics import RecipeError, Source, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import decode, working_folder, write_atomically
from recipe_build.base.limits import FILE_BYTES
from recipe_build.state import layout
from recipe_build.state.location import find_project
from recipe_build.syntax.format import format_source

EPILOG = """\
Exit status: 1 if --check or --diff found a difference; 2 if a file could not be read, parsed or
written. Such a file is left as it was, and the others are still done."""

_STDIN = "-"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a file, a folder to search, or - to filter standard input (default: the project)",
    )
    parser.add_argument("--check", action="store_true", help="only list the files that differ")
    parser.add_argument("--diff", action="store_true", help="only show the changes, as a patch")
    parser.add_argument(
        "-C", dest="project", metavar="DIR", help="the project (default: found from here upwards)"
    )


def run(options: argparse.Namespace) -> ExitCode:
    status = ExitCode.OK
    for path in _files(options.files or [find_project(options.project, working_folder())]):
        try:
            if _format(path, options) and (options.check or options.diff):
                status = max(status, ExitCode.FAILED)
        except RecipeError as error:
            print(error, file=sys.stderr)
            status = ExitCode.MISTAKE
    return status


def _files(arguments: list[str]) -> list[str]:
    by_real_path: dict[str, str] = {}
    for argument in arguments:
        if argument == _STDIN:
            by_real_path[_STDIN] = _STDIN
            continue
        path = os.path.abspath(argument)
        for file in _recipes_below(path) if os.path.isdir(path) else [path]:
            by_real_path.setdefault(os.path.realpath(file), file)
    return list(by_real_path.values())


def _recipes_below(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and not layout.is_build_folder(os.path.join(folder, name))
        )
        paths = (os.path.join(folder, name) for name in sorted(names) if name.endswith(".recipe"))
        yield from filter(os.path.isfile, paths)


def _format(path: str, options: argparse.Namespace) -> bool:
    """Whether the file differed."""
    name = "<stdin>" if path == _STDIN else path
    old = _read(path)
    new = format_source(Source(name, decode(old, name))).encode()
    if old.startswith(codecs.BOM_UTF8):
        new = codecs.BOM_UTF8 + new
    if options.diff:
        sys.stdout.buffer.writelines(_patch(old, new, os.fsencode(shown_path(name))))
    elif options.check:
        if new != old:
            print(f"{shown_path(name)} is not formatted")
    elif path == _STDIN:
        sys.stdout.buffer.write(new)
    elif new != old:
        if not os.path.isfile(path) or not os.access(path, os.W_OK):
            raise RecipeError(f"cannot write {shown_path(path)}: it is not a writable file")
        write_atomically(os.path.realpath(path), new, sync=True)
        print(f"formatted {shown_path(path)}")
    return new != old


def _read(path: str) -> bytes:
    try:
        with open(0 if path == _STDIN else path, "rb", closefd=path != _STDIN) as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise RecipeError(f"cannot read {shown_path(path)}: {error.strerror}") from None
    if len(data) > FILE_BYTES:
        raise RecipeError(f"{shown_path(path)} is larger than the limit of {FILE_BYTES:,} bytes")
    return data


def _patch(old: bytes, new: bytes, name: bytes) -> Iterator[bytes]:
    label = name + b"\t" * (b" " in name)  # The tab tells `patch` where such a name ends.
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, label, label):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
