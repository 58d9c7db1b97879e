"""Whether a test's program uses a runtime, for what its declaration doesn't say."""

import functools
import mmap
import os
import re

from recipe_build.run.choosing.loaded_libraries import ask_loader
from recipe_build.state.manifest import Test

OPENMP = rb"lib(gomp|omp|iomp5|nvomp|craymp)\.so"
GPUS = {
    "cuda": rb"lib(cuda|cudart)\.so",
    "hip": rb"lib(amdhip64|hsa-runtime64)\.so",
    "intel": rb"lib(sycl|ze_loader)\.so",
}


def loads(test: Test, libraries: bytes) -> bool:
    """`libraries` is a pattern for their names. Any program in its command counts."""
    search_path = test.preset_env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))
    for program in filter(_is_program, test.command):
        loaded = _loaded_by(program, search_path)
        # A runtime that is linked statically, as CUDA's is, still names the library that it opens.
        own = [program, *{*loaded}.intersection(test.inputs)]
        by_name = re.search(libraries, os.fsencode(" ".join(loaded)))
        if by_name or any(_mentions(path, libraries) for path in own):
            return True
    return False


def _is_program(word: str) -> bool:
    return os.path.isabs(word) and os.path.isfile(word) and os.access(word, os.X_OK)


@functools.cache
def _loaded_by(program: str, search_path: str) -> list[str]:
    loaded = ask_loader(program, search_path)
    return loaded.found + loaded.missing


@functools.cache
def _mentions(path: str, pattern: bytes) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return re.search(pattern, data) is not None
    except (OSError, ValueError):
        return False
