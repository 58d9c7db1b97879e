"""When a compile may take another's object: only if that must equal what the compiler would give.

A cache keeps objects from one build to the next. Within a build, compiles that differ only in
their macros and include folders share an object, if the preprocessor makes the same of both.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from recipe_build.host.compilers.wrappers import is_ccache
from recipe_build.host.model import Caching, Compiler

SCRIPT = Path(__file__).with_name("cached_compile.sh")
NONE, OWN = "-", "own"  # As its arguments.
_TAKES_A_VALUE = frozenset(
    ["-D", "-U", "-I", "-isystem", "-iquote", "-include", "-x", "--param", "-ccbin", "-gencode"]
)
_SELF_CONTAINED = re.compile(
    r"-[DUI].*|-O\w*|-w|-p(g|thread|ipe|edantic(-errors)?)|-std(lib)?=.*|--coverage|--param=.*"
    r"|-Wp,-[DU][^,]*|-f\w+-prefix-map=.*|-[fgmW][\w+-]*(=[\w+,-]*)?",
    re.DOTALL,
)
_SELF_CONTAINED_FOR_NVCC = re.compile(
    r"-gencode=[\w=,\[\]]+|-arch=\w+|-lineinfo|-G|--forward-unknown-to-host-compiler|-Xcompiler"
    r"|--?(expt-[a-z-]+|extended-lambda|use_fast_math|default-stream=[a-z-]+|maxrregcount=\d+)"
)
# These look the same, but depend on files that no `#include` names, or on the processor.
_READS_MORE = re.compile(
    r"-mllvm|-f(.*-)?(profile|plugin|modules?|branch-probabilities)\b.*|-f.*(list|file|path)=.*"
)
_NATIVE = re.compile(r"-m\w+=native.*")
# These put macros, the command line or the object's name into it, or write a file beside it.
# Some are spelled as the driver hands them to the compiler proper.
_TELLS_OF_ITSELF = re.compile(
    r"-g(?!encode|no-|z|dwarf(-\d)?$|line-tables-only$|(gdb)?[012]?$).*|--coverage"
    r"|-(debug-info-macro|dwarf-debug-flags|record-command-line|split-dwarf.*)"
    r"|-f(?!no-).*(lto|record|embed|dump|usage|coverage|trace|info|report|save|debug-macro"
    r"|directives|preprocessed|offload|openmp-targets|sycl|plugin|profile).*"
)
_PREPROCESSING = ("-D", "-U", "-I", "-isystem", "-iquote")


def cache_for(
    compiler: Compiler,
    command: Sequence[str],
    launcher: Sequence[str] | None,
    ccache: Sequence[str],
) -> str:
    """The CACHE of `SCRIPT`.

    `launcher` is the recipe's own. A cache that the user put there is made as exact as ours.
    """
    if compiler.caching is Caching.UNSAFE:
        return NONE
    if compiler.caching is Caching.BUILT_IN or any(map(_is_cache, launcher or ())):
        return OWN
    if not ccache or launcher is not None or compiler.caching is not Caching.SAFE:
        return NONE
    names = (flag[0] for flag in _flags(command[1:]))
    return ccache[0] if all(_is_plain(n) and not _NATIVE.match(n) for n in names) else NONE


def without_caches(words: Sequence[str]) -> list[str]:
    """The variables that turn off the caches which a command may start."""
    return ["CCACHE_DISABLE=1", *["SCCACHE_NO_CACHE=1"] * any("sccache" in w for w in words)]


def code_flags(
    compiler: Compiler, command: Sequence[str], launcher: Sequence[str] | None
) -> list[str] | None:
    """The flags that decide an object along with its preprocessed text. None if more does."""
    if not compiler.passes or launcher == () or not all(map(_is_cache, launcher or ())):
        return None
    start = command.index(compiler.path) + 1
    flags = [flag for flag in _flags(command[start:]) if not flag[0].startswith(_PREPROCESSING)]
    for name, *_ in flags:
        is_nvccs = compiler.passes == "nvcc" and _SELF_CONTAINED_FOR_NVCC.fullmatch(name)
        if not is_nvccs and (not _is_plain(name) or _TELLS_OF_ITSELF.fullmatch(name)):
            return None
    if _any_tells_of_itself(compiler.implied_flags):
        return None
    return [*command[:start], *(word for flag in flags for word in flag)]


@functools.cache
def _any_tells_of_itself(flags: tuple[str, ...]) -> bool:
    return any(map(_TELLS_OF_ITSELF.fullmatch, flags))


def _is_cache(word: str) -> bool:
    return word in ("ccache", "sccache") or is_ccache(word)


def _flags(command: Sequence[str]) -> Iterator[list[str]]:
    """Each with its value, if that is a word of its own."""
    words = iter(command)
    for word in words:
        yield [word, next(words, "")] if word in _TAKES_A_VALUE else [word]


def _is_plain(flag: str) -> bool:
    """Whether its own text, and the files that the preprocessor reads, decide what it does."""
    is_known = flag in _TAKES_A_VALUE or _SELF_CONTAINED.fullmatch(flag)
    return bool(is_known) and not _READS_MORE.fullmatch(flag)
