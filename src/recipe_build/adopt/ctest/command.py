"""Take a CTest test's command apart: its variables, its MPI launcher and what each rank runs."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.ctest.listing import ListedTest, located
from recipe_build.adopt.ctest.srun import SRUN, read_srun
from recipe_build.run.launching.mpiexec_line import NAME, count_in, read_line

SEVERAL_PROGRAMS = "starts several programs"
_MODIFICATION = re.compile(
    r"([^=]*)=(reset|set|unset|(string|path_list|cmake_list)_(append|prepend)):(.*)", re.DOTALL
)


class Command(NamedTuple):
    words: Sequence[str]
    env: Mapping[str, str | None]  # None unsets.
    launcher: str | None = None
    ranks: int | None = None
    ppn: int | None = None
    mpi_args: Sequence[str] = ()
    obstacle: str | None = None  # Why a launcher was left in `words`. `ranks` is then a guess.
    srun_args: Sequence[str] = ()  # In place of `mpi_args`, since no other launcher takes them.


def command_of(
    test: ListedTest, inherited: Mapping[str, str], unwrap: bool = False, keep_srun: bool = False
) -> Command:
    """With `keep_srun`, a command that starts with srun stays as it is."""
    env = _environment(test, inherited)
    words = _without_env_prefix(list(test.command), env, unwrap)
    if not words:
        return Command(words, env)
    if words[0] != test.command[0] and "/" not in words[0] and "PATH" in env:
        return Command(words, env)  # It must be sought in the test's own PATH.
    words[0] = located(words[0], test.folder)
    name = os.path.basename(words[0])
    if not (NAME.fullmatch(name) or (name == SRUN and not keep_srun)):
        return Command(words, env)
    launch = _launch(words, dict(env), test.folder)
    if isinstance(launch, Command):
        return launch
    counts = [b for a, b in itertools.pairwise(words) if a in ("-n", "-np", "--np")]
    return Command(words, env, ranks=sum(map(count_in, counts)) or None, obstacle=launch)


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
    if not always and not NAME.fullmatch(os.path.basename(words[end])):
        return words
    env.update(word.partition("=")[::2] for word in words[start:end])
    return words[end:]


def _launch(words: Sequence[str], env: dict[str, str | None], folder: str) -> Command | str:
    """What a launcher's command asks for, or else what stands in the way of taking it over."""
    if is_srun := os.path.basename(words[0]) == SRUN:
        line = read_srun(words[1:])
    else:
        line = read_line(words[1:], lambda word: os.access(located(word, folder), os.X_OK))
    part, *others = line.parts
    if others:
        return SEVERAL_PROGRAMS
    if odd := [*line.placement, *line.unknown, *["-wdir"] * bool(part.folder)]:
        return f"has the launcher option `{odd[0]}`"
    if not part.ranks or not part.words:
        return "doesn't say how many ranks it has" if part.words else "names no program"
    program = [located(part.words[0], folder), *part.words[1:]]
    kept = [*itertools.chain.from_iterable(line.parameters), *line.passed_on]
    ppn = min(line.ppn, part.ranks) or None
    command = Command(program, env | line.env | part.env, words[0], part.ranks, ppn)
    return command._replace(srun_args=kept) if is_srun else command._replace(mpi_args=kept)
