"""`fortran_scan SOURCE RESULT COMMAND...`: read one source, which COMMAND would preprocess."""

from __future__ import annotations

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence

from recipe_build.tools.depfile import resolved, write_depfile
from recipe_build.tools.fortran_records import PREPROCESSED, Scan, run_step, store
from recipe_build.tools.fortran_source import FIXED_SUFFIXES, Contents, Dialect

_SWITCHES = {
    "fixed": r"-ffixed(-form)?|-f fixed|-fixed|-FI|-nofree|-Mfixed|-Mnofree(form)?",
    "free": r"-ffree(-form)?|-f free|-free|-FR|-nofixed|-Mfree(form)?",
    "preprocess": r"-cpp|-fpp|-Mpreprocess|f(95|77)-cpp-input|-e ?[TZ]",
    "raw": r"-nocpp|-nofpp|-d ?[TZ]",
    "openmp": r"-fopenmp(-simd|=.*)?|-qopenmp|-fiopenmp|-mp(=.*)?|-h ?omp",
    "serial": r"-fno-openmp|-qno-openmp|-nomp|-h ?noomp",
}
_LINE_LENGTH = re.compile(
    r"(?:-ffixed-line-length[-=]|-extend[-_]source[ =]|-N ?|-(?=132))(\d+|none)"
    r"|-Mextend|-extend[-_]source"
)


def scan(source: str, result: str, *command: str) -> None:
    suffix = os.path.splitext(source)[1]
    dialect = Dialect(
        _switched(command, "fixed", "free", suffix.lower() in FIXED_SUFFIXES),
        _line_length(command),
        _switched(command, "openmp", "serial", False),
    )
    included: dict[str, None] = {}
    folders = _include_folders(command)
    if _switched(command, "preprocess", "raw", suffix.isupper() or suffix == ".fpp"):
        text = _preprocessed(command, result + PREPROCESSED)
        marked = re.findall(r'^#(?:line)? *\d+ "(.*)"', text, re.MULTILINE)
        paths = [re.sub(r"\\(.)", r"\1", path) for path in dict.fromkeys(marked)]
        paths = paths or _named_headers(source, folders)
        included = dict.fromkeys(p for p in paths if p != source and os.path.isfile(p))
    else:
        text = _read(source)
    contents = Contents()

    def follow(text: str, folder: str) -> None:
        for name in contents.read(text, dialect):
            path = _first_file(name, [os.path.dirname(source), folder, *folders])
            if path and path not in included:
                included[path] = None
                follow(_read(path), os.path.dirname(path))

    follow(text, os.path.dirname(source))
    includes = list(map(resolved, included))
    provides, requires = set(contents.provides), set(contents.requires)
    found = Scan(source, sorted(provides), sorted(requires - provides), includes, folders)
    write_depfile(f"{result}.d", includes)
    store(result, found)


def _flags(command: Sequence[str]) -> list[str]:
    """Each word, and after it the same with the next one, which may be its value."""
    return [flag for pair in itertools.pairwise(command) for flag in (pair[0], " ".join(pair))]


def _switched(command: Sequence[str], on: str, off: str, default: bool) -> bool:
    given = [f for f in _flags(command) if re.fullmatch(f"{_SWITCHES[on]}|{_SWITCHES[off]}", f)]
    return bool(re.fullmatch(_SWITCHES[on], given[-1])) if given else default


def _line_length(command: Sequence[str]) -> int | None:
    found = filter(None, map(_LINE_LENGTH.fullmatch, _flags(command)))
    lengths = ["72", *(each[1] or "132" for each in found)]
    return int(lengths[-1].replace("none", "0")) or None


def _named_headers(source: str, folders: Sequence[str]) -> list[str]:
    """Where the preprocessor doesn't say what it read: all that an `#include` names."""
    files = [source]
    for file in files:
        for name in re.findall(r'(?m)^ *# *include *["<](.+?)[">]', _read(file)):
            path = _first_file(name, [os.path.dirname(file), *folders])
            if path and (path := os.path.normpath(path)) not in files:
                files.append(path)
    return files


def _include_folders(command: Sequence[str]) -> list[str]:
    pairs = zip(command, [*command[1:], ""], strict=True)
    return [word[2:] or following for word, following in pairs if word.startswith("-I")]


def _first_file(name: str, folders: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def _preprocessed(command: Sequence[str], file: str) -> str:
    done = subprocess.run(command, capture_output=True)
    if done.returncode:  # Warnings are left for the compile to show.
        sys.stderr.buffer.write(done.stderr)
        raise SystemExit(1)
    if file not in command:
        return os.fsdecode(done.stdout)
    text = _read(file)
    os.unlink(file)
    return text


if __name__ == "__main__":
    run_step(scan)
