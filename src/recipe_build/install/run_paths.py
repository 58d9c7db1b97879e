"""Changing the run path of an ELF file in place."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable
from typing import BinaryIO

_DYNAMIC_SECTION = 6
_RUN_PATH_TAGS = (15, 29)  # DT_RPATH and DT_RUNPATH.


def find_run_path(file: BinaryIO) -> tuple[int, str] | None:
    """The offset and text of a file's run path. None if it has none, or isn't ELF."""

    def unpack(layout: str, offset: int) -> tuple[int, ...]:
        file.seek(offset)
        return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

    file.seek(0)
    header = file.read(6)
    if header[:4] != b"\x7fELF":
        return None
    word, order = "Q" if header[4] == 2 else "I", "<" if header[5] == 1 else ">"
    *_, table, _, _, _, _, size, count = unpack(f"3{word}I5H", 24)
    sections = [unpack(f"II4{word}I", table + size * index) for index in range(count)]
    for _, kind, _, _, start, length, strings in sections:
        if kind == _DYNAMIC_SECTION:
            for offset in range(start, start + length, 2 * struct.calcsize(order + word)):
                tag, value = unpack(f"2{word}", offset)
                if tag in _RUN_PATH_TAGS:
                    place = sections[strings][4] + value
                    file.seek(place)
                    return place, os.fsdecode(file.read(1 << 17).partition(b"\0")[0])
    return None


def patch_for(file: BinaryIO, moved: Callable[[str], str]) -> tuple[int, bytes] | None:
    """The offset and bytes that give a file the run path with each folder `moved`.

    Raises ValueError if that is longer than the old one.
    """
    found = find_run_path(file)
    if found is None:
        return None
    offset, old = found
    new = ":".join(dict.fromkeys(map(moved, old.split(":"))))
    if len(os.fsencode(new)) > len(os.fsencode(old)):
        raise ValueError(new)
    # The rest stays: the linker lets a symbol's name share the end of another string.
    return offset, os.fsencode(new) + b"\0"
