"""`hidden_reads OBJECT SOURCE`: add to a compile's depfile what the compiler left out of it.

Those are the headers of all but one of its passes, and the files that the assembler read.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from recipe_build.state import layout
from recipe_build.tools import tool_command
from recipe_build.tools.depfile import prerequisites, resolved, write_depfile

HEADER_LIST = ".headers"  # After an object's name.
ASSEMBLER_DEPFILE = "@ASSEMBLER_DEPFILE@"

DIRECTIVE = re.compile(r'(?i)\.(?:incbin|include)(?:[\s"\\]|$)')
NAMED_FILE = re.compile(r'(?i)\.(incbin|include)(?:\s|\\t)*\\?"([^"\\\n]+)\\?"')
_BETWEEN_LITERALS = re.compile(r'(?<!\\)"\s*"')


class Recompile(NamedTuple):
    """How to compile the sources of one folder of objects again."""

    command: Sequence[str]  # Up to its files.
    assembler_flags: Sequence[str]  # They make it write ASSEMBLER_DEPFILE; none if it can't.


def script() -> str:
    """For Ninja to run in this tool's place."""
    text = Path(__file__).with_suffix(".sh").read_text("utf-8")
    return text.replace("@TOOL@", shlex.join(tool_command("hidden_reads")))


def complete_depfile(output: str, source: str) -> None:
    listed = _listed_in(f"{output}.d")
    # Some passes read temporary files, and a failed compile leaves its list behind.
    headers = [re.sub(r'\\([\\"])', r"\1", h) for h in _read(output + HEADER_LIST).splitlines()]
    files = dict.fromkeys([*(listed or [source]), *map(resolved, filter(os.path.isfile, headers))])
    if any(DIRECTIVE.search(_read(file)) for file in files):
        recompile = _recompile_of(output)
        found = _ask_assembler(recompile, source) or _named_in_text(recompile, source)
        # Ninja knows a generated file only by its path from the build folder.
        files |= dict.fromkeys(resolved(path).removeprefix(f"{os.getcwd()}/") for path in found)
    write_depfile(f"{output}.d", files)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(output + HEADER_LIST)


def _recompile_of(output: str) -> Recompile:
    folder = "/".join(output.split("/")[:2])
    with open(layout.RECOMPILES, "rb") as file:
        return Recompile(*json.load(file)[folder])


def _ask_assembler(recompile: Recompile, source: str) -> list[str]:
    """In a compile of its own: these flags would change the object, or clash at an LTO link."""
    if not recompile.assembler_flags:
        return []
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        depfile = f"{folder}/assembled.d"
        flags = [flag.replace(ASSEMBLER_DEPFILE, depfile) for flag in recompile.assembler_flags]
        _run([*recompile.command, *flags, "-o", f"{folder}/assembled.o", "-c", source])
        listed = _listed_in(depfile)
    # It also lists its temporary input, and the bare name in a `.file` directive.
    return [source, *filter(os.path.isfile, listed)] if listed else []


def _named_in_text(recompile: Recompile, source: str) -> Iterator[str]:
    """Where no assembler tells. This misses a name that one of the assembler's macros supplies."""
    command = recompile.command
    pairs = zip(command, [*command[1:], ""], strict=True)
    folders = ["", *(word[2:] or following for word, following in pairs if word.startswith("-I"))]
    texts = [_read(source) if source.endswith(".s") else _run([*command, "-E", source])]
    seen = set()
    for text in texts:
        for directive, name in NAMED_FILE.findall(_BETWEEN_LITERALS.sub("", text)):
            path = next(filter(os.path.isfile, (os.path.join(f, name) for f in folders)), None)
            if path and path not in seen:
                seen.add(path)
                texts += [_read(path)] if directive.lower() == "include" else []
                yield path


def _run(command: Sequence[str]) -> str:
    """The real compile has shown all warnings."""
    environment = os.environ | {"CCACHE_DISABLE": "1"}
    return os.fsdecode(subprocess.run(command, capture_output=True, env=environment).stdout)


def _listed_in(depfile: str) -> list[str]:
    """No compiler writes one for plain assembly."""
    return prerequisites(depfile) if os.path.exists(depfile) else []


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


if __name__ == "__main__":
    try:
        complete_depfile(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
