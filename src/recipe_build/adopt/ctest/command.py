"""Take a CTest test's command apart: its variables, its MPI launcher and what each rank runs."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.ctest.listing import ListedTest, located

_LAUNCHER = re.compile(r"(mpiexec|mpirun|orterun|prterun)([._-][\w.-]+)?")
_RANKS = ("n", "np", "c")
_PER_NODE = ("ppn", "perhost", "npernode", "N")
# By the number of their values: options that the runner decides for itself, and ones to pass on.
_REPLACED = {"oversubscribe": 0, "allow-run-as-root": 0, "use-hwthread-cpus": 0, "bind-to": 1}
_REPLACED |= {"tag-output": 0, "l": 0, "prepend-rank": 0, "genvall": 0, "envall": 0}
_KEPT = {"mca": 2, "gmca": 2, "prtemca": 2, "pmixmca": 2, "q": 0, "quiet": 0, "timeout": 1}
_MODIFICATION = re.compile(
    r"([^=]*)=(reset|set|unset|(string|path_list|cmake_list)_(append|prepend)):(.*)", re.DOTALL
)
_THIS_MACHINE = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?")


class Command(NamedTuple):
    words: Sequence[str]
    env: Mapping[str, str | None]  # None unsets.
    launcher: str | None = None
    ranks: int | None = None
    ppn: int | None = None
    mpi_args: Sequence[str] = ()
    obstacle: str | None = None  # Why a launcher was left in `words`. `ranks` is then a guess.


def command_of(test: ListedTest, inherited: Mapping[str, str], unwrap: bool = False) -> Command:
    env = _environment(test, inherited)
    words = _without_env_prefix(list(test.command), env, unwrap)
    if not words:
        return Command(words, env)
    if words[0] != test.command[0] and "/" not in words[0] and "PATH" in env:
        return Command(words, env)  # It must be sought in the test's own PATH.
    words[0] = located(words[0], test.folder)
    if not _LAUNCHER.fullmatch(os.path.basename(words[0])):
        return Command(words, env)
    launch = _launch(words, dict(env), test.folder)
    if isinstance(launch, Command):
        return launch
    counts = [b for a, b in itertools.pairwise(words) if a in ("-n", "-np", "--np")]
    return Command(words, env, ranks=sum(map(_count, counts)) or None, obstacle=launch)


def bad_modifications(test: ListedTest) -> list[str]:
    """The entries of ENVIRONMENT_MODIFICATION for which ctest fails a test without starting it."""
    return [entry for entry in _modifications(test) if not _MODIFICATION.fullmatch(entry)]


def _modifications(test: ListedTest) -> list[str]:
    return list(filter(None, test.items("ENVIRONMENT_MODIFICATION")))


def _environment(test: ListedTest, inherited: Mapping[str, str]) -> dict[str, str | None]:
    start: dict[str, str | None] = {}
    for entry in filter(None, test.items("ENVIRONMENT")):
        name, equals, value = entry.partition("=")
        start[name] = value if equals else None
    env = dict(start)
    for change in filter(None, map(_MODIFICATION.fullmatch, _modifications(test))):
        name, operation, kind, end, value = change.groups()
        old = env.get(name, inherited.get(name)) or ""
        if operation == "reset":
            env.pop(name, None)
            env |= {name: start[name]} if name in start else {}
        elif kind:
            glue = {"string": "", "path_list": ":", "cmake_list": ";"}[kind]
            parts = [old, value] if end == "append" else [value, old]
            env[name] = glue.join(parts) if old else value
        else:
            env[name] = None if operation == "unset" else value
    return env


def _without_env_prefix(words: list[str], env: dict[str, str | None], always: bool) -> list[str]:
    """Move the variables of `env A=b …` and `cmake -E env A=b …` to `env`, if a launcher follows.

    Before another program they move only with `always`: `cmake -E env` makes a crash an exit code.
    """
    program = os.path.basename(words[0]) if words else ""
    start = 1 if program == "env" else 3 if [program, *words[1:3]] == ["cmake", "-E", "env"] else 0
    end = start
    while start and end < len(words) and re.match(r"\w+=", words[end]):
        end += 1
    if not start or end == len(words) or words[end].startswith("-"):
        return words
    if not always and not _LAUNCHER.fullmatch(os.path.basename(words[end])):
        return words
    env.update(word.partition("=")[::2] for word in words[start:end])
    return words[end:]


def _launch(words: Sequence[str], env: dict[str, str | None], folder: str) -> Command | str:
    """What an mpiexec command asks for, or else what stands in the way of taking it over."""
    rest, kept = list(words[1:]), list[str]()
    ranks = ppn = 0
    if ":" in rest:
        return "starts several programs"
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        option, equals, attached = flag.lstrip("-").partition("=")
        rest[:0] = [attached] if equals else []
        value = rest[0] if rest else ""
        mapping = re.fullmatch(r"(?:ppr:(\d+):node)?(:oversubscribe)?", value, re.IGNORECASE)
        used = 1
        if option in _RANKS:
            ranks = _count(value)
        elif option in _PER_NODE:
            ppn = _count(value)
        elif option == "map-by" and mapping:
            ppn = int(mapping[1] or ppn)
        elif option == "x":
            env.update([value.partition("=")[::2]] if "=" in value else [])
        elif option in ("genv", "env"):
            used = 1 if "=" in value else 2
            name, _, text = "=".join(rest[:used]).partition("=")
            env[name] = text
        elif option in _REPLACED:
            used = _REPLACED[option]
        elif option in _KEPT:
            used = _KEPT[option]
            kept += [f"--{option}" if equals else flag, *rest[:used]]
        elif not (option in ("H", "host", "hosts") and _THIS_MACHINE.fullmatch(value)):
            return f"has the launcher option `{flag}`"
        del rest[:used]
    if not ranks or not rest:
        return "doesn't say how many ranks it has" if rest else "names no program"
    rest[0] = located(rest[0], folder)
    return Command(rest, env, words[0], ranks, min(ppn, ranks) or None, kept)


def _count(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else 0
