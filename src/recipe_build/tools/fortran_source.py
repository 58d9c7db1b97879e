"""Reading Fortran text for the modules that it defines and uses, and the files it includes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")

_NAME = r"[a-z][a-z0-9_$]*"
_USE = re.compile(rf"use\s*(?:,\s*(\w+)\s*::|::|\s)\s*({_NAME})\s*(?:,.*)?")
_MODULE = re.compile(rf"module\s+({_NAME})")
_SUBMODULE = re.compile(rf"submodule\s*\(\s*({_NAME})\s*(?::\s*({_NAME})\s*)?\)\s*({_NAME})")
# An interface whose body a submodule gives. Only then is a module's .smod file written.
_SEPARATE = re.compile(r"(?:.*[\s)])?module\s(?:.*[\s)])?(?:subroutine|function)\s+[a-z].*")
_INCLUDE = re.compile(r"""\s*include\s*(["'])(.+?)\1\s*(?:!.*)?""", re.IGNORECASE)
_STRING_OR_MARK = re.compile(r"""'[^']*'|"[^"]*"|['"!]""")
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")


class Dialect(NamedTuple):
    fixed_form: bool
    line_length: int | None = 72  # Of fixed form, where the rest of a line is ignored.
    openmp: bool = False  # With it, `!$ use x` is no comment.


class Contents:
    """Modules are named by their files: `grid.mod`, `grid.smod`, `grid@impl.smod`."""

    def __init__(self) -> None:
        self.provides: list[str] = []
        self.requires: list[str] = []
        self._module: str | None = None

    def read(self, text: str, dialect: Dialect) -> Iterator[str]:
        """Take in a text. Yields the name in each `include` line, to be read at that point."""
        lines = _fixed_lines(text, dialect) if dialect.fixed_form else _free_lines(text, dialect)
        for line in lines:
            if include := _INCLUDE.fullmatch(line):
                yield include[2]
                continue
            line = line.lower()
            if "use" in line or "module" in line:
                for statement in _STRING.sub("''", line).split(";"):
                    self._statement(statement.lstrip("0123456789 \t").rstrip())

    def _statement(self, text: str) -> None:
        if use := _USE.fullmatch(text):
            if use[1] != "intrinsic":
                self.requires.append(f"{use[2]}.mod")
        elif module := _MODULE.fullmatch(text):
            self._module = module[1]
            self.provides.append(f"{module[1]}.mod")
        elif submodule := _SUBMODULE.fullmatch(text):
            ancestor, parent, name = submodule.groups()
            self._module = None
            self.requires.append(f"{ancestor}@{parent}.smod" if parent else f"{ancestor}.smod")
            self.provides.append(f"{ancestor}@{name}.smod")
        elif self._module and _SEPARATE.fullmatch(text):
            self.provides.append(f"{self._module}.smod")
            self._module = None


def _without_comment(line: str, quote: str) -> tuple[str, str]:
    """A line's code, and the quote that is open at its end. `quote` is that of its start."""
    text = quote + line
    for match in _STRING_OR_MARK.finditer(text):
        if match[0] == "!":
            return text[len(quote) : match.start()], ""
        if len(match[0]) == 1:
            return line, match[0]
    return line, ""


def _free_lines(text: str, dialect: Dialect) -> Iterator[str]:
    """Whole lines: continuations joined, comments and preprocessor lines left out."""
    whole, quote = "", ""
    for line in text.split("\n"):
        line = line.strip()
        if dialect.openmp and line.startswith(("!$ ", "!$\t", "!$&")):
            line = line[2:].lstrip()
        if not line or line[0] in "!#":
            continue
        code, quote = _without_comment(line[1:] if line[0] == "&" else f" {line}", quote)
        code = code.rstrip()
        if code.endswith("&"):
            whole += code[:-1]
        else:
            yield whole + code
            whole, quote = "", ""
    yield whole


def _fixed_lines(text: str, dialect: Dialect) -> Iterator[str]:
    whole, quote = "", ""
    for line in text.split("\n"):
        line = line.rstrip()
        if dialect.openmp and re.match(r"[cC*!]\$[\s\d]", line):
            line = "  " + line[2:]
        if not line or line[0] in "cC*dD#" or (line.lstrip()[0] == "!" and line.find("!") != 5):
            continue
        if tabbed := re.match(r"[ \d]{0,5}\t([1-9]?)", line):
            line = f"{tabbed[1]:>6}{line[tabbed.end() :]}"
        if _INCLUDE.fullmatch(line):  # This alone may start in any column.
            line = f"      {line.lstrip()}"
        if line[5:6] in ("", " ", "0"):
            yield whole
            whole, quote = "", ""
        elif not quote and whole.strip().lower() in ("use", "module"):
            whole += " "  # The blanks that end a line are not kept, and a name may span two.
        code, quote = _without_comment(line[6 : dialect.line_length], quote)
        whole += code
    yield whole
