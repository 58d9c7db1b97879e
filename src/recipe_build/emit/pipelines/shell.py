"""The little that must be understood of a job's shell lines."""

import re
from collections.abc import Iterator, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.emit.pipelines.variables import expand

SHARD_FLAG = '--shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"'
_TOKEN = re.compile(
    r"""(?P<skipped>\\\n|[ \t]+|\#[^\n]*)
      | (?P<word>(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()`'"\\])+)
      | .""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


def _commands(line: str) -> Iterator[list[re.Match[str]]]:
    """The words of each simple command."""
    words = []
    for token in _TOKEN.finditer(line):
        if token["word"]:
            words.append(token)
        elif not token["skipped"]:
            yield words
            words = []
    yield words


def _place_of(name: str, words: Sequence[str]) -> int | None:
    """Where a simple command has the word that makes it `recipe NAME`."""
    for index in range(1, len(words)):
        program = words[index - 1].rpartition("/")[2]
        printed = "echo" in words[:index] or "printf" in words[:index]
        if words[index] == name and program in ("recipe", "recipe_build") and not printed:
            return index
    return None


def _unquoted(command: Sequence[re.Match[str]]) -> list[str]:
    return [word[0].strip("'\"") for word in command]


def ends_in_report(script: Sequence[str]) -> bool:
    """Whether its last command is `recipe report`, or only takes that one's output."""
    line = script[-1] if script else ""
    commands = [command for command in _commands(line) if command]
    for command in reversed(commands):
        if _place_of("report", _unquoted(command)) is not None:
            return True
        if not re.search(r"([^|]\||\|&|>&|\$\()\s*$", line[: command[0].start()]):
            break
    return False


def sharded(line: str) -> str | None:
    """The line with `--shard` on each `recipe test` in it, or None if it has none."""
    places, found = [], False
    for command in _commands(line):
        words = _unquoted(command)
        if (index := _place_of("test", words)) is None:
            continue
        found = True
        if not any(word.partition("=")[0] == "--shard" for word in words[index:]):
            places.append(command[index].end())
        elif not any("CI_NODE_INDEX" in word for word in words[index:]):
            raise RecipeError("this has its own `--shard`", help="`shards` adds the flag")
    for place in reversed(places):
        line = f"{line[:place]} {SHARD_FLAG}{line[place:]}"
    return line if found else None


def variable_at(line: str, position: int, name: str) -> str:
    """Text that stands for a variable's value at this place, whatever quotes are open there."""
    quote = next((m[0][0] for m in _QUOTED.finditer(line) if m.start() < position < m.end()), "")
    return {'"': f"${name}", "'": f"'\"${name}\"'"}.get(quote, f'"${name}"')


def shell_word(text: str, patterns: bool = False) -> str:
    """One word in which only references are expanded and, with `patterns`, wildcards."""

    def plain(piece: str) -> str:
        piece = re.sub(r'[\\"$`]', r"\\\g<0>", piece)
        return re.sub(r"[*?]+|\[[\w!^-]+\]", r'"\g<0>"', piece) if patterns else piece

    return f'"{expand(text, lambda name: f"${{{name}}}", plain)}"'


def checked(line: str) -> str:
    """Under `set -e`, a failure of `a && b` or `! a` goes unnoticed. Make it end the script."""
    line = line.rstrip("\n")
    lenient = "&&" in line or re.search(r"(^|[\s;])!\s", line)
    unfinished = line.rstrip().endswith(("\\", "&&", "|", ";;"))
    return f"{line}\n(exit $?)" if lenient and not unfinished else line
