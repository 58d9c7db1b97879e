"""What FindMPI gave to CMake's targets. A recipe's `package mpi` asks the same library itself."""

import re
from collections.abc import Mapping

from recipe_build.adopt.comparison.reading.shell import words_of

_ENTRY = re.compile(
    r"MPI_.+_(LIBRARY|(COMPILE|LINK)_(OPTIONS|FLAGS|DEFINITIONS)|(HEADER|MODULE)_DIR|INCLUDE_DIRS)"
)


def mpi_words(cache: Mapping[str, str]) -> list[str]:
    """Flags, and the paths of libraries and of include folders."""
    return [
        f"-D{word}" if key.endswith("DEFINITIONS") else word
        for key, value in cache.items()
        if _ENTRY.fullmatch(key)
        for word in words_of(value.replace(";", " ").replace("SHELL:", ""))
    ]
