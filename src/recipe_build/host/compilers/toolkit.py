"""Where a device's headers and libraries are, and how a host compiler is told."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_SYSTEM_FOLDER = re.compile(r"(/usr)?/(include|lib(64)?(/\w+-linux-\w+)?)")


class Toolkit(NamedTuple):
    root: str
    version: str
    includes: Sequence[str]
    link: Sequence[str]  # Its runtime library, with the folders and run paths that this needs.
    programs: str = ""  # Its bin/, which in conda's layout is not under `root`.


def beyond_system(folders: Iterable[str]) -> list[str]:
    """Without the compiler's own folders: naming /usr/include breaks `#include_next`."""
    normal = dict.fromkeys(map(os.path.normpath, folders))
    return [folder for folder in normal if not _SYSTEM_FOLDER.fullmatch(folder)]


def library_flags(folders: Iterable[str], *libraries: str) -> list[str]:
    flags = []
    for folder in beyond_system(folders):
        flags.append(f"-L{folder}")
        if os.path.basename(folder) != "stubs":  # Those stand in for the driver, in links only.
            flags.append(f"-Wl,-rpath,{folder}")
    return [*flags, *libraries]


def library_folders(root: str) -> list[str]:
    return [f"{root}/lib", f"{root}/lib64", f"{root}/lib/{os.uname().machine}-linux-gnu"]
