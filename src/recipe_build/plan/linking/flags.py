"""The flags of a link: the recipe's own, those that its objects need, and run paths."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.base.files import is_within
from recipe_build.configure.settings import LinkBlock, gathered
from recipe_build.host.libraries import find_library, joined
from recipe_build.host.model import Compiler
from recipe_build.plan.model import Compilation, Target
from recipe_build.plan.planning import Planning

# Objects that were compiled with one of these don't link without it.
_ALSO_FOR_THE_LINK = re.compile(
    r"-f(no-)?sanitize.*|-flto.*|-fopenmp(=.*)?|--coverage|-fprofile-(arcs|generate.*)"
    r"|-pthread|-pg|-m32|-stdlib=.*"
)
_LIBRARY = re.compile(r"(-Wl,(.*,)?)?(-l|[^-].*\.(a|so[.\d]*)(,|$))")
# With these a library is linked wherever it stands, and they may be meant for the project's too.
_KEEPS_LIBRARIES = re.compile(r"-(whole-archive|no-as-needed)\b")


def stated_flags(planning: Planning, blocks: Iterable[LinkBlock]) -> tuple[list[str], list[str]]:
    """The `link_flags` that go before the objects, and after them. A block's stay together."""
    early: list[str] = []
    late: list[str] = []
    for block in blocks:
        words = gathered([block.link.link_flags], planning.words)
        is_late = any(map(_LIBRARY.match, words)) and not any(map(_KEEPS_LIBRARIES.search, words))
        (late if is_late else early).extend(words)
    return early, late


def searched_libraries(planning: Planning, words: Sequence[str]) -> list[str]:
    """What `-l` may find in the `-L` folders, so that a change to it links again."""
    flags, plan = joined(words), planning.plan
    folders = [plan.absolute(flag[2:]) for flag in flags if flag.startswith("-L")]
    folders = [folder for folder in folders if not is_within(folder, plan.build_dir)]
    found = [
        find_library(planning.lookups.machine, flag[2:], folders, static)
        for flag in flags
        if folders and flag.startswith("-l")
        for static in (False, True)
    ]
    return [plan.located(file) for file in found if file]


def shared_flags(target: Target, output: str) -> list[str]:
    if target.linkage == "module":
        return ["-shared"]
    soname = os.path.basename(target.symlinks[0] if len(target.symlinks) == 2 else output)
    return ["-shared", *for_linker("-soname", soname)] if target.linkage == "shared" else []


def run_paths(planning: Planning, target: Target, output: str) -> list[str]:
    """They go before any others, which may lead to an installed copy of the same library.

    They are relative to the file, so they also hold once it is installed or moved.
    """
    flags = []
    for folder in sorted({os.path.dirname(file) for file in target.shared_libraries}):
        relative = os.path.relpath(folder, os.path.dirname(output))
        origin = "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"
        if planning.installs:
            origin += "/" * 64  # Room for the longer path that an install may write over it.
        flags += [*for_linker("-rpath", origin), *for_linker("-rpath-link", folder)]
    return flags


def for_linker(flag: str, value: str) -> list[str]:
    """Not every driver has -Xlinker, but -Wl splits at commas."""
    return ["-Xlinker", f"{flag}={value}"] if "," in value else [f"-Wl,{flag},{value}"]


def carried_flags(compilations: Sequence[Compilation], linker: Compiler | None = None) -> list[str]:
    """A compiler's own spellings go only to a linker of its kind."""
    common = dict.fromkeys(flag for each in compilations for flag in each.host_flags)
    own = dict.fromkeys(
        flag
        for each in compilations
        if linker is None or linker.id == each.compiler.id
        for flag in each.parallel_flags
    )
    return [*filter(_ALSO_FOR_THE_LINK.fullmatch, common), *(word for flag in own for word in flag)]
