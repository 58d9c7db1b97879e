"""Guess which of a source's text a compiler would see."""

import re
from collections.abc import Collection, Sequence

from recipe_build.tools.fortran_source import FIXED_SUFFIXES

_UNSET_HERE = ("_WIN32", "_WIN64", "_MSC_VER", "__APPLE__", "__CYGWIN__", "__MINGW32__")

_COMMENT_OR_STRING = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1\""""
    r"""|(?P<kept>^[ \t]*\#[ \t]*include[ \t]*["<][^">\n]*[">])"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""",
    re.DOTALL | re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)


def without_comments(text: str, language: str, suffix: str) -> str:
    if language != "fortran":
        return _COMMENT_OR_STRING.sub(lambda match: match["kept"] or " ", text)
    if suffix.lower() in FIXED_SUFFIXES:
        text = re.sub(r"(?m)^[cC*](?!\$).*", "", text)
    return re.sub(r"!(?!\$).*", "", text)


def preprocessed(code: str, defined: Collection[str]) -> tuple[str, list[tuple[str, str]]]:
    """The code that may be compiled; and each line that an unset macro drops, with the macro."""

    def unset(macro: str) -> bool:
        return macro in _UNSET_HERE or (macro not in defined and macro[0] != "_")

    kept, dropped = [], []
    levels: list[tuple[bool | None, str]] = []  # Whether each condition holds, if that is known.
    for line in code.split("\n"):
        directive = _DIRECTIVE.match(line)
        if directive is None:
            macros = [macro for holds, macro in levels if holds is False]
            if not macros:
                kept.append(line)
            elif "include" in line and macros[0] and macros[0] not in _UNSET_HERE:
                dropped.append((macros[0], line))
            continue
        word, condition = directive.groups()
        last, macro = levels.pop() if levels and word[0] == "e" else (None, "")
        if word == "else" or (word == "elif" and last):
            levels.append((None if last is None else not last, macro))
        elif word != "endif":
            names = [name for name in re.findall(r"\w+", condition) if name != "defined"]
            negated = word == "ifndef" or (len(names) == 1 and condition.lstrip()[:1] == "!")
            simple = bool(names) and not re.search(r"[<>=!]", condition.lstrip().lstrip("!"))
            simple = simple and (negated or "!" not in condition)
            false = simple and all(n == "0" or (not n.isdigit() and unset(n)) for n in names)
            levels.append((negated, names[0].lstrip("0")) if false else (None, ""))
    return "\n".join(kept), dropped


def defined_macros(codes: Sequence[str]) -> set[str]:
    defined = {name for code in codes for name in _DEFINE.findall(code)}
    # Some of those definitions are themselves in code that is dropped.
    return {name for code in codes for name in _DEFINE.findall(preprocessed(code, defined)[0])}
