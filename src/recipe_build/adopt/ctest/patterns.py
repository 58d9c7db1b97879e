"""CMake's dialect of regular expressions."""

import itertools
import re

_TOKEN = re.compile(r"\\.|\[\^?\]?[^\]]*\]|.", re.DOTALL)
_REPEATS = ("*", "+", "?")


def python_pattern(pattern: str) -> str:
    """A backslash only quotes, and not inside brackets; braces are plain. Raises `re.error`."""

    def translated(token: str, following: str) -> str:
        if token in ("^", "$"):
            anchor = token if token == "^" else r"\Z"
            return f"(?:{anchor})" if following == "?" else anchor
        if len(token) == 1:
            return {"{": r"\{", "}": r"\}"}.get(token, token)
        if token[0] == "\\":
            return re.escape(token[1])
        return "[" + re.sub(r"[\\\[&~|]", r"\\\g<0>", token[1:])

    tokens = _TOKEN.findall(pattern)
    _check_repeats(tokens)
    return "".join(itertools.starmap(translated, itertools.pairwise([*tokens, ""])))


def lenient_pattern(pattern: str) -> str:
    """The same for a test's property. To ctest, a broken pattern matches nothing."""
    try:
        return re.compile(python_pattern(pattern)).pattern
    except re.error:
        return "(?!)"


def _check_repeats(tokens: list[str]) -> None:
    """Refuse what CMake does, and Python would take."""
    for before, token in itertools.pairwise(tokens):
        if before in ("(", *_REPEATS) and token in _REPEATS:
            raise re.error("CMake has no lazy repeats, and no groups with flags")
    # For each open group and each of its alternatives so far: whether it takes any character.
    groups = [[False]]
    for token, following in itertools.pairwise([*tokens, ""]):
        if token == "(":
            groups.append([False])
        elif token == "|":
            groups[-1].append(False)
        elif token not in _REPEATS:
            has_width = (
                all(groups.pop()) if token == ")" and groups[1:] else token not in ("^", "$")
            )
            if following in ("*", "+") and not has_width:
                raise re.error("CMake doesn't repeat what may be empty")
            groups[-1][-1] |= has_width and following not in ("*", "?")
