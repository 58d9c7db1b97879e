"""Gather a test's files into its log, a piece at a time."""

import contextlib
from collections.abc import Iterator, Sequence

_BLOCK = 1 << 20


def append(path: str, sources: Sequence[tuple[str, bytes]], notes: str) -> Iterator[bool]:
    """Copy files to the log, with a tag before each line. Pauses after each full block."""
    with open(path, "ab") as log:
        for source, tag in sources:
            for block in _tagged(source, tag):
                log.write(block)
                if len(block) >= _BLOCK:
                    yield True
        log.write(notes.encode(errors="replace"))


def _tagged(path: str, tag: bytes) -> Iterator[bytes]:
    at_line_start = True
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        while block := file.read(_BLOCK):
            yield tag * at_line_start + block[:-1].replace(b"\n", b"\n" + tag) + block[-1:]
            at_line_start = block.endswith(b"\n")
    if not at_line_start:
        yield b"\n"
