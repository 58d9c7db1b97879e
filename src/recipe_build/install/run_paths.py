"""Changing the run path of an ELF file in place."""

import os
from collections.abc import Callable
from typing import BinaryIO

from elftools.common.exceptions import ELFError
from elftools.common.utils import parse_cstring_from_stream
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile


def find_run_path(file: BinaryIO) -> tuple[int, str] | None:
    """The offset and text of a file's run path. None if it has none, or isn't ELF."""
    try:
        elf = ELFFile(file)
    except ELFError:
        return None
    for section in elf.iter_sections():
        if isinstance(section, DynamicSection):
            strings = elf.get_section(section["sh_link"])
            for tag in section.iter_tags():
                if tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
                    offset = strings["sh_offset"] + tag["d_val"]
                    # Read as bytes, since the tag's own text is lossy for a path that isn't UTF-8.
                    return offset, os.fsdecode(parse_cstring_from_stream(file, offset) or b"")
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
