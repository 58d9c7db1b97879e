"""Keep what a test made, for comparisons that come after its folder or its output is gone."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from recipe_build.base.files import write_atomically
from recipe_build.run.comparing.difference import Product

_BLOCK = 1 << 20


def kept(product: Product, folder: str) -> str:
    """Gives the path of its copy in the folder."""
    path = os.path.join(folder, f"files/{product.file}" if product.file else "stdout")
    write_atomically(path, blocks_of(product.paths, whole_lines=not product.file))
    return path


def blocks_of(paths: Iterable[str], whole_lines: bool = False) -> Iterator[bytes]:
    """With `whole_lines`, each file starts on a line of its own."""
    for path in paths:
        last = b"\n"
        with open(path, "rb") as file:
            while block := file.read(_BLOCK):
                yield (last := block)
        if whole_lines and not last.endswith(b"\n"):
            yield b"\n"
