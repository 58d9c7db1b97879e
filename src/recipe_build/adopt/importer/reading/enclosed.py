"""The parts of a link line whose flags act on the libraries between them."""

import re
from collections.abc import Sequence

_OPENS = re.compile(r"-(?:-whole-archive|-start-group|-push-state|Bstatic|\()(?:,|$)")
_CLOSES = re.compile(r"-(?:-no-whole-archive|-end-group|-pop-state|Bdynamic|\))(?:,|$)")


def is_positional(word: str) -> bool:
    """One word that both opens and closes can stand anywhere."""
    return word.startswith("-Wl,") and bool(_OPENS.search(word)) != bool(_CLOSES.search(word))


def enclosed_runs(line: Sequence[str]) -> list[list[str]]:
    """Each from the flag that opens it to the one that closes it, or to the end."""
    runs: list[list[str]] = []
    depth = 0
    for word in line:
        opens = is_positional(word) and not _CLOSES.search(word)
        if opens and not depth:
            runs.append([])
        if depth or opens:
            runs[-1].append(word)
        if is_positional(word):
            depth = 0 if "pop-state" in word else max(0, depth + (1 if opens else -1))
    return [run for run in runs if not all(map(is_positional, run))]


def takes_whole(run: Sequence[str]) -> bool:
    """Whether that is all that it does."""
    flags = list(filter(is_positional, run))
    return any("--whole-archive" in flag for flag in flags) and "Bstatic" not in "".join(flags)
