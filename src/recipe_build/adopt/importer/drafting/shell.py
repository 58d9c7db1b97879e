"""Put the steps of a custom command together as one script for `sh -c`."""

import re
import shlex
from collections.abc import Sequence

from recipe_build.adopt.importer.drafting.paths import File, Local, Part
from recipe_build.adopt.importer.reading.custom_commands import OPERATORS
from recipe_build.adopt.quoting import literal

_FOR_THE_SHELL = re.compile(r"""[|&;<>()$`\\"'*?\[~]""")
_BUILT_IN = ("cd", "export", "set", "exit", ".", "if", "for", "while", "!", "ulimit", "umask")


def needs_shell(step: Sequence[str], verbatim: bool) -> bool:
    if step[0] in _BUILT_IN or re.match(r"\w+=", step[0]) or OPERATORS.intersection(step):
        return True
    return not verbatim and any(map(_FOR_THE_SHELL.search, step))


class Script:
    """Files reach it as parameters, so that no character of a path means anything to the shell."""

    def __init__(self, leaves_folder: bool, inside: str) -> None:
        """`inside` is a folder to make, and to run in."""
        self._top = '"$top"/' if leaves_folder else ""
        self._steps = [f"mkdir {inside}", f"cd {inside}"] if inside else []
        self._steps += ["top=$PWD"] if leaves_folder else []
        self._parameters: list[str] = []
        self._open_quote = ""

    def add(self, step: Sequence[Sequence[Part]], verbatim: bool = True) -> None:
        self._open_quote = ""
        words = ["".join(self._piece(part, verbatim, len(word)) for part in word) for word in step]
        self._steps.append(" ".join(word or "''" for word in words))

    def arguments(self) -> list[str]:
        """Those of `sh`."""
        name = ['"sh"'] if self._parameters else []
        text = " && ".join(self._steps)
        text = text if self._top in text else text.replace("top=$PWD && ", "", 1)
        return ['"-c"', literal(text), *name, *self._parameters]

    def _piece(self, part: Part, verbatim: bool, parts_in_word: int) -> str:
        if isinstance(part, File):
            if part.argument not in self._parameters:
                self._parameters.append(part.argument)
            number = self._parameters.index(part.argument) + 1
            return self._outside_quotes(f'"${number}"' if number < 10 else f'"${{{number}}}"')
        if isinstance(part, Local):
            start = self._top or ("./" if part.name != "." else "")
            return self._outside_quotes(start + _quoted(part.name))
        if verbatim:
            return part if part in OPERATORS and parts_in_word == 1 else _quoted(part)
        for mark in re.findall(r"""\\.|["']""", part):
            if mark in "\"'" and self._open_quote in ("", mark):
                self._open_quote = "" if self._open_quote else mark
        return part.replace("$$", "$").replace(" ", "\\ ")

    def _outside_quotes(self, text: str) -> str:
        return self._open_quote + text + self._open_quote


def _quoted(text: str) -> str:
    """In double quotes where those will do, since a recipe's raw string can hold them."""
    is_simple = shlex.quote(text) != text and not re.search(r"""["$`\\]""", text)
    return f'"{text}"' if is_simple else shlex.quote(text)
