"""When a compile may go through ccache: only if a hit must equal what the compiler would give."""

import re
from collections.abc import Sequence
from pathlib import Path

from recipe_build.host.compilers.wrappers import is_ccache
from recipe_build.host.model import Caching, Compiler

SCRIPT = Path(__file__).with_name("cached_compile.sh")
_TAKES_A_VALUE = frozenset(["-D", "-U", "-I", "-isystem", "-iquote", "-include", "-x", "--param"])
_SELF_CONTAINED = re.compile(
    r"-[DUI].*|-O\w*|-w|-p(g|thread|ipe|edantic(-errors)?)|-std(lib)?=.*|--coverage|--param=.*"
    r"|-Wp,-[DU][^,]*|-f\w+-prefix-map=.*|-[fgmW][\w+-]*(=[\w+,-]*)?",
    re.DOTALL,
)
# These look the same, but depend on the processor, or on files that no `#include` names.
_READS_MORE = re.compile(
    r"-m\w+=native.*|-mllvm|-f(.*-)?(profile|plugin|modules?|branch-probabilities)\b.*"
    r"|-f.*(list|file|path)=.*"
)


def cached_launcher(
    compiler: Compiler,
    command: Sequence[str],
    launcher: Sequence[str] | None,
    ccache: Sequence[str],
) -> list[str] | None:
    """The arguments of `SCRIPT` that go before the command, or None to run without it.

    `launcher` is the recipe's own. A ccache that the user put there is made as exact as ours.
    """
    if compiler.caching is Caching.UNSAFE:
        return None
    own = [word for word in launcher or () if word == "ccache" or is_ccache(word)]
    if own or compiler.caching is Caching.BUILT_IN:
        return [compiler.fingerprint, *(launcher or ())]
    if launcher is None and ccache and compiler.caching is Caching.SAFE and _is_plain(command[1:]):
        return [compiler.fingerprint, *ccache]
    return None


def _is_plain(flags: Sequence[str]) -> bool:
    """Whether the flags' own text, and the files that the preprocessor reads, decide the object."""
    words = iter(flags)
    for word in words:
        if word in _TAKES_A_VALUE:
            next(words, None)
        elif not _SELF_CONTAINED.fullmatch(word) or _READS_MORE.fullmatch(word):
            return False
    return True
