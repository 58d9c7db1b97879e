"""`fortran_scan SOURCE RESULT COMMAND...`: read one source as COMMAND would compile it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence

from recipe_build.tools.depfile import resolved, write_depfile
from recipe_build.tools.fortran_records import Scan, run_step, store
from recipe_build.tools.fortran_source import Contents, Dialect

_FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")
_SWITCHES = {
    "fixed": ["-ffixed-form", "-fixed", "-Mfixed"],
    "free": ["-ffree-form", "-free", "-Mfree"],
    "preprocess": ["-cpp", "-fpp", "-Mpreprocess", "f95-cpp-input", "f77-cpp-input"],
    "raw": ["-nocpp", "-nofpp"],
    "openmp": ["-fopenmp", "-fopenmp-simd", "-qopenmp", "-fiopenmp", "-mp"],
    "serial": ["-fno-openmp"],
}


def scan(source: str, result: str, *command: str) -> None:
    suffix = os.path.splitext(source)[1]
    dialect = Dialect(
        _switched(command, "fixed", "free", suffix.lower() in _FIXED_SUFFIXES),
        _line_length(command),
        _switched(command, "openmp", "serial", False),
    )
    included: dict[str, None] = {}
    if _switched(command, "preprocess", "raw", suffix.isupper() or suffix == ".fpp"):
        text = _preprocessed(command, source)
        marked = re.findall(r'^#(?:line)? *\d+ "(.*)"', text, re.MULTILINE)
        paths = (re.sub(r"\\(.)", r"\1", path) for path in dict.fromkeys(marked))
        included = dict.fromkeys(p for p in paths if p != source and os.path.isfile(p))
    else:
        text = _read(source)
    folders = _include_folders(command)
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


def _switched(command: Sequence[str], on: str, off: str, default: bool) -> bool:
    given = [word for word in command if word in _SWITCHES[on] or word in _SWITCHES[off]]
    return given[-1] in _SWITCHES[on] if given else default


def _line_length(command: Sequence[str]) -> int | None:
    lengths = re.findall(r"-ffixed-line-length[-=](\d+|none)", " ".join(command)) or ["72"]
    return int(lengths[-1].replace("none", "0")) or None


def _include_folders(command: Sequence[str]) -> list[str]:
    pairs = zip(command, [*command[1:], ""], strict=True)
    return [word[2:] or following for word, following in pairs if word.startswith("-I")]


def _first_file(name: str, folders: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def _preprocessed(command: Sequence[str], source: str) -> str:
    done = subprocess.run([*command, "-E", source], capture_output=True)
    if done.returncode:  # Warnings are left for the compile to show.
        sys.stderr.buffer.write(done.stderr)
        raise SystemExit(1)
    return os.fsdecode(done.stdout)


if __name__ == "__main__":
    run_step(scan)
