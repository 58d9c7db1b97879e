"""The frames of a stack, and which of them are the test's own."""

import itertools
import os
import re
from collections.abc import Sequence

from attrs import frozen

UNNAMED = "??"
_MPI_CALL = re.compile(r"P?(MPIX?_[A-Z][a-z_0-9]*)$")
_SYSTEM = re.compile(
    r"^\[|^linux-vdso|/libmpi|/(mpi|strict|stack)_hooks$|/yield_hook$|^/proc/\d+/fd/"
    r"|/(ld-|lib(c|m|pthread|rt|stdc\+\+|c\+\+|c\+\+abi|gcc_s|gomp|omp|gfortran|[at]san|ubsan)[.-])"
    r"|/lib(uc[mpst]|open-pal)[.]"
)
_SYSTEM_SOURCE = re.compile(
    r"^/usr/(include|lib)/|^\.\.?/(sysdeps|nptl|csu|posix|misc|io|stdlib|assert)/|/libsanitizer/"
)
_LIBRARY_FUNCTION = re.compile(r"(void )?(std|testing|Catch|doctest)::|_start$")


@frozen
class Frame:
    function: str
    source: str = ""  # `path:line`
    module: str = ""

    @property
    def is_own(self) -> bool:
        return not (
            is_system_module(self.module)
            or _SYSTEM_SOURCE.search(self.source)
            or _LIBRARY_FUNCTION.match(self.function)
        )


def is_system_module(path: str) -> bool:
    return bool(_SYSTEM.search(path))


def bare(function: str) -> str:
    """Without parameters or a symbol version."""
    name = function.replace("(anonymous namespace)::", "")
    name = re.sub(r"\{lambda\(.*?\)#\d+\}::operator\(\)", "lambda", name)
    return re.split(r"@|(?<!operator)\(", name)[0].strip() or UNNAMED


def describe(frames: Sequence[Frame]) -> str:
    """The call that the test's own code is waiting in. `frames` start with the innermost."""
    inner, own = _boundary(frames)
    name = _call_name(frames[inner])
    if own is None:
        return f"in {name}"
    if frames[own].source:
        return f"in {name} at {os.path.basename(frames[own].source)}"
    known = own != inner and frames[own].function != UNNAMED
    return f"in {name}, called from {frames[own].function}" if known else f"in {name}"


def own_source(frames: Sequence[Frame]) -> str:
    """The line that `describe` speaks of, if it is known."""
    own = _boundary(frames)[1]
    return "" if own is None else frames[own].source


def gist(frames: Sequence[Frame]) -> list[tuple[Frame, int]]:
    """The test's own frames and the call that it made, each with how often it stands in a row."""
    inner, own = _boundary(frames)
    if own is None:
        kept = list(frames)
    else:
        kept = [frame for frame in frames[own:] if frame.is_own]
        if inner != own and frames[inner].function != UNNAMED:
            kept.insert(0, Frame(_call_name(frames[inner])))
    return [(frame, len(list(run))) for frame, run in itertools.groupby(kept)]


def _boundary(frames: Sequence[Frame]) -> tuple[int, int | None]:
    """The positions of the call that the test's own code made, and of that code."""
    calls = [index for index, frame in enumerate(frames) if _MPI_CALL.match(frame.function)]
    start = calls[-1] + 1 if calls else 0
    own = next((index for index in range(start, len(frames)) if frames[index].is_own), None)
    return calls[-1] if calls else (own or 1) - 1, own


def _call_name(frame: Frame) -> str:
    if frame.function == UNNAMED and frame.module:  # As in a stripped OpenMP runtime.
        return os.path.basename(frame.module)
    return _MPI_CALL.sub(r"\1", frame.function).removeprefix("__GI_").lstrip("_")
