"""Ninja's own records: which commands succeeded, and what their depfiles named."""

import os
import struct
from array import array
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from recipe_build.base.diagnostics import warn
from recipe_build.base.spans import TimeSpan
from recipe_build.state import layout

_NO_COMMAND = "0"
_DEPS_SIGNATURE = b"# ninjadeps\n"
_DEPS_HEADER = _DEPS_SIGNATURE + struct.pack("=i", 4)  # The format of Ninja 1.10 and later.
_LISTS_INPUTS = 1 << 31


class Run(NamedTuple):
    """The last time that an output's command succeeded."""

    start: str  # This and `end` are milliseconds into its build.
    end: str
    date: int  # A file time: the command's start, or in Ninja 1.11 and with `restat` the output's.
    command_hash: str

    @property
    def is_distrusted(self) -> bool:
        return self.command_hash == _NO_COMMAND


def last_runs(build_dir: str) -> dict[str, Run]:
    try:
        with open(f"{build_dir}/{layout.NINJA_LOG}", "rb") as file:
            rows = [line.split("\t") for line in os.fsdecode(file.read()).split("\n")]
    except OSError:
        return {}
    is_cmakes = os.path.exists(f"{build_dir}/{layout.CMAKE_RECORD}")
    is_built = _is_inside if is_cmakes else layout.is_built
    return {
        row[3]: Run(row[0], row[1], int(row[2]), row[4])
        for row in rows
        if len(row) == 5 and row[2].isdecimal() and is_built(row[3])
    }


def steps_since(build_dir: str, before: Mapping[str, Run], origin: float) -> list[TimeSpan]:
    """The commands of the Ninja that started at `origin`. Each is named by its first output."""
    new: dict[Run, str] = {}
    for output, run in last_runs(build_dir).items():
        if run != before.get(output):
            new.setdefault(run, output)
    return [
        TimeSpan("step", output, origin + int(run.start) / 1000, origin + int(run.end) / 1000)
        for run, output in new.items()
    ]


def _is_inside(path: str) -> bool:
    return not path.startswith(("/", "../")) and path != layout.NINJA_FILE


def distrust(build_dir: str, outputs: Iterable[str]) -> None:
    """Make any later Ninja run these outputs' commands again, until they succeed.

    They are logged as made by another command. The files stay, so a test can go on using them, and
    one that comes out the same rebuilds nothing more.
    """
    outputs = list(outputs)
    runs = last_runs(build_dir) if outputs else {}
    lines = [
        f"\n{run.start}\t{run.end}\t{run.date}\t{output}\t{_NO_COMMAND}"
        for output in outputs
        if (run := runs.get(output))
    ]
    if lines:
        before = os.stat(path := f"{build_dir}/{layout.NINJA_LOG}")
        with open(path, "ab") as file:
            file.write(os.fsencode("".join(lines) + "\n"))
        if before.st_mtime_ns > os.stat(path).st_mtime_ns:  # It shows that a clock was ahead.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def discovered_inputs(build_dir: str) -> dict[str, list[str]]:
    """What each output's depfile named. As text, from `ninja -t deps`, it is 20 times as large."""
    try:
        with open(f"{build_dir}/{layout.NINJA_DEPS}", "rb") as file:
            data = file.read()
    except OSError:
        return {}
    if not data.startswith(_DEPS_HEADER):
        if data.startswith(_DEPS_SIGNATURE) and len(data) > len(_DEPS_HEADER):
            warn("this Ninja's list of headers has an unknown format, so they go by dates alone")
        return {}
    paths: list[str] = []
    inputs: dict[str, list[str]] = {}
    position = len(_DEPS_HEADER)
    try:
        while True:
            (head,) = struct.unpack_from("=I", data, position)
            size = head & ~_LISTS_INPUTS
            (record,) = struct.unpack_from(f"{size}s", data, position + 4)
            position += 4 + size
            if head & _LISTS_INPUTS:
                output, _, _, *numbers = array("I", record)  # Two words hold a date.
                inputs[paths[output]] = [paths[number] for number in numbers]
            else:
                paths.append(os.fsdecode(record[:-4].rstrip(b"\0")))  # It ends in a checksum.
    except (struct.error, ValueError, IndexError):
        return inputs  # The end, or damage, where Ninja stops too.
